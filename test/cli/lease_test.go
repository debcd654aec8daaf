package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// acquire takes a lock for an hour, unless args give another ttl.
func (u user) acquire(file, args string) process {
	return u.with("LOCKBROKER_TTL=1h").start("acquire --lease-file " + file + " " + args)
}

func (u user) hasFiles(want string) {
	u.t.Helper()
	u.shell("ls -A").exits(0).printed(want)
}

func TestOneStepAcquiresAndAnotherReleases(t *testing.T) {
	t.Parallel()
	zookeeper, root := harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t)
	granter, other := harness.StartServe(t, zookeeper, root), harness.StartServe(t, zookeeper, root)
	u := newUser(t, other.Addr())
	token := u.acquire("lease", "x --addr "+granter.Addr()).exits(0).Stdout()
	u.shell("ls -lA").exits(0).matched(`^total .*\n-rw------- .* lease\n$`)
	granter.Kill()
	restart(t, other)

	u.start("check x", token).exits(0)
	u.acquire("second", "-n x").exits(75).printed("").complained("/acquire/")
	u.write("copy", "\ufeff"+strings.TrimSpace(u.read("lease"))+"\r\n", 0o600)
	u.start("renew --lease-file copy").exits(0)
	u.shell("lockbroker release --lease-file /dev/stdin <lease").exits(0)

	u.hold("-n x")
	u.start("release --lease-file lease").exits(0).complained("already")
	u.start("renew --lease-file lease").exits(76).complained("lost")
	u.run("-n x", "true").exits(75)
	u.hasFiles("copy\nlease\n")
}

func TestAcquireTakesEveryKindOfLock(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	harness.Equal(t, "the number of tokens", len(numbers(t, u.acquire("both", "a b").exits(0).Stdout())), 2)
	u.acquire("f", "-n -E 0 b").exits(0).printed("")
	for _, file := range []string{"1", "2"} {
		u.acquire("reader"+file, "-n -s r").exits(0)
		u.acquire("permit"+file, "-n --permits 2 p").exits(0)
	}
	u.acquire("f", "-w 0.2 --permits 2 p").exits(75)
	u.acquire("f", "-n p").exits(65)
	u.acquire("leader", "--campaign here e").exits(0)
	u.start("leader e").exits(0).printed("here\n")

	u.acquire("once", "--at-least 1h job").exits(0)
	u.start("release --lease-file once").exits(0)
	u.acquire("once", "-n job").exits(75)
}

func TestLeaseLapsesOrReachesItsMaximum(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	for _, limit := range []string{"--ttl 2", "--at-most 2"} {
		start := time.Now()
		u.acquire("lease", limit+" x").exits(0)
		u.run("x", "true").exits(0)
		if waited := time.Since(start); waited < 2*time.Second {
			t.Errorf("with %s the lock was free after %v", limit, waited)
		}
		u.start("renew --lease-file lease").exits(76)
	}
}

func TestBadLeaseFileFreesNothing(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.acquire("lease", "x").exits(0)
	lease := strings.TrimSpace(u.read("lease"))
	elsewhere, _ := withBroker(t)
	elsewhere.acquire(filepath.Join(u.dir, "foreign"), "x").exits(0)
	u.write("empty", "", 0o600)
	u.write("notes", "my notes\n", 0o600)
	u.write("short", lease[:len(lease)/2], 0o600)
	u.write("twice", lease+"\n"+lease+"\n", 0o600)

	for _, file := range []string{"absent", "empty", "notes", "short", "twice", "foreign", ".", "/dev/zero"} {
		for _, command := range []string{"renew", "release"} {
			refusal := u.start(command + " --lease-file " + file).exits(64)
			if refusal.complained("lease"); strings.Contains(refusal.Stderr(), lease[:20]) {
				t.Errorf("the secret is in %q", refusal.Stderr())
			}
		}
	}
	u.run("-n x", "true").exits(75)
	elsewhere.run("-n x", "true").exits(75)

	must(t, os.Symlink("empty", filepath.Join(u.dir, "link")))
	for file, complaint := range map[string]string{
		"lease": "still held", "foreign": "not known", "notes": "does not hold", ".": "regular", "link": "regular", "no/dir": "no such",
	} {
		before := u.read(file)
		u.acquire(file, "y").exits(64).printed("").complained(complaint)
		harness.Equal(t, file, u.read(file), before)
	}
	u.acquire("empty", "-n y").exits(0)
}

func TestRefusedAcquireDoesNotProlongTheLeaseInItsFile(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.acquire("lease", "--ttl 3 x").exits(0)
	harness.Eventually(t, "the file to be free again", func() bool {
		code, err := u.acquire("lease", "y").Wait()
		return err == nil && code == 0
	})
}

func TestAcquireKeepsAFileThatWasWrittenDuringItsWait(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	holder, _ := u.hold("x")
	late := u.acquire("lease", "x")
	u.awaitWaiters("x", 1)
	u.acquire("lease", "y").exits(0)
	holder.stop()
	late.exits(64).printed("").complained("during the wait")
	u.run("-n x", "true").exits(0)
	u.start("renew --lease-file lease").exits(0)
	u.hasFiles("lease\n")
}

func TestInterruptedAcquireLeavesNothing(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	holder, _ := u.hold("x")
	link := harness.StartProxy(t, broker.Addr())
	waiter := u.acquire("lease", "-q --owner waiter x --addr "+link.Addr())
	u.awaitWaiters("x", 1)

	// The lock is granted, and the answer is held up until the signal has been taken.
	link.CutReplies()
	holder.stop()
	harness.Eventually(t, "the grant", func() bool { return strings.Contains(u.start("list").exits(0).Stdout(), "LEFT") })
	waiter.Signal(syscall.SIGTERM)
	time.Sleep(100 * time.Millisecond)
	link.Heal()
	waiter.exits(143).printed("")
	u.run("-n x", "true").exits(0)
	u.hasFiles("")

	u.shell("lockbroker acquire x --ttl 1h --lease-file lease >/dev/full").exits(70)
	u.run("-n x", "true").exits(0)
}

func TestReleaseWaitsForABrokerOnlyIfAsked(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	u.acquire("lease", "x").exits(0)
	broker.Kill()
	patient := u.start("release -w 60 --lease-file lease")
	u.start("release --lease-file lease").exits(69)
	u.start("renew --lease-file lease").exits(69)
	restart(t, broker)
	patient.exits(0)
	u.run("-n x", "true").exits(0)
}

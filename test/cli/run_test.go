package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestCounterLosesNoUpdate(t *testing.T) {
	t.Parallel()
	root := harness.UniqueRoot(t)
	zookeeper := harness.SharedZooKeeper(t).Addr()
	brokers := []*harness.Broker{harness.StartServe(t, zookeeper, root), harness.StartServe(t, zookeeper, root)}

	const rounds = 4
	for name, flags := range map[string][]string{
		"fair":   {"", "", "", ""},
		"unfair": {"--unfair", "--unfair", "--unfair", "--unfair"},
		"mixed":  {"", "", "--unfair", "--unfair"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, "")
			u.write("counter", "0\n", 0o600)
			u.write("increment", `read n <counter; sleep 0.05; echo $((n+1)) >counter; echo $LOCKBROKER_FENCING_TOKEN >>tokens`, 0o600)
			var workers []process
			for i, flag := range flags {
				once := fmt.Sprintf("lockbroker run --addr %s %s %s -- sh increment\n", brokers[i%2].Addr(), flag, name)
				workers = append(workers, u.shell("set -e\n"+strings.Repeat(once, rounds)))
			}
			for _, worker := range workers {
				worker.exits(0)
			}

			want := rounds * len(flags)
			if got := numbers(t, u.read("counter")); !slices.Equal(got, []int{want}) {
				t.Errorf("the counter is %v, want %d", got, want)
			}
			tokens := numbers(t, u.read("tokens"))
			if !slices.IsSorted(tokens) || len(slices.Compact(slices.Clone(tokens))) != want {
				t.Errorf("want %d strictly rising tokens, got %v", want, tokens)
			}
		})
	}
}

func TestCommandsExitCodeIsPassedOn(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	for script, code := range map[string]int{"true": 0, "exit 3": 3, "kill -KILL $$": 137} {
		if stderr := u.run("-n x", script).exits(code).Stderr(); stderr != "" {
			t.Errorf("%s: unasked-for output %q", script, stderr)
		}
	}
	u.write("no-interpreter", "#!/no/such/shell\n", 0o700)
	u.start("run -n x -- ./no-interpreter").exits(127).complained("no-interpreter")
	u.write("plain", "echo $1\n", 0o700)
	u.start("run -n x -- ./plain works").exits(0).printed("works\n")
}

func TestBusyLock(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.hold("--owner backup-7 x")

	u.run("-n x", "echo ran").exits(75).printed("").complained("backup-7")
	u.run("x -w 0 -E 9", "echo ran").exits(9).printed("")
	u.run("-n -E 0 x", "echo ran").exits(0).printed("")
	u.with("LOCKBROKER_NONBLOCK=true", "LOCKBROKER_CONFLICT_EXIT_CODE=8").run("x", "true").exits(8)

	// With -w on the command line, the variable for -n gives way.
	began := time.Now()
	u.with("LOCKBROKER_NONBLOCK=true").run("-w 1.5 x", "true").exits(75)
	if waited := time.Since(began); waited < 1500*time.Millisecond {
		t.Errorf("-w 1.5 gave up after %v", waited)
	}

	// Neither waits for the lock.
	u.start("run x -- no-such-command").exits(127).complained("no-such-command")
	u.write("data", "", 0o600)
	u.start("run x -- ./data").exits(126).complained("permission denied")
}

func TestUnavailableIsNotBusy(t *testing.T) {
	t.Parallel()
	withoutZooKeeper := harness.StartBroker(t, "serve", "--zookeeper", harness.FreeAddr())
	for _, addr := range []string{harness.FreeAddr(), socketAddr(t), withoutZooKeeper.Addr()} {
		u := newUser(t, addr)
		u.run("-n -E 9 x", "echo ran").exits(69).printed("").complained(addr)
		u.start("health").exits(69).complained(addr)
		u.start("check x 1").exits(69).printed("")
	}
	newUser(t, withoutZooKeeper.Addr()).start("health --live").exits(0)
	newUser(t, harness.FreeAddr()).start("health --live").exits(69)
}

func TestWaitCoversALateBrokerInSilence(t *testing.T) {
	t.Parallel()
	_, broker := withBroker(t)
	link := harness.StartProxy(t, broker.Addr())
	link.Refuse()
	u := newUser(t, link.Addr())
	run := u.run("-q -w 60 x", "echo ran; until [ -e go ]; do sleep 0.05; done")
	u.run("-w 3 x", "echo ran").exits(69).printed("").complained(link.Addr())
	link.Heal()
	run.prints("ran")
	link.Reset()
	u.write("go", "", 0o600)
	harness.Equal(t, "standard error", run.exits(0).Stderr(), "")
}

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	for line, complaint := range map[string]string{
		"":                                       "run",
		"frobnicate":                             "frobnicate",
		"run x":                                  "-- COMMAND",
		"run x true":                             "-- COMMAND",
		"run -- true":                            "name",
		"run --bogus x -- true":                  "--bogus",
		"run -w soon x -- true":                  "soon",
		"run --wait=-1 x -- true":                "-1",
		"run -n -w 1 x -- true":                  "--wait",
		"run -E 256 x -- true":                   "256",
		"run --ttl 0 x -- true":                  "ttl",
		"run --permits 0 x -- true":              "permits",
		"run -s --unfair x -- true":              "fair",
		"run -s --downgrade-fd 3 x -- true":      "--downgrade-fd",
		"run --downgrade-fd 1 x -- true":         "--downgrade-fd",
		"run --addr nowhere x -- true":           "nowhere",
		"run --ca-file absent.pem x -- true":     "absent.pem",
		"run --at-least 9 --at-most 8 x -- true": "--at-least 9s is above --at-most 8s",
		"run --at-most 0 x -- true":              "--at-most",
		"acquire x --lease-file f":               "--ttl",
		"acquire x --ttl 60":                     "--lease-file",
		"acquire --ttl 60 --lease-file f":        "name",
		"release":                                "--lease-file",
		"list --sort size":                       "size",
		"check x twelve":                         "token",
		"revoke x --token 0":                     "token",
	} {
		u.start(line).exits(64).printed("").complained(complaint)
	}
	u.with("LOCKBROKER_TTL=long").run("x", "true").exits(64).complained("LOCKBROKER_TTL")
	u.run("--ttl 1ms x", "true").exits(73).complained("--min-ttl")
}

func TestVariablesOfOtherCommandsAreLeftAlone(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u = u.with("LOCKBROKER_VERSION=1.2.3", "LOCKBROKER_TOKEN=s3cret", "LOCKBROKER_WAIT=")
	u.run("x", "echo ran").exits(0).printed("ran\n")
	if stderr := u.start("revoke x").exits(64).Stderr(); strings.Contains(stderr, "s3cret") {
		t.Errorf("what may be a bearer token was echoed: %s", stderr)
	}
	u.start("--version").exits(0).prints("lockbroker ")
	u.start("run --help").exits(0).prints("--ttl")
}

func TestInterruptWhileWaiting(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	holder, _ := u.hold("x")
	// With this ttl, a waiter that merely vanished would keep its place for the rest of the test.
	waiter := u.run("--ttl 10m x", "echo ran")
	u.awaitWaiters("x", 1)

	waiter.Signal(syscall.SIGINT)
	if stderr := waiter.exits(130).printed("").Stderr(); stderr != "" {
		t.Errorf("output although there is no terminal: %q", stderr)
	}
	holder.stop()
	u.run("-n x", "true").exits(0)
}

func TestSignalsAreForwarded(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	signals := map[string]syscall.Signal{
		"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT,
		"TERM": syscall.SIGTERM, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
	}
	holder := u.run("x", `ulimit -c 0; for s in HUP INT QUIT TERM USR1 USR2; do trap "echo got $s" $s; done
		echo ready; until [ -e finish ]; do sleep 0.1; done; exit 7`).prints("ready")
	for name, signal := range signals {
		holder.Signal(signal)
		holder.prints("got " + name)
	}
	u.run("-n x", "true").exits(75)
	u.write("finish", "", 0o600)
	holder.exits(7)

	u.shell(`nohup lockbroker run x -- sh -c 'kill -HUP $$; echo survived'`).exits(0).printed("survived\n")
}

func TestCommandGetsItsArgumentsAndDescriptorsUntouched(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.start("run x -- printf %s|", "a,b", "", "--", "-n", "\xff").exits(0).printed("a,b||--|-n|\xff|")
	u.shell(`echo in | lockbroker run --downgrade-fd 5 x -- sh -c 'cat; echo three >&3; echo seven >&7' 3>&1 7>&1`).
		exits(0).printed("in\nthree\nseven\n")
	// After a leading --, a name may look like a flag.
	u.start("run -- -x -- lockbroker run -n -- -x -- true").exits(75)
}

func TestNestedRun(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("inner", `lockbroker check inner $LOCKBROKER_FENCING_TOKEN &&
		[ "$LOCKBROKER_FENCING_TOKENS" = $LOCKBROKER_FENCING_TOKEN ] &&
		[ $1 != $LOCKBROKER_FENCING_TOKEN ] &&
		lockbroker run -n -s inner -- true`, 0o600)
	// The last line is busy only if the inner lock is exclusive, although the outer one is shared.
	u.with("LOCKBROKER_SHARED=true").run("outer other", `lockbroker run inner -- sh inner $LOCKBROKER_FENCING_TOKEN`).
		exits(75).printed("current\n")
}

func TestSharedLocksAndSemaphores(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.hold("-s data")
	u.run("-n -s data", "true").exits(0)
	u.run("-n data", "true").exits(75)

	u.hold("--permits 2 pool")
	second, _ := u.hold("-n --permits 2 pool")
	u.run("-n --permits 2 pool", "true").exits(75)
	u.run("-n --permits 3 pool", "true").exits(65)
	second.stop()
	u.run("-n --permits 2 pool", "true").exits(0)
}

func TestSeveralNames(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.run("b a,c", `set -- $LOCKBROKER_FENCING_TOKENS
		[ $# = 2 ] && [ $1 = $LOCKBROKER_FENCING_TOKEN ] && lockbroker check b $1 && lockbroker check a,c $2`).exits(0)

	u.hold("b")
	u.run("-n a b", "true").exits(75)
	u.run("-n a", "true").exits(0)
}

func TestDowngrade(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.run("--downgrade-fd 3 x", `echo writing; until [ -e written ]; do sleep 0.05; done; echo >&3; exec `+idle).prints("writing")
	u.run("-n -s x", "true").exits(75)
	u.write("written", "", 0o600)
	u.run("-s x", "true").exits(0)
	u.run("-n x", "true").exits(75)
}

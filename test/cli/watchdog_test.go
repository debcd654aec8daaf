package cli_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// stubborn outlives TERM, as does a second member of its group. It records their process ids.
const stubborn = `trap '' TERM; ` + idle + ` &
	trap 'echo TERM >>signals' TERM
	echo $$ $! >pids; echo $PPID >watchdog; echo $LOCKBROKER_FENCING_TOKEN >token
	echo ready; until wait; do :; done`

// successor fails if any process in the file pids is still there when it is granted the lock.
const successor = `for pid in $(cat pids); do if kill -0 $pid 2>/dev/null; then echo $pid is alive; exit 1; fi; done
	[ -s pids ] && [ $LOCKBROKER_FENCING_TOKEN -gt $(cat token) ]`

// contend starts a stubborn holder of x and queues a successor behind it.
func (u user) contend(flags string) (holder, next process) {
	holder = u.run(flags+" x", stubborn).prints("ready")
	next = u.run("x", successor)
	u.awaitWaiters("x", 1)
	return holder, next
}

// kill ends the first process that a file names.
func (u user) kill(pidFile string) {
	u.t.Helper()
	must(u.t, syscall.Kill(numbers(u.t, u.read(pidFile))[0], syscall.SIGKILL))
}

func (u user) expectOneTERM() {
	u.t.Helper()
	if got := u.read("signals"); got != "TERM\n" {
		u.t.Errorf("before KILL the command saw %q, want one TERM", got)
	}
}

func overBothTransports(t *testing.T, test func(t *testing.T, u user)) {
	for name, addr := range map[string]string{"tcp": harness.FreeAddr(), "unix": socketAddr(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, _ := withBroker(t, "--listen", addr)
			test(t, u)
		})
	}
}

func TestKilledRunsCommandDiesBeforeTheNextGrant(t *testing.T) {
	t.Parallel()
	overBothTransports(t, func(_ *testing.T, u user) {
		holder, next := u.contend("--ttl 5")
		holder.Signal(syscall.SIGKILL)
		next.exits(0)
		u.expectOneTERM()
	})
}

func TestStoppedRunsCommandDiesBeforeTheNextGrant(t *testing.T) {
	t.Parallel()
	overBothTransports(t, func(_ *testing.T, u user) {
		holder, next := u.contend("--ttl 5")
		holder.Pause()
		next.exits(0)
		u.expectOneTERM()
		holder.Continue()
		holder.exits(76).complained("lost")
		u.start("check x " + u.read("token")).exits(1)
	})
}

func TestKilledRunFreesTheLockEarlyOnAUnixSocket(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t, "--listen", socketAddr(t), "--session-timeout", "60s")
	holder, _ := u.hold("--ttl 1m x")
	holder.Signal(syscall.SIGKILL)
	u.run("-w 20 x", "true").exits(0)

	// The watchdog is also given the socket of a later connection.
	holder = u.run("x", stubborn).prints("ready")
	before := u.inspect("x").Holders[0].Znode
	must(t, broker.Restart())
	must(t, broker.AwaitServing())
	harness.Eventually(t, "the lease to resume", func() bool { return u.inspect("x").Holders[0].Znode != before })
	next := u.run("x", successor)
	u.awaitWaiters("x", 1)
	holder.Signal(syscall.SIGKILL)
	next.exits(0)
}

func TestCutOffRunsCommandDiesBeforeTheNextGrant(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	link := harness.StartProxy(t, broker.Addr())
	holder, next := u.contend("--ttl 5 --addr " + link.Addr())
	link.Cut()
	next.exits(0)
	holder.exits(76)
	u.expectOneTERM()
}

func TestRevokeEndsTheCommandAndThenPassesTheLockOn(t *testing.T) {
	t.Parallel()
	overBothTransports(t, func(_ *testing.T, u user) {
		holder, next := u.contend("")
		u.start("revoke x").exits(0).prints(strings.TrimSpace(u.read("token")))
		next.exits(0)
		holder.exits(76).complained("revoked")
		u.expectOneTERM()
	})
}

func TestRevokeIsAcknowledged(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t, "--session-timeout", "60s")
	holder, _ := u.hold("--ttl 1m x")
	u.start("revoke x").exits(0)
	u.run("-w 20 x", "true").exits(0)
	holder.exits(76)
}

func TestDeletedZnodeEndsTheCommand(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	holder, _ := u.hold("x")
	lock := u.inspect("x")
	must(t, harness.SharedZooKeeper(t).Connect(t).Delete(lock.Path+"/"+lock.Holders[0].Znode, -1))
	holder.exits(76).complained("deleted")
}

func TestStragglersDieBeforeTheRelease(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	holder, next := u.contend("")
	u.kill("pids")
	next.exits(0)
	holder.exits(137)
}

func TestRunStandsInForItsWatchdog(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	holder, next := u.contend("")
	u.kill("watchdog")
	next.exits(0)
	holder.exits(70).complained("watchdog")
}

func TestDefaultsRideOutABrokerRestart(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	holder := u.run("x", stubborn).prints("ready")
	began := time.Now()
	// The worst moment: just before the first renewal.
	time.Sleep(2300 * time.Millisecond)
	broker.Kill()
	time.Sleep(3 * time.Second)
	must(t, broker.Restart())

	// Outlast the lease that the first broker gave.
	time.Sleep(time.Until(began.Add(10 * time.Second)))
	if signals := u.read("signals"); signals != "" || !holder.Running() {
		t.Fatalf("the command was disturbed: %q\n%s", signals, holder.Logs())
	}
	u.start("check x " + u.read("token")).exits(0)
}

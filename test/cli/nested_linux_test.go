package cli_test

import (
	"sync"
	"syscall"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestNestedCommandDiesBeforeTheOuterLockMoves(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t, "--listen", socketAddr(t))
	u.write("stubborn", stubborn, 0o600)
	// The inner lease is the longer one, and so is its grace.
	holder := u.start("run --ttl 5 x -- lockbroker run --ttl 20 y -- sh stubborn").prints("ready")
	next := u.run("x", successor)
	u.awaitWaiters("x", 1)
	holder.Signal(syscall.SIGKILL)
	next.exits(0)
	u.expectOneTERM()
}

func TestOuterWatchdogWaitsForTheNestedOne(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t, "--listen", socketAddr(t))
	u.write("stubborn", stubborn, 0o600)
	holder := u.run("--ttl 20 x", "echo $$ >inner; exec lockbroker run --ttl 20 y -- sh stubborn").prints("ready")
	inner, innerWatchdog := numbers(t, u.read("inner"))[0], numbers(t, u.read("watchdog"))[0]

	must(t, syscall.Kill(innerWatchdog, syscall.SIGSTOP))
	resume := sync.OnceFunc(func() { must(t, syscall.Kill(innerWatchdog, syscall.SIGCONT)) })
	defer resume()
	holder.Signal(syscall.SIGKILL)
	harness.Eventually(t, "the inner run to die", func() bool { return syscall.Kill(inner, 0) != nil })
	u.run("-w 0.5 x", "true").exits(75)
	resume()
	u.run("x", successor).exits(0)
}

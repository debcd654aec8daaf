package cli_test

import (
	"syscall"
	"testing"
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

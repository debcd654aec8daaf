package cli_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func restart(t *testing.T, broker *harness.Broker) {
	t.Helper()
	must(t, broker.Restart())
	must(t, broker.AwaitServing())
}

func TestJobWithAMinimumHoldRunsOnce(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	const job = "echo ran >>runs"
	u.run("-n -E 0 --at-least 1h x", job).exits(0)
	u.run("-n -E 0 --at-least 1h x", job).exits(0).complained("left of its minimum hold")
	restart(t, broker)
	harness.Equal(t, "what a quiet run says", u.run("-n -q -E 0 --at-least 1h x", job).exits(0).Stderr(), "")
	harness.Equal(t, "the runs", u.read("runs"), "ran\n")
	u.start("inspect x").exits(0).matched(`LEFT .*\nholder,released .* (59m\d+s|1h0m0s) `)
	u.start("list").exits(0).matched(`LEFT .*\nx .* (59m\d+s|1h0m0s) `)

	start := time.Now()
	u.with("LOCKBROKER_AT_LEAST=2").run("y", `[ -z "$LOCKBROKER_AT_LEAST" ]`).exits(0)
	u.run("y", "true").exits(0)
	if waited := time.Since(start); waited < 2*time.Second {
		t.Errorf("the lock was free after %v", waited)
	}
}

func TestMaximumHoldEndsTheCommand(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	for _, ttl := range []string{"4", "1h"} {
		holder, next := u.contend("--at-most 6 --ttl " + ttl)
		holder.exits(76).complained("maximum hold of 6s")
		next.exits(0)
	}
}

func TestLongTTLOutlastsItsBrokerAndLengthensTheGrace(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t, "--session-timeout", "4s")
	holder := u.run("--ttl 40 x", stubborn).prints("ready")
	broker.Kill()
	time.Sleep(6 * time.Second)
	restart(t, broker)
	u.run("-n x", "true").exits(75)
	harness.Equal(t, "the signals so far", u.read("signals"), "")

	revoked := time.Now()
	u.start("revoke x").exits(0)
	holder.exits(76)
	if grace := time.Since(revoked); grace < 5*time.Second {
		t.Errorf("KILL came after %v, and not after 15%% of the ttl", grace)
	}
	u.expectOneTERM()
	u.run("-n x", successor).exits(0)
}

func TestDefaultOwnerNamesTheCommand(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("backup.sh", "#!/bin/sh\necho ready; exec "+idle, 0o700)
	holder := u.start("run x -- ./backup.sh").prints("ready")
	u.start("list").exits(0).matched(` [^/ ]+/backup\.sh/` + strconv.Itoa(holder.Pid()) + `\n`)
}

func TestWaitingRunSaysSoOnce(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	holder, _ := u.hold("--owner backup-7 x")
	quiet := u.run("-q x", "true")
	u.awaitWaiters("x", 1)
	waiter := u.run("free x", "true")
	harness.Eventually(t, "run to say that it waits", func() bool { return waiter.Stderr() != "" })
	time.Sleep(1500 * time.Millisecond)
	holder.Signal(syscall.SIGTERM)

	harness.Equal(t, "what a quiet run says", quiet.exits(0).Stderr(), "")
	waiter.exits(0).complained(`waiting for "free" and "x": held by backup-7 (`)
	harness.Equal(t, "the number of lines", strings.Count(waiter.Stderr(), "\n"), 1)
}

package cli_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

// scattered starts processes that outlive TERM outside its group: under timeout(1), in a session of
// their own, and as an orphaned daemon.
const scattered = `echo $PPID >watchdog; echo $LOCKBROKER_FENCING_TOKEN >token; : >pids
	worker='trap "" TERM; echo $$ >>pids; exec ` + idle + `'
	timeout 120 sh -c "$worker" &
	setsid sh -c "$worker" &
	(setsid sh -c "$worker" &)
	until [ $(wc -l <pids) = 3 ]; do sleep 0.05; done; echo $$ >command; echo ready; wait`

func TestNoDescendantOutlivesALoss(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		event func(user, process)
		code  int
		says  string
	}{
		"revoked":         {func(u user, _ process) { u.start("revoke x").exits(0) }, 76, "sleep (pid"},
		"run killed":      {func(_ user, holder process) { holder.Signal(syscall.SIGKILL) }, 137, ""},
		"watchdog killed": {func(u user, _ process) { u.kill("watchdog") }, 70, "watchdog"},
		"command killed":  {func(u user, _ process) { u.kill("command") }, 137, "sleep (pid"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, _ := withBroker(t)
			holder := u.run("--ttl 5 x", scattered).prints("ready")
			next := u.run("x", successor)
			u.awaitWaiters("x", 1)
			c.event(u, holder)
			next.exits(0)
			holder.exits(c.code).complained(c.says)
		})
	}
}

func TestDescendantOutsideTheGroupGetsTERMFirst(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("stubborn", stubborn, 0o600)
	holder := u.run("x", "setsid sh stubborn; true").prints("ready")
	u.start("revoke x").exits(0)
	holder.exits(76)
	u.expectOneTERM()
}

// outlived fails unless the process in the file is running, and then ends it.
func (u user) outlived(pidFile string) {
	u.t.Helper()
	harness.Eventually(u.t, pidFile, func() bool { return u.read(pidFile) != "" })
	u.shell("grep -q '^State:.[RSD]' /proc/$(cat " + pidFile + ")/status").exits(0)
	u.kill(pidFile)
}

func TestRunSaysWhatItEndedAndSparesDaemons(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("service", "#!/bin/sh\necho $$ >$1; "+idle+"; true", 0o700)
	u.write("daemon", "#!/bin/sh\necho $$ >$1; exec "+idle, 0o700)
	holder := u.run("x", `exec >/dev/null 2>&1; nohup ./service nohup.pid & timeout 120 ./service timeout.pid &
		setsid ./daemon early.pid &
		until [ -s nohup.pid ] && [ -s timeout.pid ] && [ -s early.pid ]; do sleep 0.05; done; exit 3`).exits(3)
	for _, file := range []string{"nohup.pid", "timeout.pid"} {
		pid := numbers(t, u.read(file))[0]
		holder.complained(fmt.Sprintf("service (pid %d)", pid))
		harness.Equal(t, "the answer to a signal", syscall.Kill(pid, 0), error(syscall.ESRCH))
	}
	holder.complained("setsid")
	harness.Equal(t, "a mention of the daemon", strings.Contains(holder.Stderr(), "pid "+strings.TrimSpace(u.read("early.pid"))+")"), false)
	u.outlived("early.pid")

	// The command has exited by the time that the daemon makes its session.
	holder = u.run("x", `exec >/dev/null 2>&1; (while kill -0 $$; do :; done; exec setsid ./daemon late.pid) &`).exits(0)
	harness.Equal(t, "what run said", holder.Stderr(), "")
	u.outlived("late.pid")
}

func TestRunSparesChildrenThatItWasBornWith(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("stubborn", stubborn, 0o600)
	holder := u.shell(idle + " >/dev/null 2>&1 & echo $! >neighbour; exec lockbroker run x -- sh stubborn").prints("ready")
	u.kill("watchdog")
	holder.exits(70)
	u.outlived("neighbour")
}

package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/lockbroker/lockbroker/test/harness"
)

const prompt = "READY>"

// terminal is a pseudo-terminal with a program in its session.
type terminal struct {
	t      *testing.T
	master *os.File

	mu     sync.Mutex
	screen string
	seen   int
}

func (u user) openTerminal(program string, args ...string) *terminal {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Dir = u.dir
	cmd.Env = append(harness.Environ(), u.with("PS1="+prompt, "TERM=dumb", "HISTFILE=").env...)
	master, err := pty.Start(cmd)
	must(u.t, err)
	term := &terminal{t: u.t, master: master}
	go term.record()
	u.t.Cleanup(func() {
		_ = cmd.Wait()
		_ = master.Close()
		if u.t.Failed() {
			term.mu.Lock()
			defer term.mu.Unlock()
			u.t.Logf("the screen:\n%s", term.screen)
		}
	})
	return term
}

func (u user) openShell() *terminal {
	return u.openTerminal("bash", "--norc", "--noprofile", "--noediting", "-i").shows(prompt)
}

func (term *terminal) record() {
	chunk := make([]byte, 4096)
	for {
		n, err := term.master.Read(chunk)
		if err != nil {
			return
		}
		term.mu.Lock()
		term.screen += string(chunk[:n])
		term.mu.Unlock()
	}
}

func (term *terminal) types(keys string) *terminal {
	term.t.Helper()
	_, err := term.master.WriteString(keys)
	must(term.t, err)
	return term
}

// shows waits for text to appear after whatever it last waited for.
func (term *terminal) shows(text string) *terminal {
	term.t.Helper()
	harness.Eventually(term.t, "the terminal to show "+text, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		at := strings.Index(term.screen[term.seen:], text)
		if at >= 0 {
			term.seen += at + len(text)
		}
		return at >= 0
	})
	return term
}

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
	// parrot needs the terminal, and answers in words that the terminal's own echo lacks.
	parrot = `echo listening; while read line </dev/tty; do echo "heard $line"; done`
)

func TestInteractiveCommand(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("parrot", parrot, 0o600)
	term := u.openShell()

	for _, line := range []string{
		"lockbroker run x -- sh parrot",
		"lockbroker run x -- lockbroker run y -- sh parrot",
		"lockbroker run x -- sh parrot </dev/null",
		"lockbroker run x -- lockbroker run y -- sh parrot </dev/null",
	} {
		term.types(line + "\n").shows("listening").types("one\n").shows("heard one")
		term.types(ctrlZ).shows("Stopped").shows(prompt)
		term.types("fg\n").shows("parrot").types("two\n").shows("heard two")
		term.types(ctrlC).shows(prompt).types("echo code $?\n").shows("code 130")
		u.run("-n x y", "true").exits(0)
	}
}

func TestBackgroundRunLeavesTheTerminalAlone(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("parrot", parrot, 0o600)
	term := u.openShell().types("set -b; lockbroker run x -- sh parrot &\n").shows("Stopped")
	term.types("fg\n").shows("parrot").types("one\n").shows("heard one")
}

func TestPipelineNeighbourKeepsTheTerminal(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("pager", "read first; "+parrot, 0o600)
	term := u.openShell().types("lockbroker run x -- sh -c 'echo; exec " + idle + "' | sh pager\n")
	term.shows("listening").types("one\n").shows("heard one")
	term.types(ctrlZ).shows("Stopped").shows(prompt)
	term.types("fg\n").shows("pager").types("two\n").shows("heard two")
	term.types(ctrlC).shows(prompt)
	u.run("x", "true").exits(0)
}

func TestSuspendedCommandDiesBeforeTheNextGrant(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("stubborn", stubborn, 0o600)
	term := u.openShell().types("lockbroker run --ttl 5 x -- sh stubborn\n").shows("ready")
	term.types(ctrlZ).shows("Stopped").shows(prompt)
	u.run("x", successor).exits(0)
	term.types("fg; echo code $?\n").shows("code 76")
}

func TestScriptGetsItsTerminalBack(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("parrot", parrot, 0o600)
	// No job-control shell is there to tidy up, or to continue a job after Ctrl-Z.
	term := u.openTerminal("sh", "-c", `before=$(stty -g)
		lockbroker run x -- sh -c 'stty raw -echo; kill -KILL $$'
		[ "$(stty -g)" = "$before" ] && echo restored
		read line; echo "script heard $line"
		lockbroker run x -- sh parrot`)
	term.shows("restored").types("one\n").shows("script heard one")
	term.shows("listening").types(ctrlZ).types("two\n").shows("heard two")
}

func TestCtrlCEndsTheScriptToo(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.write("parrot", parrot, 0o600)
	u.write("script", "lockbroker run x -- sh parrot; echo >went-on", 0o600)
	term := u.openShell().types("bash script\n").shows("listening").types(ctrlC).shows(prompt)
	term.types("echo code $?\n").shows("code 130")
	if u.read("went-on") != "" {
		t.Error("the script went on")
	}
	u.run("-n x", "true").exits(0)
}

func TestTerminalShowsThePlaceInTheQueue(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.hold("x")
	ahead := u.run("x", "true")
	u.awaitWaiters("x", 1)
	term := u.openShell().types("lockbroker run x -- true\n").shows("position 2")
	ahead.stop()
	term.shows("position 1").types(ctrlC).shows(prompt).types("echo code $?\n").shows("code 130")
	u.awaitWaiters("x", 0)
}

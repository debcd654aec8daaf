package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Command describes a program to run.
type Command struct {
	Path  string
	Args  []string
	Env   []string // added to Environ()
	Dir   string
	Stdin io.Reader

	// killSignal replaces SIGKILL for a program that must end its own children.
	killSignal syscall.Signal
}

// Process is a running program that can be signalled and started again. Its
// methods are safe for concurrent use.
type Process struct {
	command        Command
	stdout, stderr transcript

	mu      sync.Mutex
	current *run
}

// run is one life of a Process.
type run struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Environ is this process's environment without the user's LOCKBROKER_
// settings, and without the race detector's one-second pause at exit.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKBROKER_") })
	return append(env, "GORACE=atexit_sleep_ms=0")
}

// StartProcess runs command until the test ends.
func StartProcess(t testing.TB, command Command) *Process {
	t.Helper()
	p, err := LaunchProcess(command)
	Must(t, err)
	p.endWith(t)
	return p
}

// LaunchProcess runs command. The caller must Kill it.
func LaunchProcess(command Command) (*Process, error) {
	command.killSignal = cmp.Or(command.killSignal, syscall.SIGKILL)
	p := &Process{command: command}
	return p, p.start()
}

func (p *Process) start() error {
	cmd := exec.Command(p.command.Path, p.command.Args...)
	cmd.Env = append(Environ(), p.command.Env...)
	cmd.Dir, cmd.Stdin = p.command.Dir, p.command.Stdin
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.SysProcAttr = DieWithParent(p.command.killSignal)
	cmd.WaitDelay = 2 * time.Second // a grandchild may keep the output open

	r := &run{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent whose death Linux reports is the thread, so keep it alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(r.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Wait reads the outcome from ProcessState
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = r
	return nil
}

func (p *Process) run() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// endWith kills the process when t ends, and fails t if it reported a data race.
func (p *Process) endWith(t testing.TB) {
	t.Cleanup(func() {
		p.Kill()
		if _, report, found := strings.Cut(p.Stderr(), "WARNING: DATA RACE"); found {
			t.Errorf("data race in %s:%.8000s", p.command.Path, report)
		}
		if t.Failed() {
			t.Log(p.Logs())
		}
	})
}

// Pid is the process id, which changes with a restart.
func (p *Process) Pid() int { return p.run().cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.run().cmd.Process.Signal(signal) }

// Pause sends SIGSTOP.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Continue sends SIGCONT.
func (p *Process) Continue() { p.Signal(syscall.SIGCONT) }

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(p.command.killSignal)
	p.Continue()
	<-p.Exited()
}

// Terminate sends SIGTERM and waits for the exit code.
func (p *Process) Terminate() (int, error) {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Restart kills the process if it is running, and runs the same command again.
func (p *Process) Restart() error {
	p.Kill()
	return p.start()
}

// Exited is closed when the process has ended and its output has been read.
func (p *Process) Exited() <-chan struct{} { return p.run().exited }

// Running reports whether the process exists, paused or not.
func (p *Process) Running() bool {
	select {
	case <-p.Exited():
		return false
	default:
		return true
	}
}

// Wait returns the exit code, which is 128 + the signal if one ended the
// process. It gives up after Patience.
func (p *Process) Wait() (int, error) {
	r := p.run()
	select {
	case <-r.exited:
	case <-time.After(Patience):
		return 0, fmt.Errorf("timed out waiting for %s to exit", p.command.Path)
	}
	if status, ok := r.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return r.cmd.ProcessState.ExitCode(), nil
}

// Stdout is all that the process has written there, across restarts.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is all that the process has written there, across restarts.
func (p *Process) Stderr() string { return p.stderr.String() }

// AwaitStdout waits until standard output contains text.
func (p *Process) AwaitStdout(text string) error {
	return p.await(fmt.Sprintf("the output %q", text), func() bool { return strings.Contains(p.Stdout(), text) })
}

// await waits for condition, and gives up as soon as the process exits.
func (p *Process) await(what string, condition func() bool) error {
	err := Poll(what, func() (bool, error) {
		running := p.Running()
		ok := condition()
		if !ok && !running {
			return false, errors.New("the process exited")
		}
		return ok, nil
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, p.Logs())
	}
	return nil
}

// Logs is the command line and the end of the output, for a failure report.
func (p *Process) Logs() string {
	return fmt.Sprintf("--- %s %s\n%s%s", filepath.Base(p.command.Path), strings.Join(p.command.Args, " "),
		tail(p.Stdout()), tail(p.Stderr()))
}

func tail(text string) string {
	const most = 12 << 10
	if len(text) <= most {
		return text
	}
	return "…" + text[len(text)-most:]
}

// transcript collects output while others read it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

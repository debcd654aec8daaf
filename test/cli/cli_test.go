// Package cli_test drives the lockbroker binary as a user does, against real brokers and ZooKeeper.
package cli_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases to run out, so the number of cores is too low a default.
	if err := flag.Set("test.parallel", "10"); err != nil {
		panic(err)
	}
	harness.Main(m)
}

// user runs commands in a directory of its own, with lockbroker on the PATH.
type user struct {
	t      *testing.T
	binary string
	dir    string
	env    []string
}

func newUser(t *testing.T, addr string) user {
	binary := harness.Binary(t)
	return user{t: t, binary: binary, dir: t.TempDir(), env: []string{
		"LOCKBROKER_ADDR=" + addr,
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
	}}
}

// withBroker starts a broker on a root of its own, and returns a user of it.
func withBroker(t *testing.T, flags ...string) (user, *harness.Broker) {
	broker := harness.StartServe(t, harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t), flags...)
	return newUser(t, broker.Addr()), broker
}

// socketAddr avoids t.TempDir, whose paths can be too long for a socket.
func socketAddr(t *testing.T) string {
	dir, err := os.MkdirTemp("", "lb")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return "unix://" + dir + "/broker.sock"
}

var must = harness.Must

func (u user) with(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

type process struct {
	*harness.Process

	t *testing.T
}

func (u user) startProgram(path string, args ...string) process {
	return process{harness.StartProcess(u.t, harness.Command{Path: path, Args: args, Env: u.env, Dir: u.dir}), u.t}
}

// start runs lockbroker with the words of line, and then with each of more as it is.
func (u user) start(line string, more ...string) process {
	return u.startProgram(u.binary, append(strings.Fields(line), more...)...)
}

// run starts `lockbroker run ARGS -- sh -c script`.
func (u user) run(args, script string) process {
	return u.start("run "+args+" -- sh -c", script)
}

func (u user) shell(script string) process { return u.startProgram("sh", "-c", script) }

// idle ends by itself, so that a failed test leaves nothing behind for long.
const idle = "sleep 120"

// hold returns once the lock is held, with its token.
func (u user) hold(args string) (process, string) {
	u.t.Helper()
	holder := u.run(args, "echo $LOCKBROKER_FENCING_TOKEN; exec "+idle).prints("\n")
	return holder, strings.TrimSpace(holder.Stdout())
}

func (p process) exits(want int) process {
	p.t.Helper()
	code, err := p.Wait()
	must(p.t, err)
	if code != want {
		p.t.Fatalf("exit code %d, want %d\n%s", code, want, p.Logs())
	}
	return p
}

func (p process) prints(text string) process {
	p.t.Helper()
	must(p.t, p.AwaitStdout(text))
	return p
}

func (p process) printed(want string) process {
	p.t.Helper()
	if got := p.Stdout(); got != want {
		p.t.Fatalf("printed %q, want %q\n%s", got, want, p.Logs())
	}
	return p
}

func (p process) complained(text string) {
	p.t.Helper()
	if !strings.Contains(p.Stderr(), text) {
		p.t.Fatalf("standard error lacks %q\n%s", text, p.Logs())
	}
}

func (p process) stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.exits(143)
}

func (u user) write(name, content string, mode os.FileMode) {
	u.t.Helper()
	// A child forked by a parallel test could inherit the descriptor, and make the file busy to exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(u.t, os.WriteFile(filepath.Join(u.dir, name), []byte(content), mode))
}

// read returns "" for a file that does not exist.
func (u user) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(content)
}

type contender struct {
	Owner, Mode, Policy, Value, Znode string
	Token                             string  `json:"fencing_token"`
	Waited                            float64 `json:"waited_seconds"`
	Held                              float64 `json:"held_seconds"`
}

type lockState struct {
	Name, Kind, Path string
	Permits          int
	Holders, Waiters []contender
	Chain            []lockState
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func (u user) inspect(name string) lockState {
	u.t.Helper()
	return decode[lockState](u.t, u.start("inspect --json", name).exits(0).Stdout())
}

func (u user) awaitWaiters(name string, want int) {
	u.t.Helper()
	harness.EventuallyEqual(u.t, "waiters", want, func() int { return len(u.inspect(name).Waiters) })
}

func numbers(t *testing.T, text string) []int {
	t.Helper()
	var all []int
	for field := range strings.FieldsSeq(text) {
		number, err := strconv.Atoi(field)
		must(t, err)
		all = append(all, number)
	}
	return all
}

//go:build scenarios

package scenarios

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	"github.com/lockbroker/lockbroker/test/harness"
)

type (
	request  = message.Request
	response = message.Response
)

// adapter is a running adapter process.
type adapter struct {
	process  *os.Process
	stdin    io.WriteCloser
	stderr   *os.File
	exited   chan struct{}
	exitedAt time.Time

	mu     sync.Mutex
	calls  []*inbox // the index is the id less one
	broken error
}

// inbox is what an adapter has said about one request.
type inbox struct {
	responses []response
	changed   chan struct{}
}

func launchAdapter(sdk *sdk, environment ...string) (a *adapter, err error) {
	a = &adapter{exited: make(chan struct{})}
	cmd := exec.Command(sdk.command[0], sdk.command[1:]...)
	cmd.Env = append(harness.Environ(), environment...)
	cmd.SysProcAttr = harness.DieWithParent(syscall.SIGKILL)
	if a.stderr, err = os.CreateTemp("", "adapter-*.log"); err != nil {
		return nil, err
	}
	defer os.Remove(a.stderr.Name())
	cmd.Stderr = a.stderr
	if a.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	a.process = cmd.Process
	if slices.Contains(sdk.traits, "forks") {
		var pid int
		if _, err := fmt.Fscanln(stdout, &pid); err != nil {
			return nil, fmt.Errorf("reading the child's pid: %w\n%s", err, a.log())
		}
		if a.process, err = os.FindProcess(pid); err != nil {
			return nil, err
		}
	}
	go func() {
		unreadable := a.read(stdout)
		_ = a.process.Kill()
		a.broken = fmt.Errorf("the adapter ended (%w): %w", cmd.Wait(), unreadable)
		a.exitedAt = time.Now()
		close(a.exited)
	}()
	return a, nil
}

func (a *adapter) read(stdout io.Reader) error {
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var r response
		if err := json.Unmarshal(line, &r); err != nil {
			return fmt.Errorf("%w in %q", err, line)
		}
		if !a.deliver(r) {
			return fmt.Errorf("no request awaits %q", line)
		}
	}
}

func (a *adapter) deliver(r response) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.ID < 1 || r.ID > len(a.calls) {
		return false
	}
	box := a.calls[r.ID-1]
	if isReply(r) && slices.ContainsFunc(box.responses, isReply) {
		return false
	}
	box.responses = append(box.responses, r)
	close(box.changed)
	box.changed = make(chan struct{})
	return true
}

func isReply(r response) bool { return r.Event == "" }

// send returns the request's id. A failure to write shows as the adapter's end.
func (a *adapter) send(r request) int {
	a.mu.Lock()
	a.calls = append(a.calls, &inbox{changed: make(chan struct{})})
	r.ID = len(a.calls)
	a.mu.Unlock()
	_ = json.NewEncoder(a.stdin).Encode(r)
	return r.ID
}

func (a *adapter) responses(id int) ([]response, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls[id-1].responses, a.calls[id-1].changed
}

func (a *adapter) signal(signal syscall.Signal) { _ = a.process.Signal(signal) }

func (a *adapter) kill() {
	a.signal(syscall.SIGKILL)
	<-a.exited
}

func (a *adapter) log() string {
	text, _ := io.ReadAll(io.NewSectionReader(a.stderr, 0, 16<<10))
	return string(text)
}

// adapter returns the SDK's shared process, which no scene may disturb.
func (s *scene) adapter() *adapter {
	a, err := s.sdk.shared()
	s.check(err)
	return a
}

// ownAdapter starts a process for this scene alone.
func (s *scene) ownAdapter(environment ...string) *adapter {
	a, err := launchAdapter(s.sdk, environment...)
	s.check(err)
	s.Cleanup(a.kill)
	return a
}

// call is a request that has been sent.
type call struct {
	s       *scene
	adapter *adapter
	id      int
	op      string
	next    int // the first response that event has not passed
}

func (s *scene) start(a *adapter, r request) *call {
	return &call{s: s, adapter: a, id: a.send(r), op: s.sdk.name + "'s " + r.Op}
}

// await returns the index and the first response from an index on that matches.
func (c *call) await(what string, from int, matches func(response) bool) (int, response) {
	c.s.Helper()
	for timeout := time.After(patience); ; {
		responses, changed := c.adapter.responses(c.id)
		if i := slices.IndexFunc(responses[from:], matches); i >= 0 {
			return from + i, responses[from+i]
		}
		select {
		case <-changed:
		case <-c.adapter.exited:
			c.s.Fatalf("waiting for %s of %s: %v\n%s", what, c.op, c.adapter.broken, c.adapter.log())
		case <-timeout:
			c.s.Fatalf("timed out waiting for %s of %s; saw %s\n%s", what, c.op, asJSON(responses), c.adapter.log())
		}
	}
}

func (c *call) reply() response {
	c.s.Helper()
	_, r := c.await("the reply", 0, isReply)
	return r
}

// ok waits for a reply that is no error.
func (c *call) ok() response {
	c.s.Helper()
	r := c.reply()
	if r.Error != nil {
		c.s.Fatalf("%s failed: %s\n%s", c.op, asJSON(r.Error), c.adapter.log())
	}
	return r
}

// fails waits for a reply that is an error of one kind.
func (c *call) fails(kind string) *message.Error {
	c.s.Helper()
	r := c.reply()
	if r.Error == nil || r.Error.Kind != kind {
		c.s.Fatalf("%s should fail as %s, and gave %s\n%s", c.op, kind, asJSON(r), c.adapter.log())
	}
	c.s.require(kind == "cancelled" || r.Error.Word == kind, "the error says its kind", r.Error)
	return r.Error
}

// event waits for a later event of one kind that matches.
func (c *call) event(kind string, matches func(response) bool) response {
	c.s.Helper()
	i, r := c.await("a matching "+kind+" event", c.next, func(r response) bool {
		return r.Event == kind && (matches == nil || matches(r)) || isReply(r) && r.Error != nil
	})
	if isReply(r) {
		c.s.Fatalf("%s should send %s, and failed: %s\n%s", c.op, kind, asJSON(r.Error), c.adapter.log())
	}
	c.next = i + 1
	return r
}

// saw says whether an event, or with "" the reply, has come.
func (c *call) saw(event string) bool {
	responses, _ := c.adapter.responses(c.id)
	return slices.ContainsFunc(responses, func(r response) bool { return r.Event == event })
}

func (c *call) cancel() {
	c.s.Helper()
	c.s.start(c.adapter, request{Op: "cancel", Target: c.id}).ok()
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

package upgrade

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	"github.com/lockbroker/lockbroker/test/harness"
)

// fields are those of a request to an adapter. clientsdk/scenarios/README.md lists them.
type fields map[string]any

// client is one SDK client, in an adapter process of its own.
type client struct {
	t       *testing.T
	process *harness.Process
	input   *json.Encoder
	lastID  int
}

func (v version) connect(t *testing.T, addrs ...string) *client {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	t.Cleanup(func() { _ = writer.Close() })
	c := &client{t: t, input: json.NewEncoder(writer), process: harness.StartProcess(t, harness.Command{Path: v.adapter, Stdin: reader})}
	c.start("open", fields{"address": strings.Join(addrs, ",")}).ok()
	return c
}

// call is a request that has been sent. That of an acquire stands for its lease.
type call struct {
	*client
	id   int
	what string
}

func (c *client) start(op string, all ...fields) call {
	c.lastID++
	request := fields{"id": c.lastID, "op": op, "client": 1}
	for _, some := range all {
		maps.Copy(request, some)
	}
	must(c.t, c.input.Encode(request))
	return call{c, c.lastID, fmt.Sprint(request)}
}

// find returns the first response to the call with that event, or with "" its reply.
func (c call) find(event string) (message.Response, bool) {
	for line := range strings.Lines(c.process.Stdout()) {
		var r message.Response
		if strings.HasPrefix(line, fmt.Sprintf(`{"id":%d`, c.id)) && json.Unmarshal([]byte(line), &r) == nil && r.ID == c.id && r.Event == event {
			return r, true
		}
	}
	return message.Response{}, false
}

func (c call) await(event string) (r message.Response) {
	c.t.Helper()
	harness.Eventually(c.t, fmt.Sprintf("the response %q to %s", event, c.what), func() (found bool) {
		r, found = c.find(event)
		return found
	})
	return r
}

func (c call) ok() message.Response {
	c.t.Helper()
	r := c.await("")
	if r.Error != nil {
		c.t.Fatalf("%s: %+v", c.what, *r.Error)
	}
	return r
}

func (c call) fails(kind string) *message.Error {
	c.t.Helper()
	r := c.await("")
	if r.Error == nil || r.Error.Kind != kind {
		c.t.Fatalf("%s gave %+v, %+v; want the error %s", c.what, r, r.Error, kind)
	}
	return r.Error
}

func (c call) answered() bool {
	_, found := c.find("")
	return found
}

func (c call) token() message.Token {
	c.t.Helper()
	return c.ok().Tokens[0]
}

func (c call) onLease(op string) call { return c.start(op, fields{"lease": c.id}) }

func (c *client) hold(request ...fields) call {
	c.t.Helper()
	lease := c.start("acquire", request...)
	lease.ok()
	return lease
}

func (c *client) queue(request ...fields) call {
	c.t.Helper()
	waiter := c.start("acquire", request...)
	waiter.await("queued")
	return waiter
}

func (c *client) isBusy(request ...fields) *message.Error {
	c.t.Helper()
	return c.start("acquire", append(request, fields{"wait_ms": 0})...).fails("busy")
}

func (c *client) isCurrent(name string, token message.Token) bool {
	c.t.Helper()
	return c.start("check", fields{"name": name, "token": token}).ok().Current
}

// passOn releases a lock, which must go to the waiter with a higher token.
func passOn(holder, waiter call) {
	t := holder.t
	t.Helper()
	harness.Equal(t, "an early answer to "+waiter.what, waiter.answered(), false)
	holder.onLease("release").ok()
	if before, after := holder.token(), waiter.token(); after <= before {
		t.Fatalf("%s: token %d follows %d", waiter.what, after, before)
	}
}

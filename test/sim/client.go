package sim

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// client is a process with one thread, which may ask for a lock while it holds others.
type client struct {
	w        *world
	loop     *simloop.Loop
	identity string
	toHosts  []duplex
	requests []*request
}

// request is one call for a lock, as its caller sees it. A timed one is run by the SDK's state
// machine, and a stream-bound one by hand.
type request struct {
	w      *world
	name   string
	client *client
	ask    *pb.AcquireRequest
	// A timed lease has one of machine and calls.
	machine *protocol.Machine
	calls   *calls
	wake    loop.Alarm
	host    int
	stream  *stream
	history
	// outer is the request whose lock its caller holds meanwhile, if any.
	outer *request

	onGranted, onDone func()
}

func (w *world) newClient(identity string) *client {
	c := &client{w: w, loop: w.newLoop(), identity: identity, toHosts: make([]duplex, len(w.hosts))}
	w.clients = append(w.clients, c)
	return c
}

// acquire starts a request at one host. It is called on the client's loop, as are release and downgrade.
func (c *client) acquire(ask *pb.AcquireRequest, first int) *request {
	w, r := c.w, c.newRequest(ask, first)
	if r.bound() {
		r.open(1, w.hosts[first], ask)
		return r
	}
	r.machine = protocol.New(protocol.Config{
		Request: ask, Addresses: len(w.hosts), Random: w.random.Float64,
		NewLeaseID: func() []byte { return binary.BigEndian.AppendUint64(make([]byte, 8, 16), w.random.Uint64()) },
	})
	r.act(r.machine.Start(c.loop.Now()))
	return r
}

func (c *client) newRequest(ask *pb.AcquireRequest, first int) *request {
	r := &request{w: c.w, name: fmt.Sprint("r", len(c.w.model.requests)), client: c, ask: ask, host: first}
	c.requests, ask.Owner = append(c.requests, r), r.name
	c.w.model.started(r)
	return r
}

func (r *request) bound() bool { return r.ask.GetTtl() == nil }

func (r *request) release() {
	switch {
	case r.calls != nil:
		r.calls.release()
	case r.machine != nil:
		r.letGo = true
		r.act(r.machine.Release(r.client.loop.Now()))
	case !r.letGo && !r.done:
		r.stream.send(&pb.AcquireRequest{Release: true})
	}
}

func (r *request) exit() {
	r.letGo = r.letGo || r.tokens == nil
	r.act(r.machine.Exit(r.client.loop.Now()))
}

func (r *request) downgrade() {
	r.shared = true
	if r.machine != nil {
		actions, _ := r.machine.Downgrade(r.client.loop.Now()) // it fails if the lock has been lost
		r.act(actions)
	} else if !r.letGo && !r.done {
		r.stream.send(&pb.AcquireRequest{Downgrade: true})
	}
}

// crash kills the client. Its broker notices after silence.
func (c *client) crash(silence time.Duration) {
	c.loop.Kill()
	for _, r := range c.requests {
		if r.done {
			continue
		}
		c.w.logf(r.name, "dies, which its broker notices after %v", silence)
		if silence > 0 {
			r.stream.reset(0, silence)
		} else {
			r.stream.close(true)
		}
		r.finish()
	}
}

func (r *request) received(s *stream, m *pb.AcquireResponse) {
	switch {
	case r.machine != nil:
		r.act(r.machine.Receive(r.client.loop.Now(), s.number, m))
	case r.calls != nil:
	case m.GetQueued() != nil:
		r.w.model.queued(r)
	case m.GetGranted() != nil && r.onGranted != nil:
		r.onGranted()
	}
}

func (r *request) ended(s *stream, reason pb.Reason, retryAfter time.Duration) {
	if r.machine != nil {
		r.act(r.machine.Ended(r.client.loop.Now(), s.number, reason, retryAfter))
		return
	}
	if r.calls != nil {
		r.calls.ended(s, reason)
		return
	}
	r.reason = reason
	r.finish()
}

func (r *request) finish() {
	if !r.done {
		r.w.model.finished(r)
		if r.onDone != nil {
			r.onDone()
		}
	}
}

func (r *request) act(actions []protocol.Action) {
	w, l := r.w, r.client.loop
	for _, a := range actions {
		switch a.Kind {
		case protocol.Open:
			if a.Message.GetResume() != nil {
				r.host = (r.host + 1) % len(w.hosts)
			}
			r.open(a.Stream, w.hosts[r.host], a.Message)
		case protocol.Send:
			r.stream.send(a.Message)
		case protocol.Close:
			r.stream.close(false)
		case protocol.Queued:
			w.model.queued(r)
		case protocol.Granted:
			w.model.granted(r, r.machine.Grant())
			if r.onGranted != nil {
				l.Soon(r.onGranted)
			}
		case protocol.Extended:
			w.model.extended(r)
		case protocol.Downgraded:
		case protocol.Lost:
			w.model.lost(r, a.Reason)
			l.After(w.upTo(10*w.latency), r.release)
		case protocol.Done:
			r.reason = a.Reason
			l.Soon(r.finish)
		}
	}
	if at := r.machine.WakeAt(); at == protocol.Never {
		r.wake.Stop()
	} else {
		r.wake.Set(l, at-l.Now(), func() { r.act(r.machine.Wake(l.Now())) })
	}
}

package sim

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// calls is a client that uses AcquireLease, RenewLease and ReleaseLease, each on any broker. It repeats
// whatever has no answer, so calls overtake each other, and some arrive long after the release.
type calls struct {
	*request
	leaseID  string
	askedAt  loop.Time
	sentAt   map[*stream]loop.Time
	handle   layout.Handle
	deadline loop.Time
	// revivedAt is when a renewal last came after the deadline.
	revivedAt time.Duration
}

func (c *client) acquireLease(ask *pb.AcquireRequest, first int) *request {
	ask.Policy, ask.FreeOnClose = 0, false
	r := c.newRequest(ask, first)
	r.calls = &calls{request: r, askedAt: c.loop.Now(), sentAt: map[*stream]loop.Time{}}
	if c.w.chance(0.8) {
		r.calls.leaseID = fmt.Sprintf("%016x", c.w.random.Uint64())
	}
	r.calls.attempt()
	return r
}

func (c *calls) attempt() {
	if !c.letGo {
		c.open(len(c.sentAt)+1, c.w.hosts[c.host], c.ask)
		c.sentAt[c.stream] = c.client.loop.Now()
	}
}

// serve runs on the broker.
func (c *calls) serve(s *stream) {
	ask := c.ask
	m := &pb.AcquireLeaseRequest{
		Name: ask.GetName(), Names: ask.GetNames(), Ttl: ask.GetTtl(), Owner: ask.GetOwner(), Mode: ask.GetMode(),
		Permits: ask.GetPermits(), Campaign: ask.GetCampaign(), MinHold: ask.GetMinHold(), MaxHold: ask.GetMaxHold(),
		Scope: ask.GetScope(), LeaseId: c.leaseID, FirstAttempt: s.number == 1,
	}
	if ask.GetWait() != nil {
		m.Wait = durationpb.New(max(c.askedAt+ask.GetWait().AsDuration()-c.sentAt[s], 0))
	}
	s.served.Call(m, func(response *pb.AcquireLeaseResponse) {
		grant := &pb.Granted{FencingToken: response.GetFencingToken(), FencingTokens: response.GetFencingTokens()}
		s.Send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Granted{Granted: grant}})
		s.toClient(func() {
			if c.letGo || s != c.stream {
				return
			}
			c.handle, _ = layout.ParseHandle(response.GetLease())
			c.deadline = c.sentAt[s] + response.GetWaited().AsDuration() + response.GetValidFor().AsDuration()
			c.w.model.granted(c.request, grant)
			c.renewLater()
			if c.onGranted != nil {
				c.onGranted()
			}
		})
	})
}

func (c *calls) ended(s *stream, reason pb.Reason) {
	switch {
	case s != c.stream || c.tokens != nil || c.letGo:
	case c.leaseID != "" && reason != pb.Reason_REASON_BUSY && reason != pb.Reason_REASON_KIND_MISMATCH && s.number < 20:
		c.host = (c.host + 1) % len(c.w.hosts)
		c.client.loop.After(c.w.upTo(c.w.timeout/8), c.attempt)
	default:
		c.reason = reason
		c.finish()
	}
}

// call runs serve on some broker. What that passes to reply may or may not reach the client.
func (c *calls) call(serve func(b *broker, reply func(func()))) {
	w := c.w
	h := pick(w, w.hosts...)
	b, routes, delay := h.broker, &c.client.toHosts[h.index], time.Duration(0)
	if w.chance(0.05) {
		delay = w.upTo(2 * w.timeout)
	}
	b.loop.Deliver(delay+w.transit(&routes.out), func() {
		serve(b, func(task func()) {
			if w.chance(0.9) {
				c.client.loop.Deliver(w.transit(&routes.back), task)
			}
		})
	})
}

func (c *calls) renewLater() {
	c.wake.Set(c.client.loop, c.w.upTo(c.ask.GetTtl().AsDuration()*3/5), func() {
		sentAt := c.client.loop.Now()
		c.renewLater()
		c.call(func(b *broker, reply func(func())) {
			b.engine.Renew(c.handle, c.client.identity, func(renewed lockengine.Renewed, err *lockengine.Error) {
				c.w.logf(b.name, "has renewed %s for %v: %v", c.name, renewed.ValidFor, err)
				c.w.model.renewed(c.request, err)
				reply(func() {
					if err == nil {
						if !c.holds() {
							c.revivedAt = c.w.Now()
						}
						c.deadline = max(c.deadline, sentAt+renewed.ValidFor)
						c.w.model.extended(c.request)
						c.w.model.checkBacking()
					}
				})
			})
		})
	})
}

func (c *calls) release() {
	if c.letGo = true; c.tokens == nil {
		c.stream.close(false)
		c.finish()
		return
	}
	c.wake.Set(c.client.loop, c.w.timeout/8, c.release)
	c.call(func(b *broker, reply func(func())) {
		b.leases.Release(context.Background(), c.handle, c.client.identity, func(wasHeld bool, err *lockengine.Error) {
			if c.w.logf(b.name, "has released %s: %v, %v", c.name, wasHeld, err); err == nil {
				c.w.model.checkReleased(c.stream)
				c.releasedAt = c.w.Now()
				reply(func() {
					c.wake.Stop()
					c.finish()
				})
			}
		})
	})
}

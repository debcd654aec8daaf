package sim

import (
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// stream stands in for gRPC: one Acquire call between a request and a broker.
type stream struct {
	w                  *world
	request            *request
	number             int
	first              *pb.AcquireRequest
	broker             *broker
	up, down           pipe
	served             *lease.Stream
	openedAt, servedAt time.Duration
	// granted and left are its broker's knowledge: of the grant, and of a release or a close.
	granted, left bool
	// broken: it carries nothing more. closed: by the client. ended, lost: by the broker's word.
	broken, closed, ended, lost bool
}

func (r *request) open(number int, to *host, first *pb.AcquireRequest) {
	w, routes := r.w, &r.client.toHosts[to.index]
	s := &stream{
		w: w, request: r, number: number, first: first, broker: to.broker, openedAt: w.Now(),
		up: pipe{route: &routes.out}, down: pipe{route: &routes.back},
	}
	r.stream, r.streams = s, append(r.streams, s)
	s.broker.streams = append(s.broker.streams, s)
	s.send(first)
	if s.broker.loop.Killed() {
		s.reset(0, 0)
	}
}

// intact reports whether nothing has happened that may cost the request what it has on this stream.
func (s *stream) intact() bool {
	return !s.broken && !s.closed && !s.ended && !s.lost && s.broker.lostSessionAt < s.openedAt
}

func (s *stream) send(m *pb.AcquireRequest) {
	s.w.logMessage(s, "sends to", m)
	s.request.letGo = s.request.letGo || m.GetRelease()
	s.broker.loop.Deliver(s.w.through(&s.up), func() {
		if s.broken {
			return
		}
		if s.served == nil {
			s.served, s.servedAt = s.broker.leases.Open(s.request.client.identity, s), s.w.Now()
		}
		s.left = s.left || m.GetRelease()
		if c := s.request.calls; c != nil {
			c.serve(s)
		} else {
			s.served.Receive(m)
		}
	})
}

// close is the client's. died means that its socket closes too.
func (s *stream) close(died bool) {
	if s.closed = true; !s.ended {
		s.tellBroker(s.w.through(&s.up), died && !s.broken)
	}
}

func (s *stream) tellBroker(delay time.Duration, socketClosed bool) {
	s.broker.loop.Deliver(delay, func() {
		if s.served != nil && !s.ended {
			s.w.logf(s.broker.name, "sees stream %d of %s close", s.number, s.request.name)
			s.left = true
			s.served.Closed(socketClosed)
		}
	})
}

// reset loses what is on its way. Each side notices after its own delay.
func (s *stream) reset(forClient, forBroker time.Duration) {
	if s.broken {
		return
	}
	s.broken = true
	s.request.client.loop.Deliver(forClient+s.w.through(&s.down), func() { s.request.ended(s, 0, 0) })
	s.tellBroker(forBroker+s.w.through(&s.up), false)
}

// Send implements lease.Outbox.
func (s *stream) Send(m *pb.AcquireResponse) {
	if s.ended {
		s.w.failf(answers, "%s sent %v to %s after the end of the stream", s.broker.name, m, s.request.name)
	}
	s.w.logMessage(s, "is sent by", m)
	s.lost, s.granted = s.lost || m.GetLost() != nil, s.granted || m.GetGranted() != nil
	s.w.model.responded(s, m)
	if s.w.onResponse != nil {
		s.w.onResponse(s, m)
	}
	s.toClient(func() { s.request.received(s, m) })
}

// End implements lease.Outbox.
func (s *stream) End(err *wire.Error) {
	var reason pb.Reason
	var retryAfter time.Duration
	if s.ended = true; err != nil {
		reason, retryAfter = err.Reason, err.RetryAfter
		s.w.logf(s.broker.name, "ends stream %d of %s with %v: %v", s.number, s.request.name, reason, err)
		s.w.model.refused(s, err)
	}
	s.toClient(func() { s.request.ended(s, reason, retryAfter) })
}

func (s *stream) toClient(task func()) {
	s.request.client.loop.Deliver(s.w.through(&s.down), func() {
		if !s.broken {
			task()
		}
	})
}

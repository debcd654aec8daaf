package lease

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

const (
	// heartbeatBurst is how far a client may run ahead of the rate, as when a stalled link recovers.
	heartbeatBurst = 10 * time.Second
	// longestAbsence keeps a waiter that has died from holding up its queue for a long ttl.
	longestAbsence = 30 * time.Second
)

// pulse is a timed lease's heartbeats. The request counts as number 0.
type pulse struct {
	heartbeat uint64
	heardAt   loop.Time
	// credit limits their rate. Each one moves it forward.
	credit loop.Time
}

func (s *Stream) startPulse() {
	now := s.m.loop.Now()
	if s.pulse = (pulse{heardAt: now, credit: now}); s.ttl != 0 && s.answer == nil {
		s.alarm.Set(s.m.loop, s.ttl, s.lapse)
	}
}

func (s *Stream) renew(m *pb.AcquireRequest) {
	p, now, rate := &s.pulse, s.m.loop.Now(), s.m.limits.HeartbeatRate
	p.credit = max(p.credit, now) + time.Second/time.Duration(rate)
	switch {
	case s.ttl == 0:
		s.fail(wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, "heartbeat: only a timed lease, one with a ttl, has heartbeats"))
	case p.credit > now+heartbeatBurst:
		s.fail(wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "heartbeat: more than %d a second (--max-heartbeat-rate)", rate))
	default:
		p.heartbeat, p.heardAt = m.GetHeartbeat(), now
		if short := m.GetShortenTtl(); short != nil {
			s.shorten(max(short.AsDuration(), s.m.limits.MinTTL))
			s.request.Shorten(s.ttl)
		}
		if s.state != holding || s.request.Renew() {
			s.answerHeartbeat()
		}
	}
}

func (s *Stream) answerHeartbeat() {
	s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Renewed{Renewed: s.promise()}})
	if s.request.CutOff(s.ttl) {
		s.askToMove()
	}
}

func (s *Stream) shorten(ttl time.Duration) {
	s.ttl, s.pulse.heardAt = min(s.ttl, ttl), s.m.loop.Now()
	s.alarm.Set(s.m.loop, s.ttl, s.lapse)
}

// promise answers the latest heartbeat. The client counts from when it sent that, which is before
// it was heard here, and is told a little less than the engine will honour.
func (s *Stream) promise() *pb.Promise {
	promise, heardAt := &pb.Promise{Heartbeat: s.pulse.heartbeat}, s.pulse.heardAt
	if s.state != holding {
		promise.Progressing = s.request.Progressing()
		return promise
	}
	until := s.request.Promise(heardAt, s.ttl)
	if span := until - heardAt; span > 0 {
		promise.ValidFor = durationpb.New(span - lockengine.DriftMargin(span))
	}
	if until < heardAt+s.ttl {
		s.alarm.Set(s.m.loop, until-s.m.loop.Now(), s.lapse)
	}
	return promise
}

// lapse ends a wait after a ttl of silence, and a hold with its last promise.
func (s *Stream) lapse() {
	end := s.pulse.heardAt + s.ttl
	if s.state >= holding {
		end = s.request.PromisedUntil()
	}
	if left := end - s.m.loop.Now(); left > 0 {
		s.alarm.Set(s.m.loop, left, s.lapse)
		return
	}
	if s.maxHold > 0 && s.state == holding && end < s.pulse.heardAt+s.ttl {
		s.fail(wire.Errorf(pb.Reason_REASON_LEASE_EXPIRED, "the lease has reached its maximum hold of %v", s.maxHold))
		return
	}
	s.fail(wire.Errorf(pb.Reason_REASON_LEASE_EXPIRED, "no heartbeat came within %v; the ttl is %v",
		(end - s.pulse.heardAt).Round(time.Millisecond), s.ttl))
}

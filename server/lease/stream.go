package lease

import (
	"container/list"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// Stream is one request and then its lease. A timed lease outlives its stream until it lapses.
type Stream struct {
	m          *Manager
	element    *list.Element
	identity   string
	permission Permission
	// denial is set for a resume that has no permission, and is let in only to try its ticket.
	denial *wire.Error
	// out is nil once the stream has ended.
	out     Outbox
	request *lockengine.Request
	names   []string
	owner   string
	// ttl is zero for a stream-bound lease.
	ttl                                     time.Duration
	several, unfair, resumable, freeOnClose bool

	granted, releasing, askedToMove bool
	// believesHeld is set if the client holds a promise from this stream or an earlier one.
	believesHeld bool
	// loss is what the stream will end with, once the client has acknowledged it.
	loss *wire.Error

	heartbeat uint64
	heardAt   loop.Time
	// credit limits the rate of heartbeats. Each one moves it forward.
	credit loop.Time
	alarm  loop.Alarm

	progress progress
}

// Receive takes the client's next message.
func (s *Stream) Receive(m *pb.AcquireRequest) {
	if s.out == nil || s.releasing {
		return
	}
	if s.request == nil {
		s.begin(m)
		return
	}
	switch err := wire.CheckLater(m); {
	case err != nil:
		s.fail(err)
	case m.GetRelease():
		s.releasing = true
		s.reportRelease()
		s.alarm.Stop()
		s.request.Release()
	case s.loss != nil:
	case m.GetDowngrade():
		if err := s.request.Downgrade(); err != nil {
			s.fail(wire.FromEngine(err))
		}
	default:
		s.renew(m)
	}
}

// HalfClosed reports that the client will send no more. That is not a release.
func (s *Stream) HalfClosed() {
	if s.request == nil && !s.releasing {
		s.end(wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, "name: the stream was closed before any request"))
	}
}

// Closed reports that the stream has ended from the client's side, or a proxy's. socketClosed means
// that the client is known to have closed its own Unix socket.
func (s *Stream) Closed(socketClosed bool) {
	if s.out == nil {
		return
	}
	s.detach()
	switch {
	case s.request == nil:
		s.alarm.Stop()
	case s.releasing:
	case socketClosed && s.freeOnClose:
		s.alarm.Stop()
		s.reportClose()
		s.request.Forfeit()
	case s.ttl == 0 || s.loss != nil || (s.unfair && !s.believesHeld): // an unfair waiter has no place to keep
		s.reportClose()
		s.drop()
	}
}

func (s *Stream) begin(m *pb.AcquireRequest) {
	spec, ttl, err := wire.Request(m)
	if limits := s.m.limits; err == nil && ttl != 0 && (ttl < limits.MinTTL || ttl > limits.MaxTTL) {
		err = wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED,
			"ttl: must be from %v (--min-ttl) to %v (--max-ttl), and is %v", limits.MinTTL, limits.MaxTTL, ttl)
	}
	if err != nil {
		s.end(err)
		return
	}
	if spec.Identity = s.identity; m.GetRelease() {
		s.releasing = true
		s.alarm.Stop()
		s.enter(reported)
		s.m.engine.ReleaseAgain(spec, (*client)(s).Released)
		return
	}
	s.names, s.owner, s.ttl, s.heardAt = spec.Names, spec.Owner, ttl, s.m.loop.Now()
	s.several, s.unfair, s.resumable = len(m.GetNames()) > 0, spec.Unfair, len(spec.LeaseID) > 0
	hasTicket := len(m.GetResume().GetTicket()) > 0
	if s.denial = s.objection(); s.denial != nil && !hasTicket {
		s.end(s.denial)
		return
	}
	s.freeOnClose, s.believesHeld, s.credit = m.GetFreeOnClose(), hasTicket && s.denial == nil, s.heardAt
	s.reportRequest(m.GetResume())
	request, refusal := s.m.engine.Acquire(spec, (*client)(s))
	if refusal != nil {
		s.end(wire.FromEngine(refusal))
		return
	}
	s.request = request
	if s.alarm.Stop(); ttl != 0 {
		s.alarm.Set(s.m.loop, ttl, s.lapse)
	}
}

func (s *Stream) neverSpoke() {
	s.end(wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, "name: no request came within %v", s.m.limits.FirstMessage))
}

// heartbeatBurst is how far a client may run ahead of the rate, as when a stalled link recovers.
const heartbeatBurst = 10 * time.Second

func (s *Stream) renew(m *pb.AcquireRequest) {
	now, rate := s.m.loop.Now(), s.m.limits.HeartbeatRate
	s.credit = max(s.credit, now) + time.Second/time.Duration(rate)
	switch {
	case s.ttl == 0:
		s.fail(wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, "heartbeat: only a timed lease, one with a ttl, has heartbeats"))
	case s.credit > now+heartbeatBurst:
		s.fail(wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "heartbeat: more than %d a second (--max-heartbeat-rate)", rate))
	default:
		s.heartbeat, s.heardAt = m.GetHeartbeat(), now
		if short := m.GetShortenTtl(); short != nil {
			s.ttl = min(s.ttl, max(short.AsDuration(), s.m.limits.MinTTL))
			s.request.Shorten(s.ttl)
			s.alarm.Set(s.m.loop, s.ttl, s.lapse)
		}
		s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Renewed{Renewed: s.promise()}})
		if s.request.Stranded(s.ttl) {
			s.askToMove()
		}
	}
}

// promise answers the latest heartbeat. The client counts from when it sent that, which is before
// it was heard here, and is told a little less than the engine will honour.
func (s *Stream) promise() *pb.Promise {
	promise := &pb.Promise{Heartbeat: s.heartbeat}
	if s.granted {
		until := s.request.Promise(s.heardAt, s.ttl)
		if span := until - s.heardAt; span > 0 {
			promise.ValidFor = durationpb.New(span - lockengine.DriftMargin(span))
		}
		if until < s.heardAt+s.ttl {
			s.alarm.Set(s.m.loop, until-s.m.loop.Now(), s.lapse)
		}
	}
	return promise
}

func (s *Stream) lapse() {
	end := s.heardAt + s.ttl
	if s.granted {
		end = s.request.PromisedUntil()
	}
	if left := end - s.m.loop.Now(); left > 0 {
		s.alarm.Set(s.m.loop, left, s.lapse)
		return
	}
	s.fail(wire.Errorf(pb.Reason_REASON_LEASE_EXPIRED, "no heartbeat came within %v; the ttl is %v", (end - s.heardAt).Round(time.Millisecond), s.ttl))
}

func (s *Stream) askToMove() {
	if s.resumable && !s.askedToMove {
		s.askedToMove = true
		s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Move{Move: &pb.Move{}}})
	}
}

func (s *Stream) drain() {
	switch {
	case s.releasing || s.loss != nil:
	case s.resumable:
		s.askToMove()
	default:
		s.fail(errStopping)
	}
}

// cutOff ends a stream as if its link had broken, so a resumable request keeps its place.
func (s *Stream) cutOff(err *wire.Error) {
	s.reportFailure(err)
	s.out.End(err)
	s.Closed(false)
}

// fail ends the stream and the request.
func (s *Stream) fail(err *wire.Error) {
	if s.granted {
		s.tellLoss(err)
		err = s.loss
	}
	s.end(err)
}

func (s *Stream) tellLoss(err *wire.Error) {
	if s.loss != nil {
		return
	}
	s.loss = err
	s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Lost{Lost: &pb.Lost{Reason: err.Reason}}})
	s.reportLoss(err.Reason)
}

func (s *Stream) send(m *pb.AcquireResponse) {
	if s.out != nil {
		s.out.Send(m)
	}
}

func (s *Stream) end(err *wire.Error) {
	err = s.veil(err)
	s.reportFailure(err)
	if s.out != nil {
		s.out.End(err)
		s.detach()
	}
	s.drop()
}

func (s *Stream) detach() {
	s.out = nil
	s.m.remove(s)
}

func (s *Stream) drop() {
	s.alarm.Stop()
	if request := s.request; request != nil && !s.releasing {
		s.m.loop.Soon(request.Drop) // the engine may be the caller
	}
}

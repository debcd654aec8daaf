package lease

import (
	"cmp"
	"container/list"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

type state uint8

const (
	// silent: no request has come.
	silent state = iota
	waiting
	// reclaiming: the client holds a promise from an earlier stream, and has yet to be granted here.
	reclaiming
	holding
	// lost: the client has been told, and may acknowledge that.
	lost
	releasing
	ended
)

var moves = loop.Moves[state]{
	silent:     {waiting, reclaiming, releasing, ended},
	waiting:    {holding, releasing, ended},
	reclaiming: {holding, lost, releasing, ended},
	holding:    {lost, releasing, ended},
	lost:       {releasing, ended},
	releasing:  {ended},
	ended:      {},
}

// terms is what a stream's first message asked for.
type terms struct {
	names []string
	owner string
	// ttl is zero for a stream-bound lease.
	ttl, maxHold time.Duration
	// answer is set for a call that has no messages but its grant, and no heartbeats.
	answer                                            func(*pb.AcquireLeaseResponse)
	several, unfair, campaign, resumable, freeOnClose bool
}

// Stream is one request and then its lease. A timed lease outlives its stream until it lapses.
type Stream struct {
	m                *Manager
	element          *list.Element
	identity, tenant string
	permission       Permission
	// out is nil once the stream has ended.
	out Outbox
	terms

	state   state
	request lockengine.Lease
	// denial is set for a resume that has no permission, and is let in only to try its ticket.
	denial *wire.Error
	// loss is what the stream will end with, once the client has acknowledged it.
	loss        *wire.Error
	askedToMove bool
	pulse       pulse
	alarm       loop.Alarm
	progress    progress
	entry       entry
}

func (s *Stream) become(next state) {
	s.enlist(nil)
	moves.Make(&s.state, next)
	s.m.census.enter(s)
}

// Receive takes the client's next message.
func (s *Stream) Receive(m *pb.AcquireRequest) {
	if s.out == nil || s.state == releasing {
		return
	}
	if s.state == silent {
		s.begin(m)
		return
	}
	switch err := wire.CheckLater(m); {
	case err != nil:
		s.fail(err)
	case m.GetRelease():
		s.report(Cancelled, Released)
		s.become(releasing)
		s.alarm.Stop()
		s.request.Release()
	case s.state == lost:
	case m.GetDowngrade():
		if err := s.request.Downgrade(); err != nil {
			s.fail(wire.FromEngine(err))
		}
	default:
		s.renew(m)
	}
}

func (s *Stream) begin(m *pb.AcquireRequest) {
	spec, err := wire.Request(m)
	switch s.several, s.freeOnClose = len(m.GetNames()) > 0, m.GetFreeOnClose(); {
	case !s.accept(&spec, err):
	case m.GetRelease():
		s.become(releasing)
		s.m.engine.ReleaseAgain(spec, (*client)(s).Released)
	default:
		s.acquire(spec)
	}
}

// accept takes the terms of a request, or else ends the stream.
func (s *Stream) accept(spec *lockengine.Spec, unreadable *wire.Error) bool {
	s.alarm.Stop()
	if err := cmp.Or(unreadable, s.m.limits.objection(spec)); err != nil {
		s.end(err)
		return false
	}
	spec.Identity, spec.Tenant, spec.Scope.Holds = s.identity, s.tenant, s.ownHolds(spec.Scope.Holds)
	s.names, s.owner, s.ttl, s.maxHold = spec.Names, spec.Owner, spec.TTL, spec.MaxHold
	s.unfair, s.campaign, s.resumable = spec.Unfair, spec.Election, len(spec.LeaseID) > 0
	return true
}

func (s *Stream) acquire(spec lockengine.Spec) {
	hasTicket := spec.Resume != nil && len(spec.Resume.Ticket) > 0
	switch s.denial = s.objection(); {
	case !hasTicket && s.denial != nil:
		s.end(s.denial)
		return
	case !hasTicket || s.denial != nil:
		s.become(waiting)
	default:
		s.become(reclaiming)
	}
	s.startPulse()
	s.reportRequest(spec.Resume)
	var refusal *lockengine.Error
	if s.request, refusal = s.m.engine.Acquire(spec, (*client)(s)); refusal != nil {
		(*client)(s).Failed(refusal, nil)
	}
}

func (s *Stream) neverSpoke() {
	s.end(wire.Errorf(pb.Reason_REASON_INVALID_REQUEST, "name: no request came within %v", s.m.limits.FirstMessage))
}

// SetTenant says whose quota the stream's request counts towards.
func (s *Stream) SetTenant(tenant string) { s.tenant = tenant }

// Refuse ends a stream in place of its first message.
func (s *Stream) Refuse(err *wire.Error) {
	if s.state == silent {
		s.end(err)
	}
}

// HalfClosed reports that the client will send no more. That is not a release.
func (s *Stream) HalfClosed() {
	if s.state == silent {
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
	case s.state == silent:
		s.finish()
	case s.state == releasing:
	case socketClosed && s.freeOnClose:
		s.report(Interrupted, Closed)
		s.request.Forfeit()
		s.finish()
	case s.request.Detach():
		s.report(Interrupted, Moved)
		s.finish()
	case s.ttl == 0 || s.state == lost || (s.state == waiting && (s.unfair || !s.resumable)): // an unfair waiter cannot resume a place
		s.report(Interrupted, Closed)
		s.finish()
	case s.answer != nil:
		s.shorten(timeToReturn)
	case s.state == waiting && s.ttl > longestAbsence:
		s.shorten(longestAbsence)
	}
}

func (s *Stream) askToMove() {
	if s.resumable && !s.askedToMove {
		s.askedToMove = true
		s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Move{Move: &pb.Move{}}})
	}
}

func (s *Stream) drain() {
	switch {
	case s.state >= lost:
	case s.resumable && s.answer != nil:
		s.cutOff(errStopping)
	case s.resumable:
		s.askToMove()
	default:
		s.fail(errStopping)
	}
}

// cutOff ends a stream as if its link had broken, so a resumable request keeps its place.
func (s *Stream) cutOff(err *wire.Error) {
	s.out.End(err)
	s.Closed(false)
}

// fail ends the stream and the request.
func (s *Stream) fail(err *wire.Error) {
	if s.state == holding {
		s.lose(err)
	}
	s.end(cmp.Or(s.loss, err))
}

func (s *Stream) lose(err *wire.Error) {
	s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Lost{Lost: &pb.Lost{Reason: err.Reason}}})
	s.reportLoss(err.Reason)
	s.loss = err
	s.become(lost)
}

func (s *Stream) send(m *pb.AcquireResponse) {
	if s.out != nil {
		s.out.Send(m)
	}
}

// end ends the stream, with OK if err is nil.
func (s *Stream) end(err *wire.Error) {
	if err = s.veil(err); err != nil {
		s.reportFailure(err)
	}
	if s.out != nil {
		s.out.End(err)
		s.detach()
	}
	s.finish()
}

func (s *Stream) detach() {
	s.out = nil
	s.m.remove(s)
}

func (s *Stream) finish() {
	s.alarm.Stop()
	if s.request != nil && s.state != releasing {
		s.request.Drop()
	}
	s.become(ended)
}

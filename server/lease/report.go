package lease

import (
	"context"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// This file tells the log and the observers what became of requests. It decides nothing about locks.

// progress is what is known of a stream for its accounts.
type progress struct {
	ctx   context.Context
	since loop.Time
	// attempt is that of the resume, or zero.
	attempt uint32
	// token is zero until this stream has been granted.
	token int64
}

// Observe adds observers.
func (m *Manager) Observe(observers ...Observer) { m.observers = append(m.observers, observers...) }

// SetContext gives the stream its caller, and its accounts their Context.
func (s *Stream) SetContext(ctx context.Context) { s.progress.ctx = ctx }

func (s *Stream) reportRequest(resume *lockengine.Resume) {
	if s.progress.since = s.pulse.heardAt; resume != nil && resume.Attempt > 0 {
		s.progress.attempt = resume.Attempt
		for _, o := range s.m.observers {
			o.Resumed(s.state == reclaiming)
		}
	}
}

// report comes just before a wait or a hold ends.
func (s *Stream) report(ofWait, ofHold Outcome) {
	if len(s.m.observers) == 0 {
		return
	}
	switch now := s.m.loop.Now(); s.state {
	case silent:
		s.progress.since = now
		fallthrough
	case waiting:
		for _, o := range s.m.observers {
			o.WaitEnded(s.account(ofWait, now))
		}
	case reclaiming:
		if ofHold == Closed { // the earlier znodes still stand
			ofHold = Moved
		}
		fallthrough
	case holding:
		s.m.holdEnded(s.account(ofHold, now))
	default:
	}
}

// reportFailure is for a stream that the broker ends. A loss has been reported before it.
func (s *Stream) reportFailure(err *wire.Error) {
	ofWait := OutcomeOf(err.Reason)
	if s.out == nil || (s.resumable && err.Reason == pb.Reason_REASON_ZNODE_DELETED) {
		ofWait = Interrupted
	}
	if s.resumable {
		s.report(ofWait, Moved)
	} else {
		s.report(ofWait, Closed)
	}
}

// reportLoss tells a true loss from a resume. To the broker that a lease has left, the resume looks
// like a deleted znode or like silence.
func (s *Stream) reportLoss(reason pb.Reason) {
	end := s.m.loop.Now()
	conclude := func(moved bool) {
		account := s.account(Moved, end)
		account.Ago = s.m.loop.Now() - end
		if !moved {
			account.Outcome, account.Loss = Lost, reason
		}
		s.m.holdEnded(account)
	}
	deleted, expired := reason == pb.Reason_REASON_ZNODE_DELETED, reason == pb.Reason_REASON_LEASE_EXPIRED
	switch {
	case s.request != nil && s.request.Durable(): // whichever broker ends a lapsed one reports that
		conclude(reason != pb.Reason_REASON_REVOKED && (!deleted || s.askedToMove))
	case !s.resumable || (!deleted && !expired):
		conclude(false)
	case s.state == reclaiming: // this is a resume, and either a later one has overtaken it or the lease was gone
		conclude(deleted)
	case s.askedToMove, deleted && s.out == nil: // if it was lost after all, its resume will report that
		conclude(true)
	default:
		s.findResume(conclude)
	}
}

// findResume looks for the same hold under a later attempt. Without ZooKeeper it assumes one.
func (s *Stream) findResume(done func(found bool)) {
	name := s.names[0]
	waiting, reading := s.m.lookups[name]
	s.m.lookups[name] = append(waiting, func(attempts map[int64]uint32, failed bool) {
		done(failed || attempts[s.progress.token] > s.progress.attempt)
	})
	if !reading {
		s.m.loop.Soon(func() { s.m.lookUp(name) })
	}
}

// lookup gets the attempt of each holder's znode, by token.
type lookup func(attempts map[int64]uint32, failed bool)

// lookUp serves all that wait for a name with one read, as many holders may lapse together.
func (m *Manager) lookUp(name string) {
	due := m.lookups[name]
	if len(due) == 0 {
		delete(m.lookups, name)
		return
	}
	m.lookups[name] = nil
	m.engine.Inspect(name, func(state lockengine.State, err *lockengine.Error) {
		attempts := map[int64]uint32{}
		for _, c := range state.Holders {
			attempts[c.Token] = c.Attempt
		}
		for _, answer := range due {
			answer(attempts, err != nil)
		}
		m.loop.Soon(func() { m.lookUp(name) })
	})
}

func (m *Manager) holdEnded(a Account) {
	if a.Outcome == Lost {
		m.log.Warn("lock lost", zap.Strings("names", a.Names), zap.String("owner", a.Owner), zap.Stringer("reason", a.Loss),
			zap.Int64("token", a.Token), zap.String("identity", a.Identity))
	}
	for _, o := range m.observers {
		o.HoldEnded(a)
	}
}

// Lapsed is for lockengine.Config.
func (m *Manager) Lapsed(hold *lockengine.Hold) {
	a := accountOf(context.Background(), hold, Lost)
	a.Loss = pb.Reason_REASON_LEASE_EXPIRED
	m.holdEnded(a)
}

func accountOf(ctx context.Context, hold *lockengine.Hold, outcome Outcome) Account {
	return Account{Context: ctx, Names: []string{hold.Name}, Owner: hold.Owner, Token: hold.Token, Outcome: outcome, Duration: hold.For}
}

func (s *Stream) account(outcome Outcome, end loop.Time) Account {
	p := &s.progress
	return Account{
		Context: p.ctx, Names: s.names, Owner: s.owner, Identity: s.identity,
		Token: p.token, Resumed: p.attempt > 0, Outcome: outcome, Duration: end - p.since,
	}
}

package lease

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// This file tells the log and the observers what became of requests. It decides nothing about locks.

type phase uint8

const (
	silent phase = iota
	waiting
	holding
	reported
)

// progress is how far a stream has come.
type progress struct {
	ctx   context.Context
	phase phase
	since loop.Time
	// attempt is that of the resume, or zero.
	attempt uint32
	token   int64
	// slot is the stream's index in census.waiters.
	slot int
}

// census has the requests that have not ended, with or without a stream.
type census struct {
	waiters []*Stream
	holders int
}

// Observe adds observers.
func (m *Manager) Observe(observers ...Observer) { m.observers = append(m.observers, observers...) }

// Count returns how many requests hold and how many wait.
func (m *Manager) Count() (holders, waiters int) { return m.census.holders, len(m.census.waiters) }

// Waiter is a request that has not been granted.
type Waiter struct {
	Names []string
	Since loop.Time
}

// Waiters returns them all, in no order.
func (m *Manager) Waiters() []Waiter {
	all := make([]Waiter, len(m.census.waiters))
	for i, s := range m.census.waiters {
		all[i] = Waiter{Names: s.names, Since: s.progress.since}
	}
	return all
}

// SetContext gives the stream's accounts their Context.
func (s *Stream) SetContext(ctx context.Context) { s.progress.ctx = ctx }

func (s *Stream) enter(next phase) {
	c, p := &s.m.census, &s.progress
	switch p.phase {
	case waiting:
		last := len(c.waiters) - 1
		c.waiters[p.slot], c.waiters[last].progress.slot = c.waiters[last], p.slot
		c.waiters = slices.Delete(c.waiters, last, last+1)
	case holding:
		c.holders--
	}
	switch p.phase = next; next {
	case waiting:
		p.slot, c.waiters = len(c.waiters), append(c.waiters, s)
	case holding:
		c.holders++
	}
}

func (s *Stream) reportRequest(resume *pb.Resume) {
	s.progress.since, s.progress.attempt = s.heardAt, resume.GetAttempt()
	if s.believesHeld {
		s.enter(holding)
	} else {
		s.enter(waiting)
	}
	if resume != nil {
		for _, o := range s.m.observers {
			o.Resumed(s.believesHeld)
		}
	}
}

func (s *Stream) reportGrant(token int64) {
	if s.progress.token = token; s.progress.phase == waiting {
		s.endWait(Granted, holding)
	}
}

func (s *Stream) reportRelease() { s.reportEnd(Cancelled, Released) }

// reportClose is for a request that ends because its stream has.
func (s *Stream) reportClose() { s.reportEnd(Interrupted, Closed) }

// reportFailure is for a stream that the broker ends. A loss has been reported before it.
func (s *Stream) reportFailure(err *wire.Error) {
	if err == nil {
		return // it answers a release
	}
	ofWait := OutcomeOf(err.Reason)
	if s.out == nil || (s.resumable && err.Reason == pb.Reason_REASON_ZNODE_DELETED) {
		ofWait = Interrupted
	}
	if s.resumable {
		s.reportEnd(ofWait, Moved)
	} else {
		s.reportEnd(ofWait, Closed)
	}
}

func (s *Stream) reportEnd(ofWait, ofHold Outcome) {
	switch s.progress.phase {
	case silent, waiting:
		s.endWait(ofWait, reported)
	case holding:
		if s.enter(reported); len(s.m.observers) > 0 {
			s.holdEnded(s.account(ofHold, s.m.loop.Now()))
		}
	}
}

func (s *Stream) endWait(outcome Outcome, next phase) {
	if len(s.m.observers) > 0 {
		now := s.m.loop.Now()
		if s.progress.phase == silent {
			s.progress.since = now
		}
		account := s.account(outcome, now)
		for _, o := range s.m.observers {
			o.WaitEnded(account)
		}
		s.progress.since = now
	}
	s.enter(next)
}

// reportLoss tells a true loss from a resume. To the broker that a lease has left, the resume looks
// like a deleted znode or like silence.
func (s *Stream) reportLoss(reason pb.Reason) {
	if s.progress.phase != holding {
		return
	}
	s.enter(reported)
	end := s.m.loop.Now()
	conclude := func(moved bool) {
		account := s.account(Moved, end)
		account.Ago = s.m.loop.Now() - end
		if !moved {
			account.Outcome, account.Loss = Lost, reason
			s.m.log.Warn("lock lost", zap.Strings("names", s.names), zap.String("owner", s.owner), zap.Stringer("reason", reason),
				zap.Int64("token", account.Token), zap.String("identity", s.identity))
		}
		s.holdEnded(account)
	}
	deleted, expired := reason == pb.Reason_REASON_ZNODE_DELETED, reason == pb.Reason_REASON_LEASE_EXPIRED
	switch {
	case !s.resumable || (!deleted && !expired):
		conclude(false)
	case !s.granted: // this is a resume, and either a later one has overtaken it or the lease was gone
		conclude(deleted)
	case s.askedToMove, deleted && s.out == nil: // if it was lost after all, its resume will report that
		conclude(true)
	default:
		s.m.loop.Soon(func() { s.findResume(conclude) }) // the engine may be the caller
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
		s.m.lookUp(name)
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

func (s *Stream) holdEnded(account Account) {
	for _, o := range s.m.observers {
		o.HoldEnded(account)
	}
}

func (s *Stream) account(outcome Outcome, end loop.Time) Account {
	p := &s.progress
	return Account{
		Context: p.ctx, Names: s.names, Owner: s.owner, Identity: s.identity,
		Token: p.token, Resumed: p.attempt > 0, Outcome: outcome, Duration: end - p.since,
	}
}

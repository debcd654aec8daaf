package lockengine

import (
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/deadlock"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// This file is a Request as the deadlock detector sees it.

// Scope is what a request's caller holds while it waits.
type Scope struct {
	// Holds are certain if they last for as long as the wait.
	Holds []HeldLock
	// GivesUpIn, if above zero, is when the caller will cancel the wait.
	GivesUpIn time.Duration
}

// Deadlocks counts those that the engine has broken, and those that it could only report.
func (e *Engine) Deadlocks() (broken, reported uint64) {
	return e.deadlocks.broken, e.deadlocks.reported
}

type deadlocks struct {
	*deadlock.Detector
	broken, reported uint64
}

// mindDeadlock follows a request that may be keeping others waiting. Of the waiters for one name that
// hold nothing, only the first can: it bars readers from joining readers.
func (r *Request) mindDeadlock(position int) {
	if r.followed == nil && !r.detached && (len(r.spec.Scope.Holds) > 0 || len(r.dirs) > 1 || position == 1) {
		r.followed = r.m.engine.deadlocks.Follow((*waiter)(r))
	}
}

func (r *Request) forgetDeadlock() {
	if r.followed != nil {
		r.followed.End()
		r.followed = nil
	}
}

type waiter Request

func (w *waiter) Describe() (wait layout.Wait, holds []HeldLock) {
	now, holds := w.m.s.Now(), slices.Clone(w.spec.Scope.Holds)
	onZooKeepersClock := func(at time.Duration) int64 { return (w.m.committer.Wall() + at - now).Milliseconds() }
	wait.Since = onZooKeepersClock(w.startedAt)
	if ends := w.givesUpAt(); ends != math.MaxInt64 {
		wait.Ends = onZooKeepersClock(ends)
	}
	var places []*queue.Place
	switch lock := w.lock.(type) {
	case *recipe.Fair:
		places = lock.Hold().Claim.Places()
		wait.Since = places[0].Since()
		for _, p := range places {
			if p.Waiting() {
				wait.Places = append(wait.Places, layout.Place{Name: p.Queue().Dir().Name, Seq: p.Seq, Kind: p.Kind.Code()})
			}
		}
	case *recipe.Unfair:
		if wait.Places = []layout.Place{{Name: w.dirs[0].Name, Seq: layout.NoPlace}}; lock.Turn() != nil {
			places = append(places, lock.Turn())
		}
	}
	for _, p := range places {
		if len(places) > 1 || barsReaders(p) {
			holds = append(holds, HeldLock{Name: p.Queue().Dir().Name, Token: p.Token(), Certain: true})
		}
	}
	return wait, holds
}

func (w *waiter) givesUpAt() time.Duration {
	if span := w.spec.Scope.GivesUpIn; span > 0 {
		return min(w.waitEnds, w.startedAt+span)
	}
	return w.waitEnds
}

// barsReaders reports whether others could join the holders, but for this place.
func barsReaders(p *queue.Place) bool {
	first, holders, _ := p.Queue().Holders(1)
	return holders > 0 && holders < first[0].Kind.Capacity() && p.Waiting() && p.Ahead().Alike+p.Ahead().Unlike == holders
}

func (w *waiter) Deadlocked(cycle []Step, certain bool) {
	r, e := (*Request)(w), w.m.engine
	who := []zap.Field{zap.String("owner", r.spec.Owner), zap.String("identity", r.spec.Identity), zap.Any("cycle", cycle)}
	if !certain {
		e.deadlocks.reported++
		r.m.s.Took(count.ReportedDeadlock)
		e.config.Logger.Warn("possible deadlock: no wait is failed, since a hold in it may yet end", who...)
		return
	}
	e.deadlocks.broken++
	r.m.s.Took(count.BrokeDeadlock)
	e.config.Logger.Warn("deadlock: a wait is failed", who...)
	r.turnAway(r.queues[slices.Index(r.spec.Names, cycle[0].Name)], cycle)
}

// reserveRoom finds room for a wait's znodes in any session, as its own may be full.
func (e *Engine) reserveRoom(bytes int) (deadlock.Room, bool) {
	if e.draining {
		return deadlock.Room{}, false
	}
	m := e.memberFor("", bytes, false)
	if m == nil || !m.healthy() {
		return deadlock.Room{}, false
	}
	m.noted += bytes
	return deadlock.Room{Session: m.s, Committer: m.committer, Inspector: m.inspector, Free: func() { m.noted -= bytes }}, true
}

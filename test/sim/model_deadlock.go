package sim

import (
	"math"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/server/wire"
)

// A deadlock that is not broken shows as a request that never ends. This file is the other half: it
// plays the queues forward to see whether a wait could have succeeded. It goes by what brokers have
// been told, since none can know of a cancellation that is still on its way.

// endsTolerance is how far two brokers may disagree on when a wait ends.
const endsTolerance = 500 * time.Millisecond

// waitEnds returns when the request's wait runs out, if a broker takes it for waiting.
func (r *request) waitEnds() (ends time.Duration, waits bool) {
	for _, s := range r.streams {
		switch {
		case s.served == nil || s.granted || s.left || s.ended || s.broker.loop.Killed():
		case s.first.GetWait() == nil:
			return math.MaxInt64, true
		default:
			ends, waits = max(ends, s.servedAt+s.first.GetWait().AsDuration()), true
		}
	}
	return ends, waits
}

func (m *model) noteStuck() {
	var waiters []*request
	for _, r := range m.requests {
		if _, waits := r.waitEnds(); waits {
			waiters = append(waiters, r)
		}
	}
	for _, r := range waiters {
		r.wasStuck = r.wasStuck || m.isStuck(r, waiters)
	}
}

// isStuck takes away all that will go before the request's own wait ends, until nothing more does.
func (m *model) isStuck(r *request, waiters []*request) bool {
	ends, _ := r.waitEnds()
	stuck := slices.DeleteFunc(slices.Clone(waiters), func(other *request) bool {
		theirs, _ := other.waitEnds()
		return theirs < ends-endsTolerance-ends/100 && m.w.zk.steps == 0 && !m.w.anyPaused()
	})
	for before := -1; before != len(stuck); {
		before = len(stuck)
		still := slices.Clone(stuck)
		stuck = slices.DeleteFunc(stuck, func(waiter *request) bool {
			return !slices.ContainsFunc(waiter.dirs, func(dir string) bool { return m.isBarred(waiter, dir, still) })
		})
	}
	return slices.Contains(stuck, r)
}

func (w *world) anyPaused() bool {
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return h.broker.paused })
}

// isBarred reports whether a waiter is kept out of a queue's head by znodes that stay.
func (m *model) isBarred(waiter *request, dir string, stuck []*request) bool {
	var staying []layout.Znode
	for _, z := range m.queues[dir] {
		owner := m.znodes[dir+"/"+z.Name].request
		if owner == waiter {
			staying = append(staying, z)
			return layout.Holders(staying) < len(staying)
		}
		stays := func(r *request) bool { return slices.Contains(stuck, r) || r.keptBy(stuck) }
		// A turn stays for its holder, or for its waiters if it is not at the head.
		turnStays := func(r *request) bool {
			return r.unfair() && r.dirs[0] == dir && (r.keptBy(stuck) || len(staying) > 0 && slices.Contains(stuck, r))
		}
		if owner != nil && stays(owner) || owner == nil && slices.ContainsFunc(m.requests, turnStays) {
			staying = append(staying, z)
		}
	}
	return waiter.unfair() && len(staying) > 0
}

// keptBy reports whether a hold lasts for as long as one of the waits.
func (r *request) keptBy(waits []*request) bool {
	return r.ask.GetMaxHold() == nil && slices.ContainsFunc(waits, func(wait *request) bool {
		for outer := wait.outer; outer != nil && wait.ask.GetScope().GetBlocked(); outer = outer.outer {
			if outer == r {
				return true
			}
		}
		return false
	})
}

func (m *model) checkVictim(r *request, err *wire.Error) {
	if m.victims++; !r.wasStuck {
		m.w.failf(deadlocks, "%s could have been granted: %v", r.name, err)
	}
}

package lockengine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// The fair recipe. Each request has a sequential znode. It holds the lock when no znode ahead of it
// conflicts, and until then it watches the one before it.

// tally sums up the znodes ahead of a place in a queue.
type tally struct {
	count int
	kind  layout.Kind
	mixed bool
}

func (t *tally) add(kind layout.Kind) {
	t.mixed = t.mixed || (t.count > 0 && kind != t.kind)
	t.kind = kind
	t.count++
}

// admits is the rule for every kind of lock: alone, or among few enough of one's own kind.
func (t *tally) admits(kind layout.Kind) bool {
	return t.count == 0 || (!t.mixed && kind == t.kind && t.count < kind.Capacity())
}

// advance acts on the view as it is now.
func (q *queue) advance() {
	if q.advancing {
		q.again = true
		return
	}
	q.advancing = true
	for q.again = true; q.again && !q.s.over; {
		q.again = false
		q.clearWaiters()
		q.judgeOverdue()
	}
	q.advancing = false
}

// advanceSoon lets many changes in one task share one pass over the queue.
func (q *queue) advanceSoon() {
	if !q.advancePlanned && len(q.entries) > 0 {
		q.advancePlanned = true
		q.s.loop.Soon(func() {
			q.advancePlanned = false
			q.advance()
		})
	}
}

// clearWaiters lets waiters through in order, and sets the first that is blocked watching.
func (q *queue) clearWaiters() {
	var ahead tally
	for i := 0; i < len(q.entries) && !q.again; i++ {
		e := q.entries[i]
		if e.waiting() {
			if !e.seen {
				q.list()
				q.planPositions()
				return
			}
			if !q.vet(e) {
				q.again = true
				return
			}
			if !ahead.admits(e.Kind) {
				q.watchBlockers(i)
				q.planPositions()
				return
			}
			if i > 0 {
				q.positions.noteHandOver(q.s.loop.Now())
			}
			e.clear, q.blockerWent = true, false
			e.claim.entryCleared()
		}
		if !e.released() {
			ahead.add(e.Kind)
		}
	}
}

// vet fails a request if the head of the queue is another kind of lock. Once it has passed, znodes
// of another kind only block it, as their own brokers will take them away.
func (q *queue) vet(e *entry) bool {
	if e.vetted {
		return true
	}
	head := q.otherKindThan(e.Kind)
	if e.vetted = head == nil; !e.vetted {
		e.claim.broke(Errorf(KindMismatch, "%q is in use as %s, and was asked for as %s",
			q.dir.Name, describeKind(head.Kind), describeKind(e.Kind)))
	}
	return e.vetted
}

// otherKindThan returns the head of the queue if that cannot queue together with kind.
func (q *queue) otherKindThan(kind layout.Kind) *entry {
	at := slices.IndexFunc(q.entries, func(e *entry) bool { return !e.leaving() })
	if at < 0 || q.entries[at].Kind.Family() == kind.Family() {
		return nil
	}
	return q.entries[at]
}

func describeKind(kind layout.Kind) string {
	switch kind.Class {
	case layout.Semaphore:
		return fmt.Sprintf("a semaphore of %d", kind.Permits)
	case layout.Election:
		return "an election"
	default:
		return "a lock"
	}
}

// blockers returns the znodes that the waiter at index i waits for, nearest first. It cannot be
// granted until one of the first `needed` has gone: one for a lock, and N for a semaphore.
func (q *queue) blockers(i int) (blockers []*entry, needed int) {
	kind := q.entries[i].Kind
	var nearest tally
	for _, e := range slices.Backward(q.entries[:i]) {
		if e.released() || (kind.Class == layout.Shared && e.Kind == kind) {
			continue
		}
		blockers = append(blockers, e)
		if nearest.admits(kind) {
			nearest.add(e.Kind)
		} else if len(blockers) > q.watchAllUpTo() {
			break
		}
	}
	return blockers, nearest.count
}

// watchAllUpTo is the number of blockers that are cheaper to watch than to find gone by listing
// the queue. With all of them watched, the last deletion grants without a read.
func (q *queue) watchAllUpTo() int { return len(q.entries) / 16 }

func (q *queue) watchBlockers(i int) {
	if q.listing.inFlight {
		return
	}
	blockers, needed := q.blockers(i)
	if len(blockers) > q.watchAllUpTo() {
		blockers = blockers[:needed]
	}
	for _, e := range blockers {
		if e.claim != nil || e.watch.active() {
			continue
		}
		if q.blockerWent {
			// Those ahead of the one that went have most likely gone too.
			q.list()
			return
		}
		e.watch.onData(q.s, e.path(), q.blockerRead, func(event store.Event) { q.blockerChanged(e, event) })
	}
}

func (q *queue) blockerRead(_ store.Node, err error) {
	switch {
	case errors.Is(err, store.ErrNoNode):
		q.listAgain() // released, or replaced by a resume: only a listing can tell
	case err != nil:
		q.failWaiters(refusedBy(err))
	}
}

func (q *queue) blockerChanged(e *entry, event store.Event) {
	if event != store.Deleted {
		q.listAgain()
		return
	}
	// A resume sets a znode's data before it deletes it, so this was no resume.
	q.remove(e)
	q.positions.noteHandOver(q.s.loop.Now())
	q.blockerWent = true
	q.advance()
	q.blockerWent = false
}

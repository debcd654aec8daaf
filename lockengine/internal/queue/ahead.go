package queue

import (
	"math"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// These are the verbs with which a recipe looks at a queue.

// Ahead sums up the znodes ahead of a place. It leaves out those that this session has released.
type Ahead struct {
	// Alike counts the holders and waiters of the place's own kind, and Unlike the others.
	Alike, Unlike int
	// Leaving counts this session's znodes that are about to be deleted.
	Leaving int
}

// Ahead is to be trusted only for a place that is Complete.
func (p *Place) Ahead() Ahead { return p.q.ahead(p.Znode) }

// AheadOfNewcomer is what a place of some kind would have had ahead of it at the last listing.
func (q *Queue) AheadOfNewcomer(kind layout.Kind) Ahead {
	return q.ahead(layout.Znode{Kind: kind, Seq: math.MaxInt64})
}

func (q *Queue) ahead(z layout.Znode) Ahead {
	ahead := Ahead{Leaving: q.view.leaving.rank(z)}
	for i := range q.view.living {
		if s := &q.view.living[i]; s.kind == z.Kind {
			ahead.Alike = s.rank(z)
		} else {
			ahead.Unlike += s.rank(z)
		}
	}
	return ahead
}

// Length counts the znodes in the view.
func (q *Queue) Length() int { return q.view.size() }

// FirstWaiter returns this session's first place that waits, or nil.
func (q *Queue) FirstWaiter() *Place { return q.view.waiting.at(0) }

// HeadKind is the kind of the first holder or waiter, if there is one.
func (q *Queue) HeadKind() (kind layout.Kind, inUse bool) {
	if head := q.view.head(); head != nil {
		return head.Kind, true
	}
	return kind, false
}

// Holders returns the first holders, and counts all holders and waiters.
func (q *Queue) Holders(most int) (first []layout.Znode, holders, waiters int) {
	holders = q.view.holders()
	for i := range min(holders, most) {
		first = append(first, q.view.ofKind(q.view.head().Kind).at(i).Znode)
	}
	return first, holders, q.view.size() - q.view.leaving.len() - q.view.released.len() - holders
}

// Admitted returns this session's places that hold the lock, or that have resumed a hold.
func (q *Queue) Admitted() []*Place {
	places := slices.Collect(q.view.admitted.ascending())
	for p := range q.view.waiting.ascending() {
		if !p.claim.record.Held {
			break
		}
		places = append(places, p)
	}
	return places
}

// Admit records that nothing ahead of a waiting place conflicts with it.
func (p *Place) Admit() {
	q := p.q
	if q.listing.blockerWent {
		q.t.s.Took(count.BlockerWent)
	}
	if q.view.released.len() > 0 || q.view.head() != p {
		q.noteHandOver()
	}
	q.listing.blockerWent = false
	p.become(admitted)
	p.claim.admittedAt = q.t.s.Now()
	p.claim.watchLater()
	p.claim.tellPosition()
}

// Hurry puts the claim's waiting places among those that Overdue returns.
func (c *Claim) Hurry() {
	for _, p := range c.places {
		if p.Waiting() {
			p.q.overdue = append(p.q.overdue, p)
			p.q.changed()
		}
	}
}

// Overdue returns the hurried places that still wait.
func (q *Queue) Overdue() []*Place {
	q.overdue = slices.DeleteFunc(q.overdue, func(p *Place) bool { return !p.Waiting() })
	return q.overdue
}

// foreignAhead returns the other sessions' znodes ahead of a place.
func (q *Queue) foreignAhead(p *Place) (places []*Place) {
	for i := 0; i < len(q.view.living) && q.view.foreign > 0; i++ {
		for ahead := range q.view.living[i].ascending() {
			if !before(ahead, p) {
				break
			} else if ahead.claim == nil {
				places = append(places, ahead)
			}
		}
	}
	return places
}

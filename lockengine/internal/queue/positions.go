package queue

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// This file tells waiters where they stand. It only observes the view.

const (
	// QuickWait is how long a request waits before it hears that it is queued, if its queue has moved
	// within that time. Most are granted first, and so cost one message less.
	QuickWait = 100 * time.Millisecond
	// Later positions are sent this far apart, and further in a long queue.
	updateGap         = 250 * time.Millisecond
	updateGapPerZnode = 200 * time.Microsecond
)

type positions struct {
	// untold has the waiters that may not have heard that they are queued.
	untold        []*Place
	alarm         loop.Alarm
	due, updateAt loop.Time
	movingUntil   loop.Time
}

func (q *Queue) noteHandOver() { q.positions.movingUntil = q.t.s.Now() + QuickWait }

// Moving reports whether the lock has changed hands within QuickWait.
func (q *Queue) Moving() bool { return q.t.s.Now() < q.positions.movingUntil }

// tellPositions follows every change.
func (q *Queue) tellPositions() {
	p := &q.positions
	if q.view.waiting.len() == 0 {
		p.untold, p.updateAt = p.untold[:0], 0
		return
	}
	if !q.Moving() {
		q.tellNewcomers()
	}
	q.planPositions()
}

func (q *Queue) planPositions() {
	p, now := &q.positions, q.t.s.Now()
	if p.updateAt == 0 {
		p.updateAt = now + updateGap + time.Duration(q.view.size())*updateGapPerZnode
	}
	due := p.updateAt
	if len(p.untold) > 0 {
		due = min(due, now+QuickWait)
	}
	if !p.alarm.IsSet() || due < p.due {
		p.due = due
		p.alarm.Set(q.t.s, due-now, q.positionsDue)
	}
}

func (q *Queue) positionsDue() {
	p := &q.positions
	if q.t.s.State() == session.Over {
		return
	}
	if q.tellNewcomers(); p.updateAt != 0 && q.t.s.Now() >= p.updateAt {
		p.updateAt = 0
		q.tellChanges()
	}
	if len(p.untold) > 0 || p.updateAt != 0 {
		q.planPositions()
	}
}

func (q *Queue) tellNewcomers() {
	now, moving, holders := q.t.s.Now(), q.Moving(), q.view.holders()
	q.positions.untold = slices.DeleteFunc(q.positions.untold, func(p *Place) bool {
		switch {
		case !p.Waiting():
			return true
		case moving && now-p.claim.since < QuickWait:
		case !p.Complete():
			q.Look()
		default:
			p.tellPosition(holders)
		}
		return p.position > 0
	})
}

// tellChanges also watches the directory once a wait has lasted, to hear of those that leave.
func (q *Queue) tellChanges() {
	now, holders, lasting := q.t.s.Now(), q.view.holders(), false
	for p := range q.view.waiting.ascending() {
		if p.position > 0 {
			p.tellPosition(holders)
		}
		lasting = lasting || now-p.claim.since >= updateGap
	}
	if lasting {
		q.listAndWatch()
	} else {
		q.changed()
	}
}

func (p *Place) tellPosition(holders int) {
	ahead := p.Ahead()
	position := ahead.Alike + ahead.Unlike - holders + 1
	if position <= 0 || position == p.position {
		return
	}
	p.position = position
	p.claim.tellPosition()
}

// tellPosition waits until every place that has to wait knows where it stands.
func (c *Claim) tellPosition() {
	furthest := 0
	for _, other := range c.places {
		if other.Waiting() && other.position == 0 {
			return
		} else if other.Waiting() {
			furthest = max(furthest, other.position)
		}
	}
	if furthest > 0 {
		c.t.s.Soon(func() { c.owner.Queued(furthest) })
	}
}

package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

const (
	// In a queue that has moved within quickWait, a request hears that it is queued only after
	// waiting that long. Most are granted first, and so cost one message less.
	quickWait = 100 * time.Millisecond
	// Later positions are sent this far apart, and further in a long queue.
	updateGap = 250 * time.Millisecond
	// What each znode adds to the gap between two passes over a queue.
	firstGapPerEntry  = 2 * time.Microsecond
	updateGapPerEntry = 200 * time.Microsecond
)

// positions paces the telling of waiters where they stand.
type positions struct {
	alarm loop.Alarm
	due   loop.Time
	// untold is set while some waiter may not have heard that it is queued.
	untold               bool
	lastPass, lastUpdate loop.Time
	movingUntil          loop.Time
	hasMoved             bool
}

func (p *positions) noteHandOver(now loop.Time) { p.hasMoved, p.movingUntil = true, now+quickWait }

func (p *positions) moving(now loop.Time) bool { return p.hasMoved && now < p.movingUntil }

func (q *queue) updateGap() time.Duration {
	return updateGap + time.Duration(len(q.entries))*updateGapPerEntry
}

// planPositions makes sure that a pass follows, as soon as the pace allows.
func (q *queue) planPositions() {
	p, now := &q.positions, q.s.loop.Now()
	delay := q.updateGap()
	switch {
	case p.untold && p.moving(now):
		delay = quickWait
	case p.untold:
		gap := time.Duration(len(q.entries)) * firstGapPerEntry
		delay = min(max(p.lastPass+gap-now, 0), gap)
	}
	if !p.alarm.IsSet() || now+delay < p.due {
		p.due = now + delay
		p.alarm.Set(q.s.loop, delay, q.tellPositions)
	}
}

func (q *queue) tellPositions() {
	p, now := &q.positions, q.s.loop.Now()
	update := now-p.lastUpdate >= q.updateGap() || now < p.lastUpdate
	p.lastPass, p.untold = now, false
	if update {
		p.lastUpdate = now
	}
	// tell reports whether a request that began to wait at since should hear of it now.
	tell := func(since loop.Time) bool {
		soon := p.moving(now) && now-since < quickWait
		p.untold = p.untold || soon
		return !soon
	}

	var ahead tally
	var waiters []*entry
	position, lasting, unseen, outdated := 0, false, false, false
	for _, e := range q.entries {
		if e.leaving() {
			continue
		}
		if position > 0 || (!e.clear && !ahead.admits(e.Kind)) {
			position++
		}
		ahead.add(e.Kind)
		if !e.waiting() || position == 0 {
			continue
		}
		switch {
		case e.position == 0 && !tell(e.claim.since):
		case e.position == 0 && !e.seen:
			unseen = true
		case e.position == 0 || (update && e.position != position):
			e.position = position
			waiters = append(waiters, e)
		default:
			outdated = outdated || e.position != position
		}
		lasting = lasting || (e.position > 0 && now-e.claim.since >= updateGap)
	}
	for _, e := range waiters {
		if e.waiting() && q.vet(e) {
			e.claim.positioned()
		}
	}
	if q.contender != nil {
		q.contender.tellWaiters(tell)
	}

	if unseen {
		p.untold = true
		q.list()
		return // the listing leads to the next pass
	}
	if lasting && update {
		q.listAndWatch()
	}
	if p.untold || outdated || (q.hasWaiters() && !q.listing.watch.active()) {
		q.planPositions()
	}
}

func (q *queue) hasWaiters() bool {
	for _, e := range q.entries {
		if e.waiting() {
			return true
		}
	}
	return false
}

package recipe

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// This file tells others what goes on in an unfair turn. It decides nothing.

// notices paces the telling of unfair waiters that they are queued, as package queue does for fair ones.
type notices struct {
	// blocked is set once it is known that the waiters really have to wait.
	blocked     bool
	untold      []*Unfair
	movingUntil loop.Time
	alarm       loop.Alarm
	// count paces the publishing of how many wait.
	count loop.Alarm
}

// lastingWait is when unfair waiters begin to be counted in ZooKeeper, and how often that changes.
const lastingWait = 500 * time.Millisecond

func (c *contender) noteWaiter(u *Unfair) {
	c.notices.untold = append(c.notices.untold, u)
	c.tellWaiters()
	c.recountLater()
}

func (c *contender) tellStarter() {
	if u := c.starter; u != nil && u.element != nil {
		u.client.Placed()
	}
	c.starter = nil
}

func (c *contender) noteBlocked() {
	c.notices.blocked = true
	c.tellWaiters()
}

func (c *contender) notePass() {
	c.b.s.Took(count.PassedTurn)
	c.notices.movingUntil = c.b.s.Now() + queue.QuickWait
}

func (c *contender) tellWaiters() {
	n, s := &c.notices, c.b.s
	for len(n.untold) > 0 && !n.alarm.IsSet() {
		u := n.untold[0]
		switch hush := u.since + queue.QuickWait - s.Now(); {
		case u.element == nil:
		case !n.blocked:
			return
		case hush > 0 && (s.Now() < n.movingUntil || c.q.Moving()):
			n.alarm.Set(s, queue.QuickWait, c.tellWaiters)
			return
		default:
			s.Soon(func() { u.client.Queued(0) })
		}
		n.untold[0], n.untold = nil, n.untold[1:]
	}
}

// publishHolder shows in the turn's znode who has it now. A pass leaves no trace otherwise.
func (c *contender) publishHolder() {
	if u := c.holder; u != nil && c.hold.Pass != c.hold.Claim.Record().Pass {
		c.hold.Claim.Confirm(func(r *layout.Record) { r.Owner, r.Pass = u.wish.Record.Owner, c.hold.Pass }, func(bool) {})
	}
}

func (c *contender) recountLater() {
	if !c.notices.count.IsSet() {
		c.notices.count.Set(c.b.s, lastingWait, c.recount)
	}
}

// recount shows lasting waiters in the turn's znode. Those that only watch the gate get one.
func (c *contender) recount() {
	others, placed := c.waiters.Len(), c.turn != nil && c.turn.claim.Placed()
	if c.state == asking {
		others = max(others-1, 0)
	}
	switch first := c.next(); {
	case c.b.s.State() == session.Over:
	case first != nil && c.b.s.Now()-first.since < lastingWait:
		c.recountLater()
	case c.state == watchingGate:
		c.queueWithoutGate()
		c.recountLater()
	case placed:
		if others != c.turn.claim.Record().Others {
			c.turn.claim.Confirm(func(r *layout.Record) { r.Others = others }, func(bool) {})
		}
		if first != nil {
			c.b.s.Soon(first.client.Foremost)
		}
	case first != nil:
		c.recountLater()
	}
}

// Turn returns the place in the queue that the foremost waiter waits in, or nil.
func (u *Unfair) Turn() *queue.Place {
	if c := u.c; c.next() == u && c.state == asking && c.turn.claim.Placed() {
		return c.turn.claim.Places()[0]
	}
	return nil
}

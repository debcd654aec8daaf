package recipe

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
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
}

func (c *contender) noteWaiter(u *Unfair) {
	c.notices.untold = append(c.notices.untold, u)
	c.tellWaiters()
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

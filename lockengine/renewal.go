package lockengine

import (
	"errors"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// ZooKeeper's sequence numbers stick at 2^31-1, and start again only in a new directory.
	renewalSeq  = 1 << 30
	renewalPoll = 20 * time.Millisecond
)

// renewal keeps newcomers outside a directory that is running out of sequence numbers, until it
// has drained and been deleted. They have not been told that they are queued, so no order is broken.
type renewal struct {
	q      *queue
	parked []*claim
	delay  time.Duration
}

func (q *queue) startRenewal() {
	if q.tail = nil; q.renewal == nil {
		q.renewal = &renewal{q: q, delay: renewalPoll}
		q.s.after(renewalPoll, q.renewal.poll)
	}
}

func (n *renewal) park(c *claim) {
	n.parked = append(n.parked, c)
	if r, ok := c.user.(*Request); ok && r.overdue {
		n.delay = renewalPoll
	}
}

func (n *renewal) poll() {
	q := n.q
	if q.renewal != n {
		return
	}
	asked := n.parked
	q.s.lane.barrier(func() {
		q.s.get(q.dir.Path, func(dir store.Node, err error) {
			nextSeq := (uint32(dir.Stat.Cversion) + uint32(dir.Stat.NumChildren)) / 2
			switch {
			case q.renewal != n:
			case errors.Is(err, store.ErrNoNode) || (err == nil && nextSeq < renewalSeq):
				q.renewal, q.dirExists = nil, err == nil
				for _, c := range n.parked {
					c.join()
				}
			case err == nil && dir.Stat.NumChildren == 0:
				q.s.repeatable([]store.Op{deletion(q.dir.Path)}, func(error) { q.s.after(renewalPoll, n.poll) })
			default:
				n.turnAwayOverdue(asked)
				n.delay = min(2*n.delay, time.Second)
				q.s.after(n.delay, n.poll)
			}
		})
	})
}

// turnAwayOverdue answers busy to those of the given claims that cannot wait.
func (n *renewal) turnAwayOverdue(claims []*claim) {
	for _, c := range claims {
		if r, ok := c.user.(*Request); ok && r.overdue {
			c.broke(n.q.busy())
		}
	}
	var still []*claim
	for _, c := range n.parked {
		if c.state == outside {
			still = append(still, c)
		}
	}
	n.parked = still
}

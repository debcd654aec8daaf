package queue

import (
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const renewalPoll = 20 * time.Millisecond

// renewal keeps newcomers outside a directory that is running out of sequence numbers, until it
// has drained and been deleted. They have not been told that they are queued, so no order is broken.
type renewal struct {
	q      *Queue
	parked []*Claim
	delay  time.Duration
}

func (q *Queue) startRenewal() {
	if q.joinedBlind(); q.renewal == nil {
		q.renewal = &renewal{q: q, delay: renewalPoll}
		q.t.s.Later(renewalPoll, q.renewal.poll)
	}
}

func (n *renewal) park(c *Claim) { n.parked, n.delay = append(n.parked, c), renewalPoll }

func (n *renewal) poll() {
	q, s := n.q, n.q.t.s
	if q.renewal != n {
		return
	}
	n.parked = slices.DeleteFunc(n.parked, func(c *Claim) bool { return c.state != outside })
	asked := n.parked
	q.t.committer.Barrier(func() {
		q.reader().Get(q.dir.Path, func(dir store.Node, err error) {
			nextSeq := (uint32(dir.Stat.Cversion) + uint32(dir.Stat.NumChildren)) / 2
			switch {
			case q.renewal != n:
			case errors.Is(err, store.ErrNoNode) || (err == nil && nextSeq < layout.RenewalSeq):
				s.Took(count.RenewedDirectory)
				q.renewal, q.directory.exists, q.directory.sureUntil = nil, err == nil, 0
				for _, c := range n.parked {
					c.Join()
				}
			case err == nil && dir.Stat.NumChildren == 0:
				s.Repeatable([]store.Op{store.Deletion(q.dir.Path)}, func([]store.Result, error) { s.Later(renewalPoll, n.poll) })
			default:
				for _, c := range asked {
					s.Soon(func() { c.owner.Barred(q) })
				}
				n.delay = min(2*n.delay, time.Second)
				s.Later(n.delay, n.poll)
			}
		})
	})
}

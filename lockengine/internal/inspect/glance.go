package inspect

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Listed is a queue that the caller has just listed, through any session.
type Listed struct {
	Dir   layout.Dir
	Queue []layout.Znode
}

// glance is a Summary with the first waiter.
var glance = Detail{contenders: SummaryHolders + 1, waiters: 1}

// Glance reads the head of each queue, and gives their states in the same order. It leaves the broker
// with nothing to follow.
func (in *Inspector) Glance(queues []Listed, done func([]State, *fault.Error)) {
	query(in, readPatience, fault.ErrTooSlow, done, func(c *call[[]State]) {
		states, next := make([]State, len(queues)), 0
		loop.Each(queues, func(q Listed, finished func()) {
			state, r := &states[next], in.reading(c.reader, q.Dir)
			next++
			r.durableFor = in.config.Keeper.Glance
			r.chase(q.Queue, glance, 0, func(read State, err *fault.Error) {
				if *state = read; c.fail(err) || read.WaiterCount == 0 {
					finished()
				} else {
					r.follow(read, finished)
				}
			})
		}, func() { c.finish(states, nil) })
	})
}

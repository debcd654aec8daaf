package lease

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// census has the requests that hold or wait, with or without a stream.
type census struct {
	waiters []*Stream
	holders int
}

func (c *census) enter(s *Stream) {
	switch s.state {
	case waiting:
		s.progress.slot, c.waiters = len(c.waiters), append(c.waiters, s)
	case holding:
		c.holders++
	default:
	}
}

func (c *census) leave(s *Stream) {
	switch slot, last := s.progress.slot, len(c.waiters)-1; s.state {
	case waiting:
		c.waiters[slot], c.waiters[last].progress.slot = c.waiters[last], slot
		c.waiters = slices.Delete(c.waiters, last, last+1)
	case holding:
		c.holders--
	default:
	}
}

// Count returns how many requests hold and how many wait.
func (m *Manager) Count() (holders, waiters int) { return m.census.holders, len(m.census.waiters) }

// Waiter is a request that has not been granted.
type Waiter struct {
	Names []string
	Since loop.Time
}

// Waiters returns them all, in no order.
func (m *Manager) Waiters() []Waiter {
	all := make([]Waiter, len(m.census.waiters))
	for i, s := range m.census.waiters {
		all[i] = Waiter{Names: s.names, Since: s.progress.since}
	}
	return all
}

// Package clock is a monotonic clock that goes on counting while the machine is suspended.
//
// Go's own stops, so a holder that woke after its lease would believe that it still had the lock.
// Go's timers stop too: whoever sleeps towards a reading of this clock must wake now and then.
package clock

import (
	"sync/atomic"
	"time"
)

// MaxSleep is the longest that a timer should be set for when a deadline depends on it.
const MaxSleep = time.Second

// tolerance is above the jitter between two readings, and far below any suspend.
const tolerance = time.Millisecond

var system = newClock(goClocks, timeSinceBoot)

// Now returns the time since a fixed moment in this process's life.
func Now() time.Duration { return system.now() }

var start = time.Now()

func goClocks() (awake, wall time.Duration) {
	now := time.Now()
	return now.Sub(start), time.Duration(now.UnixNano())
}

// clock adds the time spent suspended to Go's clock. The kernel's figure costs a system call, so it
// is asked for only when the wall clock, which counts a suspend too, has jumped against Go's.
type clock struct {
	goClocks  func() (awake, wall time.Duration)
	sinceBoot func() time.Duration
	bootAhead time.Duration
	latest    atomic.Pointer[offsets]
}

type offsets struct{ wallAhead, suspended time.Duration }

func newClock(goClocks func() (awake, wall time.Duration), sinceBoot func() time.Duration) *clock {
	c := &clock{goClocks: goClocks, sinceBoot: sinceBoot}
	wallAhead, bootAhead := c.compare()
	c.bootAhead = bootAhead
	c.latest.Store(&offsets{wallAhead: wallAhead})
	return c
}

func (c *clock) now() time.Duration {
	for {
		known := c.latest.Load()
		if awake, wall := c.goClocks(); (wall - awake - known.wallAhead).Abs() < tolerance {
			return awake + known.suspended
		}
		wallAhead, bootAhead := c.compare()
		c.latest.CompareAndSwap(known, &offsets{wallAhead: wallAhead, suspended: max(known.suspended, bootAhead-c.bootAhead)})
	}
}

// compare reads how far the other two clocks are ahead of Go's, until no stall comes in between.
func (c *clock) compare() (wallAhead, bootAhead time.Duration) {
	for {
		before, wall := c.goClocks()
		boot := c.sinceBoot()
		if after, _ := c.goClocks(); after-before < tolerance {
			return wall - before, boot - after
		}
	}
}

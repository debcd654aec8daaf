package commit

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

const (
	maxGatherWait = 10 * time.Millisecond
	maxGatherRest = 1024
)

// gathering holds a Multi back for the clients that the last one has just answered.
//
// Clients that lock in a tight loop would otherwise split into two groups for good, each waiting out
// the other's Multi, and a Multi costs ZooKeeper as much as a hundred operations. The wait is
// given as long as that Multi took, which an idle Go process rounds up to a millisecond. A lone
// client never has any. Where clients do not come back that soon, it is tried ever more rarely.
type gathering struct {
	// expected is the number of pending writes that ends the wait.
	expected int
	until    loop.Time
	alarm    loop.Alarm
	// rest is how many more Multis go without a wait.
	rest int
	// penalty is the rest that follows the next wait in vain.
	penalty int
}

// expect starts a wait, after a Multi whose clients were waiting for it.
func (c *Committer) expect(answered int, last session.RoundTrip) {
	g := &c.gathering
	if g.rest > 0 {
		g.rest--
		return
	}
	g.expected = min(c.Pending()+answered, c.config.MaxWrites)
	g.until = last.Answered + min(last.Answered-last.Sent, maxGatherWait)
}

// gather goes on with the wait or ends it. If it goes on, the committer wakes when the time is up.
func (c *Committer) gather() (over bool) {
	g := &c.gathering
	if c.Pending() < g.expected {
		if g.alarm.IsSet() {
			return false
		}
		if left := g.until - c.s.Now(); left > 0 {
			g.alarm.Set(c.s, left, c.gatheredInVain)
			return false
		}
	} else if g.alarm.IsSet() {
		g.alarm.Stop()
		g.penalty /= 2
		c.s.Took(count.Gathered)
	}
	g.expected = 0
	return true
}

func (c *Committer) gatheredInVain() {
	g := &c.gathering
	g.expected, g.rest, g.penalty = 0, g.penalty, min(4*g.penalty+1, maxGatherRest)
	c.wake()
}

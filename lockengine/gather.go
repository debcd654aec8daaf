package lockengine

import (
	"time"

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
func (l *lane) expect(answered int, last roundTrip) {
	g := &l.gathering
	if g.rest > 0 {
		g.rest--
		return
	}
	g.expected = min(len(l.pending)+answered, maxBatchWrites)
	g.until = last.answered + min(last.answered-last.sent, maxGatherWait)
}

// gather goes on with the wait or ends it. If it goes on, the lane is touched when the time is up.
func (l *lane) gather() (over bool) {
	g := &l.gathering
	if len(l.pending) < g.expected {
		if g.alarm.IsSet() {
			return false
		}
		if left := g.until - l.s.loop.Now(); left > 0 {
			g.alarm.Set(l.s.loop, left, l.gatheredInVain)
			return false
		}
	} else if g.alarm.IsSet() {
		g.alarm.Stop()
		g.penalty /= 2
	}
	g.expected = 0
	return true
}

func (l *lane) gatheredInVain() {
	g := &l.gathering
	g.expected, g.rest, g.penalty = 0, g.penalty, min(4*g.penalty+1, maxGatherRest)
	l.touch()
}

package sim

import (
	"fmt"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// These need more than a handful of names.

func named(i int) kind {
	return func(_ *traffic, ask *pb.AcquireRequest) { ask.Name = fmt.Sprint("n", i) }
}

func TestUnfairWaitersStayInsideTheSessionBudget(t *testing.T) {
	scriptWith(t, 2000, func(w *world) {
		var holders, waiters []*request
		for i := range 60 {
			holders, waiters = append(holders, w.hold(0, named(i), unfair)), append(waiters, w.ask(1, named(i), unfair))
			w.RunFor(3 * w.latency)
		}
		w.RunFor(promptly)
		for _, holder := range holders {
			w.release(holder)
		}
		for _, waiter := range waiters {
			w.awaitGrant(waiter, promptly)
		}
	})
}

func TestMovingLeadersAreNotTakenForGone(t *testing.T) {
	script(t, func(w *world) {
		var leaders []*request
		var names []string
		for i := range 20 {
			leaders = append(leaders, w.hold(0, named(i), election))
			names = append(names, leaders[i].names[0])
			if i%2 == 0 {
				w.queue(2, named(i), election)
			}
			w.model.watch(w.hosts[2].broker, names[i], ttl)
		}
		for _, host := range []int{0, 1} {
			w.hosts[host].broker.drain(promptly)
			for range 15 {
				w.model.list(names, 0)
				w.model.inspect(w.hosts[2].broker, pick(w, names...))
				w.model.watch(w.hosts[2].broker, pick(w, names...), promptly)
				w.RunFor(time.Millisecond)
			}
			w.keepsHolding(leaders[0], 3*promptly)
		}
	})
}

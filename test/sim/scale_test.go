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

func TestLargeSemaphoreWatchesItsDirectory(t *testing.T) {
	script(t, func(w *world) {
		var holders []*request
		for range 20 {
			holders = append(holders, w.hold(0, semaphore20))
		}
		first, second := w.queue(1, semaphore20), w.queue(2, semaphore20)
		w.release(holders[3])
		w.awaitGrant(first, promptly)
		w.keepsHolding(first, promptly)
		w.release(holders[19])
		w.awaitGrant(second, promptly)
	})
}

func TestLongQueueOverThreeBrokersKeepsItsOrder(t *testing.T) {
	script(t, func(w *world) {
		requests := []*request{w.hold(0)}
		for i := range 60 {
			requests = append(requests, w.queue((i+1)%3))
		}
		w.passAlong(requests...)
	})
}

func TestBrokerThatKeepsLosingTheRaceQueues(t *testing.T) {
	script(t, func(w *world) {
		var all []*request
		for i := range 12 {
			r := w.ask(i%3, unfair)
			r.onGranted, all = func() { r.client.loop.After(30*time.Millisecond, r.release) }, append(all, r)
		}
		for _, r := range all {
			w.awaitEnd(r, 2*promptly)
			w.expect(r.tokens != nil, r.name+" was granted")
		}
	})
}

func TestGateGoesAfterAnOutsiderDeletesItsTurn(t *testing.T) {
	script(t, func(w *world) {
		w.hold(0, unfair)
		waiter := w.queue(1, unfair)
		w.deleteAsOutsider(w.model.queueZnodes()[0])
		w.await("a grant", 2*promptly, func() bool { return waiter.tokens != nil })
	})
}

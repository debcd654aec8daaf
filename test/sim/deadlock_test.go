package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

const brokenWithin = 3 * time.Second

func called(names ...string) kind {
	return func(_ *traffic, ask *pb.AcquireRequest) {
		if ask.Name = names[0]; len(names) > 1 {
			ask.Name, ask.Names = "", names
		}
	}
}

func waiting(span time.Duration) kind {
	return func(_ *traffic, ask *pb.AcquireRequest) { ask.Wait = durationpb.New(span) }
}

func inherited(_ *traffic, ask *pb.AcquireRequest) { ask.Scope.Blocked = false }

// within has a holder ask for more, and release both when it has that or has failed.
func (w *world) within(outer *request, host int, kinds ...kind) *request {
	w.nested = true
	r := w.ask(host, append([]kind{func(_ *traffic, ask *pb.AcquireRequest) { ask.Scope = scopeOf(outer, true) }}, kinds...)...)
	r.outer, r.onGranted, r.onDone = outer, r.release, func() { w.release(outer) }
	return r
}

// expectVictim has all the waits end, and only one of them in a failure.
func (w *world) expectVictim(victim *request, others ...*request) {
	w.awaitEnd(victim, brokenWithin)
	for _, r := range others {
		w.awaitEnd(r, promptly)
		w.expect(r.tokens != nil, r.name+" is granted")
	}
	w.expect(victim.tokens == nil && w.model.victims == 1, victim.name+" is the one victim")
}

func TestCycleCostsItsYoungestWaiter(t *testing.T) {
	for _, policy := range []kind{exclusive, unfair, durable} {
		for length := 1; length <= 5; length++ {
			script(t, func(w *world) {
				var holders, waiters []*request
				for i := range length {
					holders = append(holders, w.hold(i%3, called(fmt.Sprint(i)), policy))
				}
				for i, holder := range holders {
					w.RunFor(pick(w, 20*w.latency, time.Second))
					waiters = append(waiters, w.within(holder, w.random.IntN(3), called(fmt.Sprint((i+1)%length)), policy))
					// A wait is as old as its place.
					w.await("its place", promptly, func() bool { return waiters[i].queuedOn != nil || waiters[i].done })
				}
				w.expectVictim(waiters[length-1], waiters[:length-1]...)
			})
		}
	}
}

func TestWaitThatWouldEndFirstIsTheVictim(t *testing.T) {
	script(t, func(w *world) {
		a, b := w.hold(0), w.hold(1, called("b"))
		first := w.within(a, 2, called("b"), waiting(time.Minute))
		w.RunFor(5 * time.Second)
		w.expectVictim(first, w.within(b, 0, waiting(time.Hour)))
	})
}

func TestWaitRunsOutAsItsDeadlockIsBroken(t *testing.T) {
	script(t, func(w *world) {
		const wait = 2 * time.Second
		victim := w.within(w.hold(0), 1, unfair, waiting(wait))
		w.onWrite = func(b *broker, ops []store.Op) {
			if slices.ContainsFunc(ops, func(op store.Op) bool { return op.Kind == store.Delete && strings.Contains(op.Path, "/u-") }) {
				w.onWrite = nil
				w.cut(wait, &b.connections()[0].routes.back)
			}
		}
		w.awaitEnd(victim, 2*wait)
		w.expect(w.onWrite == nil && w.model.victims == 1, "it was told of the deadlock, and late")
	})
}

func TestReadersThatBothWantToWrite(t *testing.T) {
	script(t, func(w *world) {
		a, b := w.hold(0, shared), w.hold(1, shared)
		first := w.within(a, 0)
		w.awaitEnd(first, brokenWithin) // it waits for itself already
		w.expect(first.tokens == nil && b.holds(), "only the writer has failed")
	})
}

func TestWriterBetweenAReaderAndItself(t *testing.T) {
	for _, policy := range []kind{exclusive, unfair} {
		script(t, func(w *world) {
			reader, writer := w.hold(0, shared), w.queue(1, policy)
			writer.onGranted = writer.release
			w.expectVictim(w.within(reader, 2, shared), writer)
		})
	}
}

func TestRequestForSeveralNamesIsPartOfACycle(t *testing.T) {
	script(t, func(w *world) {
		holder, both := w.hold(0), w.queue(1, called("a", "b"))
		both.onGranted = both.release
		w.expectVictim(w.within(holder, 2, called("b")), both)
	})
}

func TestSemaphoreIsDeadlockedOnlyWithoutAPermitOutside(t *testing.T) {
	script(t, func(w *world) {
		inside, outside := w.hold(0, semaphore), w.hold(1, semaphore)
		first := w.within(inside, 2, semaphore)
		w.RunFor(timeout)
		w.expect(!first.done, "the wait goes on")
		w.expectVictim(w.within(outside, 0, semaphore), first)
	})
}

func TestCycleThatMayEndFailsNobody(t *testing.T) {
	for _, kinds := range [][2]kind{{exclusive, inherited}, {atMost(timeout), exclusive}} {
		script(t, func(w *world) {
			holder := w.hold(0, kinds[0])
			waiter := w.within(holder, 1, kinds[1])
			w.RunFor(timeout / 2)
			_, reported := w.hosts[1].broker.engine.Deadlocks()
			w.expect(!waiter.done && reported == 1, "the cycle is reported once")
			w.release(holder)
			w.awaitEnd(waiter, promptly)
			w.expect(waiter.tokens != nil, "the wait has succeeded")
		})
	}
}

func TestDeadBrokersWaitFailsNobody(t *testing.T) {
	script(t, func(w *world) {
		a, b := w.hold(0), w.hold(0, called("b"))
		abandoned := w.within(a, 1, called("b"), bound)
		abandoned.onDone = nil
		w.RunFor(time.Second)
		w.hosts[1].broker.kill(0, time.Second)
		second := w.within(b, 2)
		w.RunFor(timeout / 2)
		w.release(a)
		w.awaitEnd(second, promptly)
		w.expect(second.tokens != nil, "the wait has succeeded")
	})
}

func TestDeadlockIsBrokenAfterItsWaitersHaveMoved(t *testing.T) {
	script(t, func(w *world) {
		a, b := w.hold(0), w.hold(0, called("b"))
		first := w.within(a, 1, called("b"))
		w.RunFor(time.Second)
		w.hosts[1].broker.kill(0, time.Second)
		w.expectVictim(w.within(b, 2), first)
	})
}

func TestUnfairWaitersAreAllCounted(t *testing.T) {
	script(t, func(w *world) {
		w.hold(0, unfair)
		var waiters []*request
		for i := range 8 {
			waiters = append(waiters, w.queue(i%3, unfair))
		}
		for _, leaving := range slices.Backward(waiters) {
			w.RunFor(2 * time.Second)
			w.expect(w.state(1).WaiterCount == len(waiters), fmt.Sprint(len(waiters), " wait"))
			w.release(leaving)
			waiters = waiters[:len(waiters)-1]
		}
	})
}

func TestWaitIsToldApartFromHold(t *testing.T) {
	script(t, func(w *world) {
		first, second := w.hold(0), w.queue(1)
		w.RunFor(time.Minute)
		w.passAlong(first)
		w.RunFor(time.Second)
		w.move(second)
		holder := w.state(0).Holders[0]
		w.expect((holder.Granted.Sub(holder.Since)-time.Minute).Abs() < time.Second, "it has waited for a minute")
	})
}

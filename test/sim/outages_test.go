package sim

import (
	"math"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Each of these has broken a lock library that people rely on.

func TestLostCreateIsFoundAgain(t *testing.T) {
	for name, strike := range map[string]func(*world){
		"the reply is lost":   func(w *world) { w.onCommit = once("/x-", func(b *broker) { b.loseReplies(false) }) },
		"the request is lost": func(w *world) { w.onWrite = once("/x-", func(b *broker) { b.loseReplies(true) }) },
		"the request is late": func(w *world) {
			w.onWrite = once("/x-", func(b *broker) { w.cut(timeout/4, &b.connections()[0].routes.out) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, func(w *world) {
				w.hosts[0].cutOff(promptly / 10) // so that a batch gathers
				strike(w)
				batch := []*request{w.ask(0, bound), w.ask(0, bound), w.ask(0, bound), w.ask(0, bound)}
				w.RunFor(timeout / 2)
				w.expect(len(w.model.znodes) == len(batch), "each request has one znode")
				for _, r := range batch {
					if r.onGranted = r.release; r.holds() {
						w.release(r)
					}
				}
				for _, r := range batch {
					w.awaitEnd(r, promptly)
					w.expect(r.tokens != nil, r.name+" was granted")
				}
			})
		})
	}
}

func TestReleaseWhileCutOff(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0), w.queue(1)
		w.hosts[0].cutOff(timeout / 2)
		w.release(holder)
		w.RunFor(promptly / 10)
		w.expect(holder.releasedAt == 0 && waiter.tokens == nil, "nothing is said before it is true")
		w.awaitGrant(waiter, ttl/4+promptly)
		w.awaitEnd(holder, promptly)
		w.expect(holder.releasedAt > 0, "the holder is told")
	})
}

func TestWaiterIsNotGrantedOnADeadSession(t *testing.T) {
	script(t, func(w *world) {
		holder, bare, timed := w.hold(0), w.queue(1, bound), w.queue(1)
		w.hosts[1].cutOff(2 * timeout)
		w.cutFromClient(timed, timeout*5/4, 0, 2)
		w.await("the expiry", 2*timeout, func() bool { return w.hosts[1].broker.lostSessionAt > 0 })
		w.release(holder)
		w.awaitEnd(bare, timeout)
		w.expect(bare.tokens == nil && bare.reason == pb.Reason_REASON_SESSION_LOST, "the bare stream fails")
		w.await("the SDK's request to be served", timeout, func() bool { return timed.holds() || timed.done })
		w.expect(timed.done || timed.stream.number > 1, "the SDK has queued anew")
	})
}

func TestHolderHearsOfALossFirst(t *testing.T) {
	for name, strike := range map[string]func(*world){
		"the broker is cut off": func(w *world) { w.hosts[0].cutOff(3 * timeout) },
		"its server is cut off from the quorum": func(w *world) {
			stuck := w.hosts[0].broker.connections()[0]
			w.cut(3*timeout, &stuck.follower.toLeader.out, &stuck.follower.toLeader.back)
			for i := range w.hosts[0].toFollowers {
				if routes := &w.hosts[0].toFollowers[i]; routes != stuck.routes {
					w.cut(3*timeout, &routes.out, &routes.back)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, func(w *world) {
				holder, waiter := w.hold(0, longTTL), w.queue(1, longTTL)
				w.RunFor(w.upTo(timeout))
				w.cutFromClient(holder, 3*timeout, 1, 2)
				strike(w)
				w.awaitGrant(waiter, timeout*3/2)
				w.expect(holder.done, "the holder has been told")
			})
		})
	}
}

func TestWaiterThatIsSlowToLeaveADrainingBrokerKeepsItsPlace(t *testing.T) {
	script(t, func(w *world) {
		holder, slow, next := w.hold(1), w.queue(0), w.queue(2)
		w.pause(slow.name, slow.client.loop, 2*drainPatience)
		w.hosts[0].broker.drain(ttl)
		w.RunFor(2*drainPatience + promptly)
		w.passAlong(holder, slow, next)
	})
}

func TestWaitThatRunsOutDuringAMoveEndsAsATry(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(1)
		late := w.queue(0, func(_ *traffic, ask *pb.AcquireRequest) { ask.Wait = durationpb.New(promptly) })
		next := w.queue(2)
		w.cutFromClient(late, 2*promptly, 1, 2)
		late.stream.reset(0, 0)
		w.RunFor(promptly * 3 / 2)
		w.passAlong(holder, next)
		w.awaitGrant(late, promptly)
	})
}

func TestPausedHolderIsNotHeld(t *testing.T) {
	script(t, func(w *world) {
		holder := w.ask(0)
		w.onResponse = func(s *stream, _ *pb.AcquireResponse) { // the grant lies unread
			w.onResponse = nil
			w.pause(holder.name, holder.client.loop, 2*ttl)
		}
		w.RunFor(promptly)
		waiter := w.queue(1)
		w.awaitGrant(waiter, ttl+promptly)
		w.keepsHolding(waiter, 2*ttl)
		w.passAlong(waiter, holder)
	})
}

func TestHotDirectoryIsRenewed(t *testing.T) {
	for _, limit := range []int32{1 << 30, math.MaxInt32} {
		script(t, func(w *world) {
			waiting := []*request{w.hold(0), w.queue(1)}
			w.skipSequence("a", limit-2)
			for i := range 9 {
				waiting = append(waiting, w.ask(i%3, pick(w, exclusive, shared, unfair)))
				w.RunFor(10 * w.latency)
			}
			for _, r := range waiting {
				r.onGranted = r.release
			}
			w.release(waiting[0])
			for _, r := range waiting {
				w.awaitEnd(r, 3*promptly)
				w.expect(r.tokens != nil, r.name+" was granted")
			}
			w.hold(0)
			seq, _ := layout.SeqOf(w.model.queueZnodes()[0])
			w.expect(seq < 100, "the numbers have started again")
		})
	}
}

func TestZnodePastTheLastNumberCannotBeResumed(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(2)
		w.skipSequence("a", math.MaxInt32)
		w.onCommit = once("/x-", func(b *broker) { b.kill(0, promptly) })
		late := w.ask(0)
		w.RunFor(promptly)
		w.expect(late.queuedOn == nil, "a number that others may share is no place in the queue")
		w.release(holder)
		w.awaitGrant(late, 2*timeout)
	})
}

func TestReaderBetweenTwoWriters(t *testing.T) {
	for _, hosts := range [][3]int{{0, 0, 0}, {0, 1, 2}, {0, 1, 0}} {
		script(t, func(w *world) { w.passAlong(w.hold(hosts[0]), w.queue(hosts[1], shared), w.queue(hosts[2])) })
	}
}

func TestTryTellsBusyFromCannotTell(t *testing.T) {
	script(t, func(w *world) {
		w.hosts[1].cutOff(timeout / 2)
		blind := w.ask(1, try, bound)
		w.awaitEnd(blind, timeout/4)
		w.expect(blind.reason == pb.Reason_REASON_NO_ZOOKEEPER, "a broker without ZooKeeper cannot tell")
		w.hold(0)
		late := w.ask(2, try)
		w.awaitEnd(late, promptly)
		w.expect(late.reason == pb.Reason_REASON_BUSY, "a held lock is busy")
	})
}

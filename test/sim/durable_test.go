package sim

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func atLeast(span time.Duration) kind {
	return func(_ *traffic, ask *pb.AcquireRequest) { ask.MinHold = durationpb.New(span) }
}

func atMost(span time.Duration) kind {
	return func(_ *traffic, ask *pb.AcquireRequest) { ask.MaxHold = durationpb.New(span) }
}

func (w *world) expectBusy(host int) {
	r := w.ask(host, try)
	w.awaitEnd(r, promptly)
	w.expect(r.reason == pb.Reason_REASON_BUSY, "the lock is taken")
}

func (w *world) restartAll(downtime time.Duration) {
	for _, h := range w.hosts {
		h.broker.kill(0, downtime)
	}
	w.RunFor(downtime)
	w.await("the brokers to serve", promptly, w.serving)
}

// abandon takes a lease with no stream, which nobody will renew.
func (w *world) abandon(host int, kinds ...kind) *request {
	r := w.askBy((*client).acquireLease, host, kinds...)
	w.awaitGrant(r, promptly)
	r.client.crash(0)
	return r
}

func TestLongTTLIsHonoured(t *testing.T) {
	for name, policy := range map[string]kind{"fair": exclusive, "unfair": unfair} {
		t.Run(name, func(t *testing.T) {
			script(t, func(w *world) {
				holder, waiter := w.hold(0, durable, policy), w.queue(1)
				w.pause(holder.name, holder.client.loop, lasting*9/10)
				w.keepsHolding(holder, 2*lasting)
				w.passAlong(holder, waiter)
			})
		})
	}
}

func TestDurableHolderRidesOutATotalOutage(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0, durable)
		w.zk.elect(3 * timeout)
		w.restartAll(3 * timeout)
		w.keepsHolding(holder, 2*lasting)
		w.expectBusy(1)
	})
}

func TestMinimumHoldOutlastsItsHolderAndItsBroker(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0, atLeast(lasting))
		w.release(holder)
		w.awaitEnd(holder, promptly)
		w.hosts[0].broker.kill(0, time.Second)
		w.RunFor(lasting - 2*time.Second)
		w.expectBusy(1)
		w.RunFor(4 * time.Second)
		w.hold(2, try)
	})
}

func TestMaximumHoldEndsARenewingHolder(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0, atMost(timeout)), w.queue(1)
		w.keepsHolding(holder, timeout/2)
		holder.stream.broker.kill(0, time.Second)
		w.keepsHolding(holder, timeout*4/10)
		w.awaitGrant(waiter, timeout/10+promptly)
	})
}

func TestLapsedLeaseGoesOnTimeThoughNobodyWaits(t *testing.T) {
	script(t, func(w *world) {
		holder := w.abandon(0)
		w.await("its znode to go", ttl+promptly, func() bool { return holder.znodes == 0 })
		w.expect(w.Now() > holder.durableAt+ttl*99/100, "it lasted for its ttl")
	})
}

func TestLongNameIsListedAfterALeaseThatWasOnlyListed(t *testing.T) {
	script(t, func(w *world) {
		name := strings.Repeat("é", 60)
		list := func() {
			w.hosts[1].broker.loop.Do(func() {
				w.hosts[1].broker.engine.List("", 0, "", func(page lockengine.Page, _ *lockengine.Error) {
					w.expect(len(page.Locks) == 1 && page.Locks[0].Name == name, "the name is listed")
				})
			})
			w.RunFor(promptly)
		}
		first := w.hold(0, durable, called(name))
		list()
		w.release(first)
		w.await("broker 1 to find the lease gone", lasting, func() bool { return w.hosts[1].broker.engine.Leftovers() != "" })
		w.hold(1, called(name))
		list()
	})
}

func TestLapsedLeaseOfADeadBrokerIsFreeToATry(t *testing.T) {
	script(t, func(w *world) {
		w.abandon(0)
		w.hosts[0].broker.kill(0, timeout)
		w.RunFor(ttl + 2*time.Second)
		w.hold(1, try)
	})
}

func TestLeaseGoesAfterEveryBrokerHasRestarted(t *testing.T) {
	script(t, func(w *world) {
		holder := w.abandon(0, durable)
		w.restartAll(time.Second)
		w.await("its znode to go", lasting+2*time.Second+promptly, func() bool { return holder.znodes == 0 })
	})
}

func TestLeaseIgnoresZooKeepersClock(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0, durable)
		w.zk.skew += time.Hour
		w.RunFor(timeout / 4)
		w.expectBusy(1)
		w.keepsHolding(holder, lasting)
	})
}

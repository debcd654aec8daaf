package sim

import (
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func TestReleaseIsRepeatedPastAPausedBroker(t *testing.T) {
	for name, k := range map[string]kind{"fair": exclusive, "unfair": unfair, "shared": shared} {
		t.Run(name, func(t *testing.T) {
			script(t, func(w *world) {
				holder, waiter := w.hold(0, k), w.queue(2)
				w.hosts[0].broker.pause(timeout / 2)
				w.RunFor(2 * time.Second)
				w.release(holder)
				w.awaitGrant(waiter, ttl/4+promptly)
				w.keepsHolding(waiter, timeout)
			})
		})
	}
}

func TestRepeatedReleaseOfABriefTurnAsksItsBroker(t *testing.T) {
	script(t, func(w *world) {
		w.onResponse = func(s *stream, m *pb.AcquireResponse) { // the release is lost on its way
			if m.GetGranted() != nil {
				w.onResponse = nil
				s.request.onGranted = func() {
					s.request.release()
					s.reset(0, timeout)
				}
			}
		}
		holder := w.ask(0, unfair)
		w.awaitEnd(holder, promptly)
		w.expect(holder.releasedAt > 0 && holder.stream.number > 1, "the repeated release is answered")
		w.hold(2)
	})
}

func TestKilledHoldersLockFreesWithItsLastPromise(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0, longTTL), w.queue(1)
		holder.client.crash(timeout)
		w.awaitGrant(waiter, timeout)
	})
}

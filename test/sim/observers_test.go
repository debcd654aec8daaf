package sim

import (
	"testing"
	"time"
)

// An observer's link stalls, never for long enough to break a connection, so that the leader's pings
// find nothing at the follower in between.
func TestProofThroughAnObserverNeverOutrunsTheLeader(t *testing.T) {
	for _, tick := range []time.Duration{timeout / 10, timeout / 4, timeout / 3, timeout / 2} {
		playSeeds(t, func(w *world) {
			w.start(setup{brokers: 1, timeout: timeout, latency: time.Millisecond, observerTick: tick})
			w.RunFor(promptly)
			b := w.hosts[0].broker
			c := b.connections()[0]
			runChecked := func(span time.Duration) (least time.Duration) {
				least = timeout
				for end := w.Now() + span; w.Now() < end; w.RunFor(timeout / 200) {
					left := b.engine.Sessions()[0].ProofLeft
					w.expect(w.Now()+left <= c.session.touched+timeout, "the session lasts as long as it is proven to")
					least = min(least, left)
				}
				return least
			}
			w.expect(runChecked(2*timeout) > ttl || tick > timeout/4, "a session of four ticks covers the default ttl")
			for range 20 {
				w.cut(timeout/6, &c.follower.toLeader.out)
				runChecked(timeout/4 + w.upTo(timeout/4))
			}
		})
	}
}

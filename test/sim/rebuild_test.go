package sim

import (
	"slices"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// The model checks that tokens rise, and that nobody is granted a lock under an old promise.

func (w *world) format() string {
	node, _ := w.zk.tree.Get(w.layout.Format())
	return string(node.Data)
}

func TestTokensRiseAfterARebuildIfABrokerSurvives(t *testing.T) {
	script(t, func(w *world) {
		for range 2 {
			holder := w.hold(0)
			w.zk.rebuild(promptly)
			w.awaitEnd(holder, timeout)
			w.RunFor(timeout)
			w.await("the brokers to serve", 3*timeout, w.serving)
			w.passAlong(w.hold(1), w.queue(2, unfair))
		}
		w.expect(w.format() != string(layout.Format{}.Bytes()), "released brokers refuse the root")
	})
}

func TestSurvivorEndsTheSessionsOfBrokersThatKnowNoFloor(t *testing.T) {
	script(t, func(w *world) {
		w.passAlong(w.hold(0))
		w.zk.rebuild(promptly)
		w.hosts[1].broker.kill(0, 2*promptly)
		w.RunFor(2 * timeout)
		w.await("the brokers to serve", 3*timeout, w.serving)
		w.hold(1)
	})
}

func TestTokenFloorWaitsOutOldPromises(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0)
		w.tokenFloor = holder.tokens[0]
		w.cutFromClient(holder, timeout, 0, 1, 2)
		w.zk.rebuild(promptly)
		for _, h := range w.hosts {
			h.broker.kill(0, promptly)
		}
		w.RunFor(2 * promptly)
		w.await("the brokers to serve", 2*timeout, w.serving)
		w.hold(1)

		raised := w.format()
		w.hosts[2].broker.kill(0, promptly)
		w.RunFor(3 * promptly)
		w.expect(w.serving() && w.format() == raised, "a floor that tokens have passed changes nothing")
	})
}

func TestDurableHolderHearsOfARebuildBeforeTheNextGrant(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0, durable)
		w.zk.rebuild(promptly)
		w.await("the loss", 2*timeout, func() bool { return !holder.holds() })
		w.expect(!slices.ContainsFunc(w.hosts, func(h *host) bool { return h.broker.engine.Health() == nil }), "no broker grants yet")
		w.await("the brokers to serve", 3*timeout, w.serving)
		w.hold(1)
	})
}

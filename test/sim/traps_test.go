package sim

import (
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Each of these is a way in which one of the engine's short cuts could break a guarantee.

func TestNewDirectoryWithTheExpectedNumberIsNotTakenForEmpty(t *testing.T) {
	script(t, func(w *world) {
		const run = 3
		lockOften := func(host, times int) {
			for range times {
				r := w.hold(host)
				w.release(r)
				w.awaitEnd(r, promptly)
			}
		}
		lockOften(0, run)
		w.expect(w.zk.commit("outsider", 0, []store.Op{{Kind: store.Delete, Path: w.dirOf("a"), Version: store.AnyVersion}}, nil) == nil, "the directory is empty")
		lockOften(1, run-1)
		w.passAlong(w.hold(1), w.queue(0))
	})
}

func TestResumeIsNotTakenForARelease(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0), w.queue(2)
		w.move(holder)
		w.keepsHolding(holder, 2*ttl)
		w.passAlong(holder, waiter)
	})
}

func TestResumeWithALostReplyHonoursTheOldPromise(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0), w.queue(2)
		w.onCommit = once("-1-", func(b *broker) {
			w.cutFromClient(holder, timeout, 0, 1, 2)
			holder.stream.reset(timeout, 0)
			b.loseReplies(false)
		})
		holder.stream.reset(0, 0)
		w.keepsHolding(holder, ttl*3/4)
		w.awaitGrant(waiter, ttl)
	})
}

func TestResumeWaitsForASessionThatOutlivesTheOldPromise(t *testing.T) {
	script(t, func(w *world) {
		w.hosts[0].broker.loseReplies(false) // a handshake allows the longest promise
		w.RunFor(promptly / 5)
		holder := w.hold(0, longTTL)
		w.onCommit = once("-1-", func(b *broker) {
			w.cutFromClient(holder, 2*timeout, 0, 1, 2)
			b.connections()[0].follower.restart() // the leader never hears of these last writes
			b.kill(0, promptly)
		})
		holder.stream.reset(0, 0)
		w.keepsHolding(holder, timeout*9/10)
		w.RunFor(timeout)
	})
}

func TestDelayedResumeDoesNotStealTheZnode(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0)
		w.cut(ttl/2, &holder.client.toHosts[1].out)
		holder.stream.reset(0, 0)
		w.keepsHolding(holder, 3*ttl)
		w.expect(holder.stream.number == 3 && w.ownedBy(holder, w.hosts[2].broker), "the second resume has the znode")
	})
}

func TestResumeKeepsPlaceAndToken(t *testing.T) {
	script(t, func(w *world) {
		holder, first, second := w.hold(0), w.queue(0), w.queue(2)
		for range 2 {
			w.move(first)
			w.move(holder)
		}
		w.passAlong(holder, first, second)
	})
}

// handOffUnseen hands a lock on inside host 0, in a way that ZooKeeper never hears of.
func (w *world) handOffUnseen(from, to *request) {
	for _, c := range w.hosts[0].broker.connections() {
		c.lossy = true
	}
	w.hosts[0].cutOff(timeout / 2)
	w.passAlong(from)
	w.awaitGrant(to, promptly)
}

func TestHolderResumesBehindItsPredecessorsLeftover(t *testing.T) {
	for name, kinds := range map[string][2]kind{
		"exclusive": {exclusive, exclusive}, "shared": {exclusive, shared}, "after a turn": {unfair, exclusive},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, func(w *world) {
				first, second, third := w.hold(0, kinds[0]), w.queue(0, kinds[1]), w.queue(2)
				w.handOffUnseen(first, second)
				w.hosts[0].broker.kill(0, promptly)
				w.keepsHolding(second, promptly)
				w.passAlong(second, third)
			})
		})
	}
}

func TestPastUnfairHolderCannotFreeThePresentOne(t *testing.T) {
	script(t, func(w *world) {
		blocker, past, present := w.hold(2), w.queue(0, unfair), w.queue(0, unfair)
		w.passAlong(blocker)
		w.awaitGrant(past, promptly)
		w.onResponse = func(s *stream, m *pb.AcquireResponse) {
			if s.request == past && m.GetReleased() != nil {
				s.reset(0, 0)
			}
		}
		w.passAlong(past)
		w.awaitGrant(present, promptly)
		w.expect(present.tokens[0] == past.tokens[0]+1, "the turn was passed on")
		w.keepsHolding(present, ttl)
		w.expect(past.done && past.stream.number > 1, "the release was repeated")
		w.move(present)
		w.keepsHolding(present, 2*ttl)
	})
}

func TestStaleDeleteSparesAnotherBrokersGate(t *testing.T) {
	script(t, func(w *world) {
		gate := w.dirOf("a") + "/unfair"
		first := w.hold(0, unfair)
		w.hosts[0].broker.pause(3 * time.Second)
		w.move(first)
		w.passAlong(first)
		second := w.hold(2, unfair)
		w.keepsHolding(second, 2*ttl)
		_, err := w.zk.tree.Get(gate)
		w.expect(err == nil, "the gate is still there")
	})
}

func (w *world) check(host int, r *request) (current bool, err *lockengine.Error) {
	answered := false
	w.model.check(w.hosts[host].broker, r, func(c bool, e *lockengine.Error) { current, err, answered = c, e, true })
	w.await("a check's answer", ttl, func() bool { return answered })
	return current, err
}

func TestCheckDoesNotTrustALaggingZooKeeper(t *testing.T) {
	script(t, func(w *world) {
		first, second := w.hold(0, longTTL), w.queue(0, longTTL)
		w.handOffUnseen(first, second)
		_, err := w.check(2, first)
		w.expect(err != nil && err.Reason == lockengine.HolderUnreachable, "the check is unavailable")
		w.keepsHolding(second, timeout/2)
		stale, err := w.check(2, first)
		w.expect(err == nil && !stale, "the first token is stale")
		current, _ := w.check(2, second)
		w.expect(current, "the second token is current")
	})
}

func TestCheckKnowsAHolderThatHasYetToResume(t *testing.T) {
	script(t, func(w *world) {
		holder := w.hold(0)
		w.onCommit = once("-1-", func(b *broker) {
			b.host.cutOff(ttl * 82 / 100) // long enough for the broker to give the resume up
			w.cutFromClient(holder, ttl*9/10, 0, 1, 2)
		})
		holder.stream.reset(0, 0)
		w.keepsHolding(holder, ttl*86/100)
		current, err := w.check(2, holder)
		w.expect(current && err == nil, "the token is current while its promise runs")
		w.keepsHolding(holder, ttl)
	})
}

func TestRevokeThatABrokerMissesBreaksNoPromise(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0), w.queue(2)
		w.hosts[0].cutOff(timeout * 3 / 10)
		w.model.revoke(w.hosts[1].broker, "a", 0)
		w.keepsHolding(holder, timeout/4)
		w.RunFor(timeout / 2)
		w.model.revoke(w.hosts[1].broker, "a", holder.tokens[0])
		w.awaitGrant(waiter, promptly)
		w.expect(holder.reason == pb.Reason_REASON_REVOKED || holder.letGo, "the holder was told")
	})
}

func TestRevokedLeaseCannotResume(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0), w.queue(2)
		w.onResponse = func(s *stream, m *pb.AcquireResponse) {
			if m.GetLost() != nil && s.number == 1 {
				s.reset(0, 0)
			}
		}
		w.model.revoke(w.hosts[2].broker, "a", 0)
		w.awaitEnd(holder, promptly)
		w.expect(holder.reason == pb.Reason_REASON_REVOKED && holder.stream.number == 2, "the resume was refused")
		w.awaitGrant(waiter, ttl+promptly)
	})
}

func TestOldBrokerDoesNotHandOffALeaseThatMoved(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0, shortTTL), w.queue(0)
		w.hosts[0].cutOff(timeout / 4) // it cannot hear of the resume
		w.move(holder)
		w.keepsHolding(holder, 2*ttl)
		w.passAlong(holder, waiter)
	})
}

func TestDrainBreaksNoPromise(t *testing.T) {
	script(t, func(w *world) {
		holder, waiter := w.hold(0), w.queue(1)
		w.pause(holder.name, holder.client.loop, ttl/2)
		w.hosts[0].broker.drain(promptly)
		w.keepsHolding(holder, 2*ttl)
		w.passAlong(holder, waiter)
	})
}

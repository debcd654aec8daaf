//go:build scenarios

package scenarios

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	"github.com/lockbroker/lockbroker/test/harness"
)

// shortTTL is for leases that are meant to run out. It leaves a loaded machine time to keep them first.
const shortTTL = 4 * time.Second

func TestRevoke(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c, operator := s.connect(s.broker(0)), s.connect(s.broker(1))
		holder := c.hold(request{})
		waiter := operator.queue(1, request{})
		missed := operator.start("revoke", request{Token: holder.token() + 1<<20}).ok().Tokens
		s.require(len(missed) == 0, "another token revokes nobody", missed)
		holder.stillHolds()

		revoked := operator.start("revoke", request{}).ok().Tokens
		s.require(slices.Equal(revoked, []message.Token{holder.token()}), "revoke names the holder", revoked)
		loss := holder.isLost()
		s.require(loss.Reason == "REASON_REVOKED", "the holder learns why", loss)
		waiter.stillWaits() // The SDK must not acknowledge for a caller that may still be working.
		holder.start("downgrade").fails("lost")
		holder.start("release").fails("lost")
		holder.start("release").fails("lost")
		s.require(waiter.token() > holder.token(), "tokens rise")
	})
}

func TestScopedFormReportsALoss(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		guard := c.start("guard", request{})
		guard.event("entered", nil)
		c.start("revoke", request{}).ok()
		guard.fails("lost")
		c.hold(request{})
	})
}

func TestDeletedZnodeIsALoss(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		holder := c.hold(request{})
		s.deleteHolder()
		loss := holder.isLost()
		s.require(loss.Reason == "REASON_ZNODE_DELETED", "the holder learns why", loss)
		c.try(request{}).ok()
	})
}

func TestLossComesBeforeTheNextGrant(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		cutOff, other := s.connect(link.Addr()), s.connect(s.broker(1))
		holder := cutOff.hold(request{TTLMS: ms(shortTTL)})
		waiter := other.queue(1, request{})
		link.Cut()

		waiter.ok()
		s.require(!holder.held(), "the holder knows before the next grant")
		holder.isLost()

		link.Reset()
		link.Heal()
		waiter.release()
		cutOff.try(request{}).ok() // The lost lease did not take the lock again.
		holder.start("release").fails("lost")
	})
}

func TestBrokerCutOffFromZooKeeper(t *testing.T) {
	t.Parallel()
	// One broker's fate is every SDK's, so they play together.
	link := harness.StartProxy(t, harness.SharedZooKeeper(t).Addr())
	broker := harness.StartServe(t, link.Addr(), root, "--session-timeout", "6s")
	var holders, waiters []*lease
	for _, s := range scenes(t) {
		holders = append(holders, s.connect(broker.Addr()).hold(request{TTLMS: ms(3 * time.Second)}))
		waiters = append(waiters, s.connect(s.broker(0)).queue(1, request{}))
	}
	link.Cut()
	for i, holder := range holders {
		waiters[i].ok()
		holder.s.require(!holder.held(), "the holder knows before the next grant")
		holder.isLost()
	}
}

func TestPausedHolderWakesToNotHeld(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		sleeper := s.ownAdapter()
		holder := s.open(sleeper, request{Address: s.broker(0)}).hold(request{TTLMS: ms(shortTTL)})
		waiter := s.connect(s.broker(1)).queue(1, request{})
		sleeper.signal(syscall.SIGSTOP)
		s.require(waiter.token() > holder.token(), "the sleeper's token is fenced off")

		firstCheck := holder.start("held") // It lies in the pipe, and races with the timers.
		sleeper.signal(syscall.SIGCONT)
		s.require(!firstCheck.ok().Held, "the first check says not held")
		holder.isLost()
		holder.start("release").fails("lost")
		waiter.stillHolds()
	})
}

// block reports whether the lock is still held after its holder has been blocked.
func (l *lease) block(d time.Duration) bool {
	l.s.Helper()
	return l.s.start(l.adapter, request{Op: "block", Lease: l.id, MS: *ms(d)}).ok().Held
}

func TestBlockedEventLoopKeepsItsLock(t *testing.T) {
	t.Parallel()
	playAll(t, sdksWith("blocks-loop"), func(s *scene) {
		holder := s.open(s.ownAdapter(), request{Address: s.broker(0)}).hold(request{TTLMS: ms(shortTTL)})
		rival := s.connect(s.broker(1)).queue(1, request{})
		s.require(holder.block(2*shortTTL), "the lock is kept")
		rival.stillWaits()
		holder.release()
		rival.ok()
	})
}

func TestBlockedRuntimeWakesToNotHeld(t *testing.T) {
	t.Parallel()
	playAll(t, sdksWith("blocks-all"), func(s *scene) {
		c := s.open(s.ownAdapter(), request{Address: s.broker(0)})
		holder := c.hold(request{TTLMS: ms(shortTTL)})
		s.require(holder.block(10*time.Millisecond), "a short block loses nothing")
		s.require(!holder.block(shortTTL+100*time.Millisecond), "the first check says not held")
		holder.isLost()
		c.hold(request{})
	})
}

//go:build scenarios

package scenarios

import (
	"syscall"
	"testing"
	"time"
)

// exitTTL is how long a lock outlives a process that exits in an orderly way.
const exitTTL = 2 * time.Second

func TestCloseEndsEverything(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c, other := s.connect(s.broker(0)), s.connect(s.broker(1))
		holder := c.hold(request{TTLMS: ms(time.Hour), Owner: "holder"})
		waiter := c.queue(1, request{TTLMS: ms(time.Hour)})
		watch := c.start("watch", request{})
		watch.event("state", nil)

		c.start("close", request{}).ok()
		holder.isLost()
		waiter.fails("closed")
		watch.fails("closed")
		c.ask(request{}).fails("closed")
		c.start("inspect", request{}).fails("closed")
		c.start("close", request{}).ok()

		other.sees([]string{"holder"}, nil) // Its owner may still be working.
		holder.start("downgrade").fails("lost")
		holder.start("release").fails("lost")
		other.try(request{}).ok()
	})
}

func TestCloseLetsABlockEndFirst(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		guard := c.start("guard", request{TTLMS: ms(time.Hour), MS: *ms(exitTTL + time.Second)})
		guard.event("entered", nil)
		next := s.connect(s.broker(1)).queue(1, request{})
		c.start("close", request{})
		next.ok()
		s.require(guard.saw("leaving"), "the block has ended before the next grant")
		guard.fails("lost")
	})
}

func TestLockOfAClosedClientRunsOut(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		c.hold(request{TTLMS: ms(shortTTL)})
		c.start("close", request{}).ok()
		s.connect(s.broker(1)).hold(request{})
	})
}

func TestExitShortensThePromise(t *testing.T) {
	t.Parallel()
	play := func(exit func(*scene, *adapter)) func(*scene) {
		return func(s *scene) {
			b, a := s.scripted(), s.ownAdapter()
			c := s.open(a, request{Address: b.addr})
			_, holder := c.holdAt(b)
			l := c.ask(longLease)
			waiter := b.accept()
			waiter.queue()
			l.reaches(1)

			exit(s, a)
			ttl := receive(s, "shorten_ttl", holder.shortened)
			s.require(ttl > 0 && ttl <= exitTTL, "the promise becomes short", ttl)
			holder.renew(false)
			waiter.awaitRelease()
			waiter.confirmRelease()
			receive(s, "the adapter to exit", a.exited)
			s.require(len(holder.later) == 0, "a held lock is not released")
		}
	}
	t.Run("exit", func(t *testing.T) {
		forEachSDK(t, play(func(_ *scene, a *adapter) { a.send(request{Op: "exit"}) }))
	})
	t.Run("SIGTERM", func(t *testing.T) {
		t.Parallel()
		playAll(t, sdksWith("sigterm"), play(func(_ *scene, a *adapter) { a.signal(syscall.SIGTERM) }))
	})
}

func TestExitPassesTheLockOnSoonAfterDeath(t *testing.T) {
	t.Parallel()
	// This broker's promises last for far longer than the test allows.
	broker := newScene(t, nil).ownBroker("--session-timeout", "40s")
	playAll(t, sdks, func(s *scene) {
		a := s.ownAdapter()
		s.open(a, request{Address: broker.Addr()}).hold(request{TTLMS: ms(time.Hour)})
		next := s.connect(broker.Addr()).queue(1, request{})
		exit := s.start(a, request{Op: "exit", MS: *ms(exitTTL + time.Second)})
		next.ok()
		s.require(exit.saw("leaving"), "the work has ended before the next grant")
		receive(s, "the adapter to exit", a.exited)
		s.require(time.Since(a.exitedAt) < 4*exitTTL, "the lock passes on soon", time.Since(a.exitedAt))
	})
}

//go:build scenarios

package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFairOrder(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		near, far := s.connect(s.broker(0)), s.connect(s.broker(1))
		a := near.hold(request{})
		b := far.queue(1, request{})
		c := near.queue(2, request{})
		a.stillHolds()
		b.stillWaits()

		a.release()
		s.require(b.token() > a.token(), "tokens rise")
		c.reaches(1)
		c.stillWaits()
		b.release()
		s.require(c.token() > b.token(), "tokens rise")
	})
}

func TestReleaseIsFinalAndRepeatable(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		first := c.hold(request{})
		first.release()
		s.require(!first.held(), "a released lock is not held")

		second := s.connect(s.broker(1)).try(request{})
		second.ok()
		first.release()
		second.stillHolds()
		c.try(request{}).fails("busy")
		first.start("downgrade").fails("released")
		s.require(!first.saw("lost"), "a release is no loss")
	})
}

func TestUnfair(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		holder := c.hold(request{Unfair: true, Owner: "a"})
		s.require(c.sees([]string{"a"}, nil).Holders[0].Unfair, "the holder shows as unfair")
		c.try(request{}).fails("busy")
		waiter := s.connect(s.broker(1)).queue(0, request{Unfair: true})
		holder.release()
		s.require(waiter.token() > holder.token(), "tokens rise")
	})
}

func TestWaitLimitsTheWaitAndNotTheHold(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		const wait = time.Second
		c := s.connect(s.broker(0))
		holder := c.hold(request{WaitMS: ms(wait), Owner: "holder"})
		start := time.Now()
		c.ask(request{WaitMS: ms(wait)}).fails("busy")
		s.require(time.Since(start) >= wait, "the whole wait was used", time.Since(start))
		holder.stillHolds()
		c.sees([]string{"holder"}, nil)
	})
}

func TestWaiterOutlastsItsTTL(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		const ttl = 3 * time.Second
		c := s.connect(s.broker(0))
		holder := c.hold(request{})
		patient := c.queue(1, request{TTLMS: ms(ttl)})
		later := c.queue(2, request{})
		time.Sleep(2 * ttl)
		holder.release()
		patient.ok()
		patient.stillHolds()
		later.stillWaits()
	})
}

func TestSharedAndDowngrade(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		near, far := s.connect(s.broker(0)), s.connect(s.broker(1))
		writer := near.hold(request{Owner: "writer"})
		reader := far.queue(1, request{Shared: true, Owner: "reader"})
		next := near.queue(2, request{Owner: "next"})

		writer.start("downgrade").ok()
		writer.start("downgrade").ok()
		reader.ok()
		lock := far.sees([]string{"writer", "reader"}, []string{"next"})
		s.require(lock.Holders[0].Shared && lock.Holders[0].Token == writer.token(), "a downgrade keeps the token", lock)
		reader.start("downgrade").fails("invalid")

		writer.release()
		next.stillWaits()
		reader.release()
		next.ok()
	})
}

func TestSemaphore(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		first := c.hold(request{Permits: new(2), Owner: "a"})
		c.hold(request{Permits: new(2), Owner: "b"})
		lock := c.sees([]string{"a", "b"}, nil)
		s.require(lock.Kind == "semaphore" && lock.Permits == 2, "it shows as a semaphore of two", lock)
		c.try(request{Permits: new(2)}).fails("busy")
		c.try(request{Permits: new(3)}).fails("mismatch")
		c.try(request{}).fails("mismatch")

		third := c.queue(1, request{Permits: new(2)})
		first.release()
		third.ok()
	})
}

func TestSeveralNames(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		names := []string{s.name + "z", s.name + "a"}
		blocker := c.hold(request{Name: &names[1]})
		c.try(request{Names: names}).fails("busy")
		blocker.release()

		all := c.hold(request{Names: names})
		tokens := all.ok().Tokens
		s.require(len(tokens) == len(names), "each name has a token", tokens)
		for i := range names {
			s.require(c.start("check", request{Name: &names[i], Token: tokens[i]}).ok().Current, "the token is its name's", i)
		}
		all.release()
		c.try(request{Names: names}).ok()
	})
}

func TestElection(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		follower := s.connect(s.broker(1)).start("follow", request{})
		leads := func(value string) func(response) bool {
			return func(r response) bool { return r.Leader != nil && r.Leader.Value == value }
		}
		s.require(follower.event("leader", nil).Leader == nil, "there is no leader at first")

		first := c.hold(request{Campaign: new("10.0.0.1")})
		s.require(follower.event("leader", leads("10.0.0.1")).Leader.Token == first.token(), "followers see the token")
		second := c.queue(1, request{Campaign: new("")})
		first.release()
		follower.event("leader", leads(""))
		second.release()
		follower.event("leader", func(r response) bool { return r.Leader == nil })
		follower.cancel()
		follower.fails("cancelled")
	})
}

func TestTextIsCarriedUnchanged(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		s.name += " ../\x00\n\"é🔒"
		s.name += strings.Repeat("x", 512-len(s.name))
		owner := "Zoë 🔑\t<b>"
		c := s.connect(s.broker(0))
		c.hold(request{Owner: owner})
		s.require(c.sees([]string{owner}, nil).Name == s.name, "the name comes back as it went")
	})
}

func TestCancelLeavesTheQueue(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		holder := c.hold(request{})
		// Only a release frees the place of a waiter with this ttl in time.
		quitter := c.queue(1, request{TTLMS: ms(time.Hour)})
		next := c.queue(2, request{})
		quitter.cancel()
		quitter.fails("cancelled")
		holder.release()
		next.ok()
	})
}

func TestCancelRacesWithTheGrant(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		c.hold(request{}).release()
		for i := range 30 {
			l := c.ask(request{TTLMS: ms(time.Hour)})
			time.Sleep(time.Duration(i*i) * 10 * time.Microsecond)
			l.cancel()
			if l.reply().Error == nil {
				l.release()
			} else {
				l.fails("cancelled")
			}
		}
		c.hold(request{})
	})
}

func TestDefaultsComeFromTheEnvironment(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a := s.ownAdapter("LOCKBROKER_ADDR= "+s.broker(0)+" , "+s.broker(1)+",\r\n", "LOCKBROKER_TLS=False")
		c := s.open(a, request{})
		c.hold(request{})
		holders := c.try(request{}).fails("busy").Holders
		s.require(len(holders) == 1 && slices.Contains(strings.Split(holders[0].Owner, "/"), asJSON(a.process.Pid)),
			"the default owner has the pid", holders)

		s.check(a.stdin.Close())
		receive(s, "the adapter to exit", a.exited)
	})
}

//go:build scenarios

package scenarios

import (
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestStandbyOutlastsAZooKeeperOutage(t *testing.T) {
	t.Parallel()
	link := harness.StartProxy(t, harness.SharedZooKeeper(t).Addr())
	broker := harness.StartServe(t, link.Addr(), root, "--session-timeout", "6s")
	var holders, standbys []*lease
	for _, s := range scenes(t) {
		holders = append(holders, s.connect(s.broker(0)).hold(request{}))
		standbys = append(standbys, s.connect(broker.Addr()).queue(1, request{TTLMS: ms(shortTTL)}))
	}
	link.Cut()
	harness.Eventually(t, "the broker to miss ZooKeeper", func() bool { return !harness.Serving(broker.Addr()) })
	time.Sleep(2 * shortTTL)
	link.Reset()
	link.Heal()
	for i, standby := range standbys {
		standby.stillWaits()
		holders[i].release()
		standby.ok()
	}
}

func TestWaitCoversAnOutageAtTheStart(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		link.Refuse()
		c, start := s.connect(link.Addr()), time.Now()
		patient := c.ask(request{WaitMS: ms(time.Hour), TTLMS: ms(shortTTL)})
		c.ask(request{WaitMS: ms(shortTTL + time.Second)}).fails("unavailable")
		s.require(time.Since(start) > shortTTL, "the whole wait was used", time.Since(start))
		link.Heal()
		patient.ok()
	})
}

func TestClientThatHasReachedABrokerWaitsForIt(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		c := s.connect(link.Addr())
		c.start("inspect", request{}).ok()
		link.Refuse()
		link.Reset()
		patient, quitter := c.ask(request{}), c.ask(request{})
		c.try(request{}).fails("unavailable")
		time.Sleep(time.Second)
		quitter.cancel()
		quitter.fails("cancelled")
		link.Heal()
		patient.ok()
	})
}

func TestReleaseGetsPastAPausedBroker(t *testing.T) {
	t.Parallel()
	// With this session, nothing but a repeated release can free the locks in time.
	paused := newScene(t, nil).ownBroker("--session-timeout", "40s")
	var holders []*lease
	for _, unfair := range []bool{false, true} {
		for _, s := range scenes(t) {
			holders = append(holders, s.connectInOrder(paused.Addr(), s.broker(0)).hold(request{Unfair: unfair}))
		}
	}
	time.Sleep(time.Second) // An unfair lock that was held for only a moment may have been passed on.
	paused.Pause()
	var releases []*call
	for _, holder := range holders {
		releases = append(releases, holder.start("release"))
	}
	for _, release := range releases {
		release.ok()
		release.s.connect(release.s.broker(1)).try(request{}).ok()
	}
}

const retryDelay = time.Second

func TestRequestHonoursARetryDelay(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		c := s.connect(b.addr)
		l := c.ask(request{WaitMS: ms(time.Hour), TTLMS: ms(time.Hour)})
		st := b.accept()
		refused := time.Now()
		st.overload(retryDelay)
		st = b.accept()
		s.require(time.Since(refused) >= retryDelay, "it waits for the delay", time.Since(refused))
		s.require(st.first.GetResume() == nil, "there is nothing to resume", st.first)
		st.grant(bigToken, time.Hour)
		l.ok()

		for _, wait := range []time.Duration{0, time.Minute} {
			l = c.ask(request{WaitMS: ms(wait), TTLMS: ms(time.Hour)})
			b.accept().overload(time.Hour)
			s.require(l.fails("limit").Reason == pb.Reason_REASON_LIMIT_EXCEEDED.String(), "the error has the reason")
		}
	})
}

func TestQueryHonoursARetryDelay(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		c := s.connect(b.addr)
		for _, op := range []string{"inspect", "watch"} {
			asked := c.start(op, request{})
			q := b.acceptQuery()
			refused := time.Now()
			q.answer <- overloaded(retryDelay)
			b.acceptQuery().answer <- nil
			s.require(time.Since(refused) >= retryDelay, op+" waits for the delay", time.Since(refused))
			if op == "watch" {
				asked.event("state", nil)
				asked.cancel()
			} else {
				asked.ok()
			}

			asked = c.start(op, request{})
			b.acceptQuery().answer <- overloaded(time.Hour)
			asked.fails("limit")
		}
	})
}

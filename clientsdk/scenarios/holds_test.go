//go:build scenarios

package scenarios

import (
	"strings"
	"syscall"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// shortSession makes a broker whose sessions could keep no promise of pastTheSession.
var shortSession = []string{"--session-timeout", "6s"}

const pastTheSession = 8 * time.Second

// underFaults plays a scenario with every SDK, three times: with two steady brokers,
// with the one that grants killed, and with both restarted. The scenario returns its part after the fault.
func underFaults(t *testing.T, play func(s *scene, brokers []string) (after func())) {
	t.Parallel()
	for name, fault := range map[string]func(t *testing.T, brokers []*harness.Broker){
		"steady": func(*testing.T, []*harness.Broker) {},
		"killed": func(_ *testing.T, brokers []*harness.Broker) { brokers[0].Kill() },
		"restarted": func(t *testing.T, brokers []*harness.Broker) {
			brokers[1].Kill()
			for _, b := range brokers {
				harness.Must(t, b.Restart())
			}
			for _, b := range brokers {
				harness.Must(t, b.AwaitServing())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			brokers := []*harness.Broker{newScene(t, nil).ownBroker(shortSession...), newScene(t, nil).ownBroker(shortSession...)}
			addresses := []string{brokers[0].Addr(), brokers[1].Addr()}
			var afters []func()
			for _, s := range scenesOf(t, sdks) {
				s.prefer(addresses...)
				afters = append(afters, play(s, addresses))
			}
			fault(t, brokers)
			for _, after := range afters {
				after()
			}
		})
	}
}

func TestJobWithAMinimumHoldRunsOnce(t *testing.T) {
	underFaults(t, func(s *scene, brokers []string) func() {
		job := request{MinHoldMS: ms(time.Hour), Owner: "first"}
		c := s.connect(brokers...)
		first := c.try(job)
		first.ok()
		first.release()
		return func() {
			for range 2 {
				s.connect(brokers...).try(job).fails("busy")
			}
			holder := c.sees([]string{"first"}, nil).Holders[0]
			s.require(holder.Released && holder.ExpiresInMS > *ms(time.Hour / 2), "it shows as released, with its time left", holder)
			c.start("revoke", request{}).ok()
			c.hold(request{})
		}
	})
}

func TestMinimumHoldEnds(t *testing.T) {
	underFaults(t, func(s *scene, brokers []string) func() {
		c, start := s.connect(brokers...), time.Now()
		c.hold(request{MinHoldMS: ms(shortTTL)}).release()
		next := c.ask(request{})
		return func() {
			next.ok()
			s.require(time.Since(start) >= shortTTL, "the lock stays taken for the minimum", time.Since(start))
		}
	})
}

func TestMinimumHoldOutlastsItsProcess(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		a, start := s.ownAdapter(), time.Now()
		s.open(a, request{Address: s.broker(0)}).hold(request{TTLMS: ms(shortTTL), MinHoldMS: ms(2 * shortTTL)})
		a.kill()
		s.connect(s.broker(1)).hold(request{})
		s.require(time.Since(start) >= 2*shortTTL, "the lock stays taken for the minimum", time.Since(start))
	})
}

func TestMaximumHoldEndsAHolderThatHangs(t *testing.T) {
	const maxHold = 15 * time.Second
	underFaults(t, func(s *scene, brokers []string) func() {
		c, start := s.connect(brokers...), time.Now()
		holder := c.hold(request{TTLMS: ms(time.Hour), MaxHoldMS: ms(maxHold)})
		next := c.ask(request{})
		return func() {
			next.ok()
			s.require(!holder.held(), "the holder knows before the next grant")
			s.require(time.Since(start) > maxHold-time.Second, "it held until then", time.Since(start))
			loss := holder.isLost()
			s.require(strings.Contains(loss.Message, "maximum hold"), "the loss says why", loss)
		}
	})
}

func TestLongTTLOutlastsAStoppedHolder(t *testing.T) {
	underFaults(t, func(s *scene, brokers []string) func() {
		a := s.ownAdapter()
		holder := s.open(a, request{Address: strings.Join(brokers, ",")}).hold(request{TTLMS: ms(2 * time.Minute)})
		rival := s.connect(brokers...).queue(1, request{})
		a.signal(syscall.SIGSTOP)
		wake := time.After(pastTheSession)
		return func() {
			<-wake
			rival.stillWaits()
			a.signal(syscall.SIGCONT)
			holder.stillHolds()
			holder.release()
			rival.ok()
		}
	})
}

func TestLongTTLOutlastsABlockedRuntime(t *testing.T) {
	t.Parallel()
	playAll(t, sdksWith("blocks-all"), func(s *scene) {
		holder := s.open(s.ownAdapter(), request{Address: s.ownBroker(shortSession...).Addr()}).hold(request{TTLMS: ms(2 * time.Minute)})
		s.require(holder.block(pastTheSession), "the lock is kept")
		holder.release()
	})
}

func TestLongTTLRidesOutATotalOutage(t *testing.T) {
	t.Parallel()
	link := harness.StartProxy(t, harness.SharedZooKeeper(t).Addr())
	broker := harness.StartServe(t, link.Addr(), root, shortSession...)
	var holders []*lease
	for _, s := range scenesOf(t, sdks) {
		holders = append(holders, s.connect(broker.Addr()).hold(longLease))
	}
	link.Cut()
	time.Sleep(pastTheSession)
	broker.Kill()
	time.Sleep(time.Second)
	link.Reset()
	link.Heal()
	harness.Must(t, broker.Restart())
	for _, holder := range holders {
		other := holder.s.connect(holder.s.broker(0))
		holder.stillHolds()
		other.try(request{}).fails("busy")
		holder.release()
		other.try(request{}).ok()
	}
}

func TestRevokedLongLeaseIsPassedOnWithoutItsBroker(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		holder, operator := s.connectInOrder(link.Addr(), s.broker(1)).hold(longLease), s.connect(s.broker(1))
		operator.start("revoke", request{}).ok()
		holder.isLost()
		link.Refuse()
		link.Reset()
		operator.try(request{}).fails("busy")
		holder.start("release").fails("lost")
		operator.try(request{}).ok()
	})
}

func TestBadHolds(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		c.ask(request{MinHoldMS: ms(time.Minute), MaxHoldMS: ms(time.Second)}).fails("invalid")
		c.ask(request{MinHoldMS: ms(-time.Second)}).fails("invalid")
		c.ask(request{MaxHoldMS: ms(-time.Second)}).fails("invalid")
		c.try(request{}).ok()
	})
}

func TestHoldsThatAnOlderBrokerIgnoresAreRefused(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		c := s.connect(b.addr)
		for _, r := range []request{{MinHoldMS: ms(time.Minute)}, {MaxHoldMS: ms(time.Minute)}} {
			r.TTLMS = ms(time.Hour)
			l := c.ask(r)
			st := b.accept()
			st.grant(bigToken, time.Hour)
			st.awaitRelease()
			st.confirmRelease()
			refusal := l.fails("invalid")
			s.require(strings.Contains(refusal.Message, "old"), "the error says that the broker is too old", refusal)
		}
	})
}

func TestDurableHolderGoesOnPastAnOlderBroker(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		b := s.scripted()
		l := s.connect(b.addr).ask(request{TTLMS: ms(time.Hour), MinHoldMS: ms(time.Minute), MaxHoldMS: ms(2 * time.Hour)})
		st := b.accept()
		st.durable = true
		st.grant(bigToken, time.Hour)
		l.ok()
		st.move()
		b.accept().end(pb.Reason_REASON_INVALID_REQUEST)
		resume := b.accept().first
		s.require(resume.GetMinHold().AsDuration() == time.Minute && resume.GetMaxHold().AsDuration() == 2*time.Hour,
			"a resume repeats the holds", resume)
		l.stillHolds()
	})
}

//go:build scenarios

package scenarios

import (
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// line is a holder and two waiters, of which the last is on a shared broker.
type line struct{ holder, next, last *lease }

func (s *scene) line(addresses ...string) line {
	s.Helper()
	c := s.connectInOrder(addresses...)
	return line{c.hold(request{}), c.queue(1, request{}), s.connect(s.broker(1)).queue(2, request{})}
}

// isIntact checks that the holder kept its lock and token, and the waiters their order.
func (l line) isIntact() {
	s := l.holder.s
	s.Helper()
	witness := s.connect(s.broker(1))
	harness.Eventually(s, "a broker to vouch for the holder", func() bool {
		l.holder.stillHolds()
		return witness.start("check", request{Token: l.holder.token()}).reply().Current
	})
	l.next.stillWaits()
	l.holder.release()
	s.require(l.next.token() > l.holder.token(), "tokens rise")
	l.last.stillWaits()
	l.next.release()
	l.last.ok()
}

func TestResumeAfterTheBrokerFails(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*harness.Broker) error{
		"killed":  func(b *harness.Broker) error { b.Kill(); return nil },
		"drained": func(b *harness.Broker) error { _, err := b.Terminate(); return err },
		"frozen":  func(b *harness.Broker) error { b.Pause(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stage := newScene(t, nil)
			broker := stage.ownBroker()
			var lines []line
			for _, s := range scenes(t) {
				lines = append(lines, s.line(broker.Addr(), s.broker(0)))
			}
			stage.check(fail(broker))
			time.Sleep(defaultTTL + time.Second) // past every promise of the old broker
			for _, l := range lines {
				l.isIntact()
			}
		})
	}
}

const defaultTTL = 10 * time.Second

func TestResumeAfterASidecarRestarts(t *testing.T) {
	t.Parallel()
	stage := newScene(t, nil)
	sidecar := stage.ownBroker("--listen", stage.socket())
	var lines []line
	for _, s := range scenes(t) {
		lines = append(lines, s.line(sidecar.Addr()))
	}
	stage.check(sidecar.Restart())
	time.Sleep(defaultTTL + time.Second)
	for _, l := range lines {
		l.isIntact()
	}
}

func TestResumeKeepsADowngrade(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(0))
		holder := s.connectInOrder(link.Addr(), s.broker(1)).hold(request{})
		link.CutRequests()
		downgrade := holder.start("downgrade")
		reader := s.connect(s.broker(1)).ask(request{Shared: true})
		downgrade.ok()
		reader.ok()
		holder.stillHolds()
	})
}

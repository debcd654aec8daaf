//go:build scenarios

package scenarios

import (
	"bytes"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// isBusyAt answers a request that must come to one broker.
func (l *lease) isBusyAt(b *scripted) *pb.AcquireRequest {
	l.s.Helper()
	st := b.accept()
	st.end(pb.Reason_REASON_BUSY)
	l.fails("busy")
	return st.first
}

func TestNameHasAPreferredBroker(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		all := []*scripted{s.scripted(), s.scripted(), s.scripted()}
		nameOf := func(i int, prefix string) string {
			return harness.RankedName(s.name+prefix, all[i%3].addr, all[(i+1)%3].addr, all[(i+2)%3].addr)
		}
		for _, c := range []*client{s.connect(all[0].addr, all[1].addr, all[2].addr), s.connect(all[2].addr, all[1].addr, all[0].addr)} {
			for i := range 6 {
				c.try(request{Name: new(nameOf(i, "é"+strconv.Itoa(i)))}).isBusyAt(all[i%3])
			}
			// As UTF-16 these two sort the other way round.
			c.try(request{Names: []string{nameOf(0, "🔒"), nameOf(1, "～")}}).isBusyAt(all[1])
		}
	})
}

func TestRankingIsTheFailoverOrder(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		socket := s.socket()
		listener, err := net.Listen("unix", strings.TrimPrefix(socket, "unix://"))
		s.check(err)
		sidecar, a, b, c := s.scriptedOn(listener), s.scripted(), s.scripted(), s.scripted()
		s.prefer(b.addr, c.addr, a.addr)
		l := s.connect(a.addr, b.addr, c.addr, socket).try(longLease)
		for _, next := range []*scripted{sidecar, b, c} {
			next.accept().end(pb.Reason_REASON_NO_ZOOKEEPER)
		}
		l.isBusyAt(a)
	})
}

func TestFailedBrokerGoesLastUntilItWorks(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*client, *harness.Proxy, *scripted){
		"absent at first": func(_ *client, link *harness.Proxy, _ *scripted) { link.Refuse() },
		"killed": func(c *client, link *harness.Proxy, b *scripted) {
			c.try(longLease).isBusyAt(b)
			link.Refuse()
			link.Reset()
		},
		"paused": func(c *client, link *harness.Proxy, b *scripted) {
			c.try(longLease).isBusyAt(b)
			link.Cut()
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSDK(t, func(s *scene) {
				preferred, other := s.scripted(), s.scripted()
				link := harness.StartProxy(s, preferred.addr)
				c := s.connectInOrder(link.Addr(), other.addr)
				fail(c, link, preferred)
				c.try(request{}).isBusyAt(other)
				for range 3 {
					first := c.try(longLease).isBusyAt(other)
					s.require(first.GetResume() == nil, "a new request does not try the failed broker first", first)
					time.Sleep(500 * time.Millisecond)
				}
				holder, held := c.holdAt(other)

				link.Reset()
				link.Heal()
				harness.Eventually(s, "the preferred broker to be used again", func() bool {
					held.renew(false)
					l := c.try(longLease)
					var st *stream
					select {
					case st = <-preferred.streams:
					case st = <-other.streams:
					case <-time.After(patience):
						s.Fatal("timed out waiting for a stream")
					}
					s.require(!bytes.Equal(st.first.GetLeaseId(), held.first.GetLeaseId()), "the held lock stays where it is")
					st.end(pb.Reason_REASON_BUSY)
					l.fails("busy")
					return st.broker == preferred
				})
				release := holder.start("release")
				held.awaitRelease()
				held.confirmRelease()
				release.ok()
			})
		})
	}
}

func TestBrokerWithoutZooKeeperStaysLast(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		preferred, other := s.scripted(), s.scripted()
		preferred.health.Shutdown()
		c := s.connectInOrder(preferred.addr, other.addr)
		l := c.try(longLease)
		preferred.accept().end(pb.Reason_REASON_NO_ZOOKEEPER)
		l.isBusyAt(other)
		for range 6 {
			time.Sleep(500 * time.Millisecond)
			c.try(longLease).isBusyAt(other)
		}
		preferred.wasNotAsked()
	})
}

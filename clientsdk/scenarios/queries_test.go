//go:build scenarios

package scenarios

import (
	"slices"
	"strconv"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestInspectAndCheck(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c, other := s.open(s.adapter(), request{Address: s.broker(0), Owner: "default"}), s.connect(s.broker(1))
		s.require(other.sees(nil, nil).Kind == "", "a free name has no kind")
		holder := c.hold(request{})
		c.queue(1, request{Owner: "waiter"})
		lock := other.sees([]string{"default"}, []string{"waiter"})
		s.require(lock.Kind == "lock" && lock.Holders[0].Token == holder.token(), "it shows the holder's token", lock)

		current := func(token message.Token) bool { return other.start("check", request{Token: token}).ok().Current }
		s.require(current(holder.token()), "the holder's token is current")
		s.require(!current(lock.Waiters[0].Token), "a waiter's token is not current")
		holder.release()
		s.require(!current(holder.token()), "a released token is not current")
	})
}

func TestList(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		c := s.connect(s.broker(0))
		c.hold(request{Name: new(s.name + "other")})
		var want []string
		for i := range 3 {
			want = append(want, s.name+"job/"+strconv.Itoa(i))
		}
		c.hold(request{Names: want})
		harness.Eventually(s, "the names under the prefix", func() bool {
			return slices.Equal(c.list(s.name+"job/"), want)
		})
	})
}

func (c *client) list(prefix string) (names []string) {
	c.s.Helper()
	for _, lock := range c.start("list", request{Prefix: prefix}).ok().Locks {
		names = append(names, lock.Name)
	}
	slices.Sort(names)
	return names
}

func heldBy(holders ...string) func(response) bool {
	return func(r response) bool { return slices.Equal(owners(r.Lock.Holders), holders) }
}

func TestWatchOutlivesItsBroker(t *testing.T) {
	forEachSDK(t, func(s *scene) {
		link := harness.StartProxy(s, s.broker(1))
		c, watch := s.connect(s.broker(0)), s.connect(link.Addr()).start("watch", request{})
		watch.event("state", heldBy())
		holder := c.hold(request{Owner: "a"})
		watch.event("state", heldBy("a"))

		link.Refuse()
		link.Reset()
		holder.release()
		c.hold(request{Owner: "b"})
		link.Heal()
		watch.event("state", heldBy("b"))
		watch.cancel()
		watch.fails("cancelled")
	})
}

package lease_test

import (
	"fmt"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
	"github.com/lockbroker/lockbroker/test/harness"
)

type discard struct{}

func (discard) Send(*pb.AcquireResponse) {}
func (discard) End(*wire.Error)          {}

func TestReviewReachesEveryWaiterWithoutHoldingTheLoop(t *testing.T) {
	const names, waiters = 100, 4000
	l := loop.New(clock.Now, nil)
	var engine *lockengine.Engine
	var m *lease.Manager
	l.Do(func() {
		engine = lockengine.New(l, memstore.New(), lockengine.Config{Layout: layout.Layout{Root: "/locks"}})
		m = lease.NewManager(l, engine, lease.Limits{}, nil)
	})
	harness.Eventually(t, "the engine", func() (healthy bool) {
		l.Do(func() { healthy = engine.Health() == nil })
		return healthy
	})
	census := func() (count [2]int) {
		l.Do(func() { count[0], count[1] = m.Count() })
		return count
	}

	var denial *wire.Error
	var streams []*lease.Stream
	for i := range names + waiters {
		l.Do(func() {
			s := m.Open("", discard{})
			if streams = append(streams, s); i%2 == 0 {
				s.Require(func([]string) *wire.Error { return denial })
			}
			s.Receive(&pb.AcquireRequest{Name: fmt.Sprint(i % names)})
		})
	}
	harness.EventuallyEqual(t, "holders and waiters", [2]int{names, waiters}, census)

	var afterOneTask int
	l.Do(func() {
		denial = wire.Errorf(pb.Reason_REASON_DENIED, "no")
		m.ReviewWaiters()
		_, afterOneTask = m.Count()
		streams[names+1].Closed(false) // in mid-review
	})
	harness.Equal(t, "whether one task left most of the work", afterOneTask > waiters*3/4, true)
	harness.EventuallyEqual(t, "holders and waiters", [2]int{names, waiters/2 - 1}, census)
}

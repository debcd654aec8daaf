package system

import (
	"fmt"
	"slices"
	"testing"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// These read the server's own counters, so they have a server to themselves and run in turn.
func TestCostToZooKeeper(t *testing.T) {
	t.Parallel()
	c := startClusterOn(t, harness.StartZooKeeper(t, harness.ZooKeeperOptions{}), "--session-timeout", "60s")
	for _, policy := range policies {
		t.Run("a release among 1,000 waiters, "+policy.String(), func(t *testing.T) {
			var few cost
			for i := range 10 {
				few.add(c.measureReleases(t, &request{Name: fmt.Sprint("few", i), Policy: policy}, 2, 2))
			}
			many := c.measureReleases(t, &request{Name: "many", Policy: policy}, 1000, 300)
			many = many.withoutPositionUpdates()
			t.Logf("per release: %v with 2 waiters, %v with 1,000", few, many)
			if many.per(many.requests) > 1.5*few.per(few.requests)+1 || many.per(many.events) > few.per(few.events)+1 {
				t.Error("a release costs more in the long queue")
			}
			if many.per(many.bytes) > listingBytes/4 {
				t.Error("releases list the long queue")
			}
			c.awaitNoLitter(t)
		})
	}
	t.Run("1,000 watchers", func(t *testing.T) {
		one, thousand := c.measureWatchers(t, "one", 1), c.measureWatchers(t, "thousand", 1000)
		// A broker's one scan for orphans may fall into a measurement, but not into two.
		if again := c.measureWatchers(t, "again", 1000); again.requests < thousand.requests {
			thousand = again
		}
		t.Logf("per change: %v with 1 watcher, %v with 1,000", one, thousand)
		if thousand.per(thousand.requests) > 1.5*one.per(one.requests)+1 {
			t.Error("more watchers cost more")
		}
	})
}

// listingBytes is about the size of a listing of 1,000 waiters.
const listingBytes = 30_000

type cost struct {
	steps, requests, events, bytes int
	took                           time.Duration
}

// withoutPositionUpdates leaves out what depends on time, and so on the machine: each of two brokers
// may list a long queue every 450 ms to tell its waiters where they stand.
func (c cost) withoutPositionUpdates() cost {
	listings := 2 * int(c.took/(450*time.Millisecond))
	return cost{c.steps, c.requests - listings, c.events - listings, max(c.bytes-listings*listingBytes, 0), c.took}
}

func (c *cost) add(d cost) {
	*c = cost{c.steps + d.steps, c.requests + d.requests, c.events + d.events, c.bytes + d.bytes, c.took + d.took}
}

func (c cost) per(total int) float64 { return float64(total) / float64(c.steps) }

func (c cost) String() string {
	return fmt.Sprintf("%.1f requests, %.1f watch events and %.0f bytes", c.per(c.requests), c.per(c.events), c.per(c.bytes))
}

func (c *cluster) measure(t *testing.T, steps int, work func()) cost {
	t.Helper()
	read := func() cost {
		metrics, err := c.zookeeper.Nodes[0].Metrics()
		must(t, err)
		events := metrics["zk_sum_node_deleted_watch_count"] + metrics["zk_sum_node_changed_watch_count"] + metrics["zk_sum_node_children_watch_count"]
		return cost{0, int(metrics["zk_packets_received"]), int(events), int(metrics["zk_response_bytes"]), 0}
	}
	before, start := read(), time.Now()
	work()
	after := read()
	if after.bytes == before.bytes {
		t.Fatal("the server does not count its response bytes")
	}
	return cost{steps, after.requests - before.requests - 1, after.events - before.events, after.bytes - before.bytes, time.Since(start)}
}

func (c *cluster) measureReleases(t *testing.T, m *request, waiterCount, releases int) cost {
	t.Helper()
	holder, _ := hold(t, c.a, m)
	waiters := make([]*call, waiterCount)
	winners := make(chan *call, waiterCount)
	for i := range waiters {
		w := open(t, c.either(i+1), m) // the brokers alternate, so that no fair release is a local one
		waiters[i] = w
		w.next("a position", func(e *pb.AcquireResponse) bool { return e.GetQueued() != nil })
		go func() {
			for event := range w.events {
				if event.GetGranted() != nil {
					winners <- w
					return
				}
			}
		}()
	}
	spent := c.measure(t, releases, func() {
		for range releases {
			holder.release()
			holder = <-winners
		}
	})
	for _, w := range slices.Backward(waiters) {
		w.cancel()
	}
	return spent
}

func (c *cluster) measureWatchers(t *testing.T, name string, count int) cost {
	t.Helper()
	hold(t, c.a, &request{Name: name})
	watchers := make([]pb.LockService_WatchClient, count)
	awaitWaiters := func(want uint32) {
		for _, w := range watchers {
			for seen := want + 1; seen != want; {
				response, err := w.Recv()
				must(t, err)
				seen = response.GetLock().GetWaiterCount()
			}
		}
	}
	const changes = 5
	return c.measure(t, changes, func() {
		for i := range watchers {
			var err error
			watchers[i], err = c.b.Watch(t.Context(), &pb.WatchRequest{Name: name})
			must(t, err)
		}
		awaitWaiters(0)
		for i := range uint32(changes) {
			queue(t, c.a, &request{Name: name}, i+1)
			awaitWaiters(i + 1)
		}
	})
}

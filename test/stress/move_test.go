package stress

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

func TestLeasesMoveAfterAKill(t *testing.T) {
	atSizes(t, 50_000, func(t *testing.T, n int) { move(t, n, syscall.SIGKILL, 0) })
}

func TestLeasesMoveInADrain(t *testing.T) {
	atSizes(t, 50_000, func(t *testing.T, n int) { move(t, n, syscall.SIGTERM, 0) })
}

func TestLeasesMoveWithAFarZooKeeper(t *testing.T) {
	atSizes(t, 20_000, func(t *testing.T, n int) { move(t, n, syscall.SIGKILL, 30*time.Millisecond) })
}

func move(t *testing.T, n int, signal syscall.Signal, delay time.Duration, options ...lockbroker.Option) {
	s := newSite(t, n)
	var proxy *harness.Proxy
	if delay > 0 {
		proxy = harness.StartProxy(t, s.zookeeper.Nodes[0].Addr())
		s.via = proxy.Addr()
	}
	// The second broker starts late, so that every lease is on the first.
	first, spare := s.serve(harness.FreeAddr()), harness.FreeAddr()
	both := first.Addr() + "," + spare
	s.standBy(both)
	client := s.client(both)
	s.each(n, 256, func(i int) error { return s.keep(client.Acquire(t.Context(), fmt.Sprint("held/", i), options...)) })
	second := s.serve(spare)
	if time.Sleep(settling()); delay > 0 {
		proxy.SetDelay(delay / 2) // each way
	}

	second.profile(5)
	first.Signal(signal)
	start := time.Now()
	harness.Eventually(t, "the leases to move", func() bool {
		time.Sleep(100 * time.Millisecond)
		return int(second.metric("lockbroker_holders"))+int(s.lost.Load()) >= n+bystanderLocks
	})
	t.Logf("moved in %v", since(start))
	harness.Eventually(t, "the first broker to exit", func() bool { return !first.Running() })
	s.judge()
	// The bystander's passing lock comes and goes.
	second.awaitMetric("lockbroker_holders", n+bystanderLocks)
}

// settling lets heartbeats spread out, and holds get their watches.
func settling() time.Duration {
	if *full {
		return ttl / 2
	}
	return 0
}

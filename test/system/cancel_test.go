package system

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store/zkstore"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server"
	"github.com/lockbroker/lockbroker/test/harness"
)

// startInProcess runs a broker in the test's own process, where its goroutines can be counted.
func startInProcess(t *testing.T, zookeeper *harness.ZooKeeper, root string) pb.LockServiceClient {
	t.Helper()
	st, err := zkstore.New(zkstore.Config{Servers: zookeeper.Addrs(), SessionTimeout: time.Minute})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s := server.New(server.Config{Store: st, Engine: lockengine.Config{Layout: layout.Layout{Root: root}}})
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(s.Stop)
	harness.Eventually(t, "the broker to serve", func() bool { return harness.Serving(listener.Addr().String()) })
	client := dial(t, listener.Addr().String())
	inspect(t, client, "anything")
	return client
}

// It is not parallel, as it counts this process's goroutines and the whole server's watches.
func TestCancelledRequestsLeaveNothingBehind(t *testing.T) {
	c := &cluster{zookeeper: harness.SharedZooKeeper(t), root: harness.UniqueRoot(t)}
	c.a, c.b = startInProcess(t, c.zookeeper, c.root), startInProcess(t, c.zookeeper, c.root)
	conn := c.zookeeper.Connect(t)
	idleGoroutines := goleak.IgnoreCurrent()

	const names, workers, each = 20, 50, 200
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	var granted, unanswered atomic.Int64
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(worker)))
			// The moment of cancelling follows the time that a grant takes, to hit both sides of it.
			patience := time.Millisecond
			for range each {
				ctx, cancel := context.WithCancel(t.Context())
				timer := time.AfterFunc(time.Duration(random.Int64N(int64(2*patience))), cancel)
				m := &request{Name: fmt.Sprint(random.IntN(names)), Policy: policies[random.IntN(2)]}
				if awaitGrant(ctx, c.either(random.IntN(2)), m) {
					granted.Add(1)
					patience -= patience / 10
				} else {
					unanswered.Add(1)
					patience += patience / 10
				}
				timer.Stop()
				cancel()
			}
		})
	}
	all.Wait()
	if min(granted.Load(), unanswered.Load()) < workers*each/10 {
		t.Errorf("%d were granted and %d were not, which misses the race", granted.Load(), unanswered.Load())
	}

	// Cancellations travel, so one blocking request per name and broker first waits for them.
	for i := range 2 * names {
		last, _ := hold(t, c.either(i), &request{Name: fmt.Sprint(i / 2), Policy: pb.Policy_POLICY_UNFAIR})
		last.release()
	}
	for i := range names {
		free, _ := hold(t, c.either(i), &request{Name: fmt.Sprint(i), Wait: try})
		free.release()
	}
	harness.EventuallyEqual(t, "lock znodes", 0, func() int { return len(c.lockZnodes(t, conn)) })
	harness.EventuallyEqual(t, "lock watches", 0, func() int { return len(c.lockWatches(t)) })
	harness.EventuallyEqual(t, "extra goroutines", "<nil>", func() string { return fmt.Sprint(goleak.Find(idleGoroutines)) })
}

func awaitGrant(ctx context.Context, client pb.LockServiceClient, m *request) bool {
	stream, err := client.Acquire(ctx)
	if err != nil || stream.Send(m) != nil {
		return false
	}
	for {
		if event, err := stream.Recv(); err != nil || event.GetGranted() != nil {
			return err == nil
		}
	}
}

package stress

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// crowd queues contenders on a name, and returns its holder's token. With churn, they take turns.
func (s *site) crowd(b *broker, name string, contenders int, churn bool) int64 {
	client := s.client(b.Addr())
	lease, err := client.Acquire(s.t.Context(), name)
	must(s.t, err)
	for range contenders - 1 {
		go func() {
			for s.t.Context().Err() == nil {
				if lease, err := client.Acquire(s.t.Context(), name); err == nil {
					time.Sleep(20 * time.Millisecond)
					_ = lease.Release()
				}
			}
		}()
	}
	b.awaitMetric("lockbroker_waiters", contenders-1)
	if churn {
		must(s.t, lease.Release())
	}
	return lease.Token()
}

func TestWatchersOfACrowdedName(t *testing.T) {
	atSizes(t, 5000, func(t *testing.T, n int) {
		contenders := min(n*2, 1000)
		s, b := oneBroker(t, n+contenders)
		s.crowd(b, "one", contenders, true)
		stubs := s.stubs(b.Addr())
		b.profile(8)
		s.each(n, n, func(i int) error {
			stream, err := stubs.Watch(t.Context(), &pb.WatchRequest{Name: "one"})
			for states := 0; err == nil && states < 2 && i%2 == 0; states++ { // the others never read
				err = stream.RecvMsg(&emptypb.Empty{})
			}
			return err
		})
		s.judge()
	})
}

func TestWatchersOfUnusedNames(t *testing.T) {
	atSizes(t, 5000, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		stubs := s.stubs(b.Addr())
		streams := make([]pb.LockService_FollowLeaderClient, n)
		s.each(n, n, func(i int) (err error) {
			if streams[i], err = stubs.FollowLeader(t.Context(), &pb.FollowLeaderRequest{Name: fmt.Sprint("unused/", i)}); err == nil {
				_, err = streams[i].Recv()
			}
			return err
		})
		if *full {
			time.Sleep(settling())
			before := s.zookeeper.Metric(t, "zk_packets_received")
			time.Sleep(2 * time.Second)
			calls := (s.zookeeper.Metric(t, "zk_packets_received") - before) / 2
			if t.Logf("ZooKeeper had %d calls a second, the bystander's too", calls); calls > 100 {
				t.Error("unused names are polled")
			}
		}
		must(t, s.keep(s.client(b.Addr()).Campaign(t.Context(), "unused/1", "me")))
		if next, err := streams[1].Recv(); next.GetLeader().GetValue() != "me" {
			t.Errorf("the follower got %v, %v", next, err)
		}
		s.judge()
	})
}

func TestFloodsOfQueries(t *testing.T) {
	type call func(ctx context.Context, c *lockbroker.Client, token int64) error
	for name, query := range map[string]call{
		"Check": func(ctx context.Context, c *lockbroker.Client, token int64) error {
			current, err := c.Check(ctx, "held", token)
			if err == nil && !current {
				t.Error("a holder's token is not current")
			}
			return err
		},
		"Revoke": func(ctx context.Context, c *lockbroker.Client, token int64) error {
			_, err := c.Revoke(ctx, "crowded", token-1)
			return err
		},
		"Inspect": func(ctx context.Context, c *lockbroker.Client, _ int64) error {
			_, err := c.Inspect(ctx, "crowded")
			return err
		},
		"List": func(ctx context.Context, c *lockbroker.Client, _ int64) (err error) {
			for _, err = range c.List(ctx, "") {
			}
			return err
		},
		"Health": func(ctx context.Context, c *lockbroker.Client, _ int64) error { return c.Health(ctx) },
	} {
		t.Run(name, func(t *testing.T) {
			atSizes(t, 20_000, func(t *testing.T, n int) {
				s, b := oneBroker(t, n)
				elsewhere := s.serve(harness.FreeAddr())
				s.crowd(elsewhere, "crowded", n/4, false)
				lease, err := s.client(elsewhere.Addr()).Acquire(t.Context(), "held")
				must(t, s.keep(lease, err))
				client := s.client(b.Addr())
				s.flood(b, n, 12*time.Second, func(ctx context.Context, _ int) error { return query(ctx, client, lease.Token()) })
				s.judge()
			})
		})
	}
}

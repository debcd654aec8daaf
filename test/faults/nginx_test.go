package faults

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func startLoneBroker(t *testing.T, flags ...string) *harness.Broker {
	return harness.StartServe(t, harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t), flags...)
}

// nginx answers the broker's pings itself, so only the missing heartbeats give the client away.
func TestSilentClientBehindNginxLosesItsLockWithinTTL(t *testing.T) {
	t.Parallel()
	const ttl, slack = 3 * time.Second, 1500 * time.Millisecond
	broker := startLoneBroker(t)
	link := harness.StartProxy(t, harness.StartNginx(t, broker.Addr(), harness.NginxOptions{}).Addr())
	holder := acquire(t, link.Addr(), "a", lockbroker.WithTTL(ttl))
	successor := enqueue(t, broker.Addr(), "a")
	awaitRenewal(t, holder)

	link.Cut()
	cut := time.Now()
	if took := successor.requireLossFirst(t, holder).at.Sub(cut); took > ttl+slack {
		t.Errorf("the lock freed after %v, with a ttl of %v", took, ttl)
	}
}

func TestTimedLeaseOutlivesNginxCuttingStreams(t *testing.T) {
	t.Parallel()
	broker := startLoneBroker(t)
	nginx := harness.StartNginx(t, broker.Addr(), harness.NginxOptions{IdleTimeout: 2 * time.Second})
	// With the default ttl, heartbeats are too far apart to keep this nginx from cutting the stream.
	leases := []*lockbroker.Lease{
		acquire(t, nginx.Addr(), "often idle"),
		acquire(t, nginx.Addr(), "never idle", lockbroker.WithTTL(6*time.Second)),
	}
	var successors []waiter
	for _, lease := range leases {
		successors = append(successors, enqueue(t, broker.Addr(), lease.Name()))
	}

	idle := openRaw(t, nginx.Addr(), &pb.AcquireRequest{Name: "stream-bound"})
	expect(t, idle, grantedEvent)
	if _, err := idle.Recv(); err == nil || status.Code(err) == codes.DeadlineExceeded {
		t.Fatalf("nginx did not cut an idle stream: %v", err)
	}
	must(t, nginx.Reload())

	for i, lease := range leases {
		awaitRenewal(t, lease)
		successors[i].requireWaiting(t)
		must(t, lease.Release())
		requireRising(t, lease.Token(), successors[i].awaitGrant(t).lease.Token())
	}
}

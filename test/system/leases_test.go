package system

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestHalfCloseIsNotARelease(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	holder := open(t, c.a, &request{Name: "job"})
	must(t, holder.stream.CloseSend())
	holder.granted()
	waiter := queue(t, c.b, &request{Name: "job"}, 1)
	stillWaiting(waiter)
	holder.cancel()
	waiter.granted()
}

func TestTimedLeaseOutlivesItsStreamUntilThePromiseRunsOut(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	const ttl = 2 * time.Second
	holder := open(t, c.a, &request{Name: "job", Ttl: durationpb.New(ttl)})
	holder.granted()
	sent := time.Now()
	holder.send(&request{Heartbeat: 1})
	promise := holder.next("a renewal", func(e *pb.AcquireResponse) bool { return e.GetRenewed() != nil }).GetRenewed()
	harness.Equal(t, "the heartbeat answered", promise.GetHeartbeat(), 1)
	validFor := promise.GetValidFor().AsDuration()
	if validFor <= ttl/2 || validFor > ttl {
		t.Fatalf("promised %v of a ttl of %v", validFor, ttl)
	}
	holder.cancel()
	hold(t, c.a, &request{Name: "job"})
	if early := time.Until(sent.Add(validFor)); early > 0 {
		t.Fatalf("granted %v before the promise ran out", early)
	}
}

func TestSilentHolderIsToldOfItsLoss(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	holder, _ := hold(t, c.a, &request{Name: "job", Ttl: durationpb.New(time.Second)})
	holder.lost(pb.Reason_REASON_LEASE_EXPIRED)
	holder.fails(codes.FailedPrecondition, pb.Reason_REASON_LEASE_EXPIRED)
	c.awaitNoLitter(t)
}

func TestTTLAboveTheTimeoutThatZooKeeperGrantedNeedsNoSession(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--session-timeout", "1h") // the server grants a minute
	grant := open(t, c.a, &request{Name: "job", Ttl: durableTTL}).granted()
	if validFor := grant.GetPromise().GetValidFor().AsDuration(); validFor < durableTTL.AsDuration()*9/10 || !grant.GetDurable() {
		t.Fatalf("granted %v", grant)
	}
}

func TestWaiterKeepsItsPlaceForTwentyTimesItsTTL(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	const ttl = time.Second
	holder, _ := hold(t, c.a, &request{Name: "job"})
	queued, leases := make(chan int, 64), make(chan *lockbroker.Lease, 1)
	sdk := newSDK(t, c.brokers[1].Addr())
	go func() {
		lease, err := sdk.Acquire(t.Context(), "job", lockbroker.WithTTL(ttl), lockbroker.OnPosition(func(p int) { queued <- p }))
		if err != nil {
			t.Error(err)
		}
		leases <- lease
	}()
	harness.Equal(t, "the position", <-queued, 1)
	later := queue(t, c.a, &request{Name: "job"}, 2)
	time.Sleep(20 * ttl)

	holder.release()
	stillWaiting(later)
	lease := <-leases
	time.Sleep(2 * ttl)
	harness.Equal(t, "whether the lease is held", lease.Held(), true)
	stillWaiting(later)
	must(t, lease.Release())
	later.granted()
}

func TestResumeNeedsTheLeasesOwnSecrets(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--session-timeout", sessionTimeout.String())
	holderID, waiterID := []byte("the holder's lease id"), []byte("the waiter's lease id")
	lease := func(id []byte, attempt uint32, ticket []byte) *request {
		m := &request{Name: "job", Ttl: longTTL, LeaseId: id}
		if attempt > 0 {
			m.Resume = &pb.Resume{Attempt: attempt, Ticket: ticket, Remaining: durationpb.New(time.Second)}
		}
		return m
	}
	grant := open(t, c.a, lease(holderID, 0, nil)).granted()
	queue(t, c.a, lease(waiterID, 0, nil), 1)
	last := queue(t, c.b, &request{Name: "job"}, 2)

	forged := append([]byte(nil), grant.GetTicket()...)
	forged[20] ^= 1
	open(t, c.b, lease(holderID, 1, forged)).lost(pb.Reason_REASON_LEASE_EXPIRED)

	holder := open(t, c.b, lease(holderID, 3, grant.GetTicket()))
	harness.Equal(t, "the token after a resume", holder.granted().GetFencingToken(), grant.GetFencingToken())
	waiter := queue(t, c.b, lease(waiterID, 1, nil), 1)
	open(t, c.a, lease(holderID, 2, grant.GetTicket())).lost(pb.Reason_REASON_ZNODE_DELETED) // a delayed resume
	stillWaiting(waiter, last)

	holder.release()
	waiter.granted()
	stillWaiting(last)
}

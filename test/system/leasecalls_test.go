package system

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

type leaseRequest = pb.AcquireLeaseRequest

// taken is a lease that needs no stream.
type taken struct {
	*pb.AcquireLeaseResponse
	t *testing.T
	// It is promised until deadline, and was granted by answered.
	deadline, answered time.Time
}

func take(t *testing.T, client pb.LockServiceClient, m *leaseRequest) taken {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	m.Ttl = cmp.Or(m.GetTtl(), durableTTL)
	sent := time.Now()
	grant, err := client.AcquireLease(ctx, m, grpc.WaitForReady(true))
	must(t, err)
	return taken{grant, t, sent.Add(grant.GetWaited().AsDuration() + grant.GetValidFor().AsDuration()), time.Now()}
}

func (l taken) renew(client pb.LockServiceClient) error {
	renewed, err := client.RenewLease(l.t.Context(), &pb.RenewLeaseRequest{Lease: l.GetLease()}, grpc.WaitForReady(true))
	if err == nil {
		harness.Equal(l.t, "the renewal's token", renewed.GetFencingToken(), l.GetFencingToken())
	}
	return err
}

func (l taken) isOver(client pb.LockServiceClient, reason pb.Reason) {
	l.t.Helper()
	expectStatus(l.t, l.renew(client), codes.FailedPrecondition, reason)
}

func (l taken) release(client pb.LockServiceClient, wasHeld bool) {
	l.t.Helper()
	released, err := client.ReleaseLease(l.t.Context(), &pb.ReleaseLeaseRequest{Lease: l.GetLease()})
	must(l.t, err)
	harness.Equal(l.t, "was_held", released.GetWasHeld(), wasHeld)
}

func (l taken) isCurrent(client pb.LockServiceClient, name string, want bool) {
	l.t.Helper()
	answer, err := client.Check(l.t.Context(), &pb.CheckRequest{Name: name, FencingToken: l.GetFencingToken()})
	must(l.t, err)
	harness.Equal(l.t, "current", answer.GetCurrent(), want)
}

// outlasts fails if the next lease was granted before this one's promise was over.
func (l taken) outlasts(next taken) {
	l.t.Helper()
	if early := l.deadline.Sub(next.answered); early > 0 {
		l.t.Errorf("the next grant came %v before the deadline", early)
	}
	rising(l.t, l.GetFencingToken(), next.GetFencingToken())
}

func isBusy(t *testing.T, client pb.LockServiceClient, name string) {
	t.Helper()
	_, err := client.AcquireLease(t.Context(), &leaseRequest{Name: name, Ttl: durableTTL, Wait: try})
	expectStatus(t, err, codes.Aborted, pb.Reason_REASON_BUSY)
}

func TestABadLeaseFreesNothing(t *testing.T) {
	t.Parallel()
	c, elsewhere := startCluster(t), startCluster(t)
	id := rand.Text()
	stale := take(t, c.a, &leaseRequest{Name: "job", LeaseId: id})
	stale.release(c.b, true)
	// The same name and lease id, in a directory that starts anew, is as close as another lease can come.
	c.awaitNoLitter(t)
	held := take(t, c.a, &leaseRequest{Name: "job", LeaseId: id})
	foreign := take(t, elsewhere.a, &leaseRequest{Name: "job", LeaseId: id})
	other := take(t, c.a, &leaseRequest{Name: "other"})

	text, name := held.GetLease(), held.GetLease()[strings.LastIndex(held.GetLease(), "."):]
	bad := []string{
		"", " ", "job", id, fmt.Sprint(held.GetFencingToken()), foreign.GetLease(), `"` + text + `"`, text + text, text + name,
		other.GetLease()[:strings.LastIndex(other.GetLease(), ".")] + name,
	}
	for i := range text {
		damaged := []byte(text)
		if damaged[i] = 'A'; text[i] >= 'A' && text[i] <= 'P' { // a last character's low bits are only padding
			damaged[i] = 'z'
		}
		bad = append(bad, text[:i], string(damaged))
	}
	for i, lease := range bad {
		_, err := c.either(i).ReleaseLease(t.Context(), &pb.ReleaseLeaseRequest{Lease: lease})
		expectStatus(t, err, codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST)
		_, err = c.either(i+1).RenewLease(t.Context(), &pb.RenewLeaseRequest{Lease: lease})
		expectStatus(t, err, codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST)
	}
	for i := range 2 {
		stale.release(c.either(i), false)
		stale.isOver(c.either(i), pb.Reason_REASON_LEASE_EXPIRED)
	}
	for field, m := range map[string]*leaseRequest{
		"ttl":      {Name: "free"},
		"min_hold": {Name: "free", Ttl: durableTTL, MinHold: durationpb.New(time.Hour), MaxHold: durationpb.New(time.Minute)},
		"lease_id": {Name: "free", Ttl: durableTTL, LeaseId: "short"},
	} {
		_, err := c.a.AcquireLease(t.Context(), m)
		if s := expectStatus(t, err, codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST); !strings.Contains(s.Message(), field) {
			t.Errorf("%q does not name %s", s.Message(), field)
		}
	}

	isBusy(t, c.b, "job")
	held.Lease = " " + text + "\r\n"
	held.release(c.b, true)
	other.release(c.b, true)
	c.awaitNoLitter(t)
}

func TestEachLeaseCallCanBeRepeatedOnAnotherBroker(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--share", "legacy/="+harness.UniqueRoot(t))
	for _, m := range []*leaseRequest{
		{Name: "exclusive"}, {Name: "shared", Mode: pb.Mode_MODE_SHARED}, {Name: "semaphore", Permits: 1}, {Name: "legacy/lock"},
		{Name: "election", Campaign: &pb.Campaign{Value: "a"}}, {Names: []string{"one", "two"}}, {Name: strings.Repeat("é", 200)},
	} {
		m.LeaseId, m.FirstAttempt, m.Wait = rand.Text(), true, try
		first := take(t, c.a, m)
		m.FirstAttempt = false
		again := take(t, c.b, m)
		harness.Equal(t, "the repeat's tokens", fmt.Sprint(again.GetFencingToken(), again.GetFencingTokens()), fmt.Sprint(first.GetFencingToken(), first.GetFencingTokens()))
		harness.Equal(t, "the holders", inspect(t, c.a, cmp.Or(m.GetName(), "two")).GetHolderCount(), 1)
		for i := range 2 {
			must(t, errors.Join(first.renew(c.either(i)), again.renew(c.either(i))))
		}
		again.release(c.a, true)
		m.LeaseId = ""
		next := take(t, c.b, m)
		first.release(c.b, false)
		again.release(c.a, false)
		next.release(c.a, true)
	}
	c.awaitNoLitter(t)
}

func TestARepeatTakesOverItsPlaceFromAKilledBroker(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	holder := take(t, c.a, &leaseRequest{Name: "job"})
	m := &leaseRequest{Name: "job", Ttl: durableTTL, LeaseId: rand.Text()}
	go func() { _, _ = c.a.AcquireLease(t.Context(), proto.CloneOf(m)) }()
	harness.Eventually(t, "the waiter", func() bool { return inspect(t, c.b, "job").GetWaiterCount() == 1 })
	behind := queue(t, c.b, &request{Name: "job"}, 2)

	c.brokers[0].Kill()
	holder.isCurrent(c.b, "job", true)
	must(t, holder.renew(c.b))
	holder.release(c.b, true)
	repeat := take(t, c.b, proto.CloneOf(m))
	stillWaiting(behind)
	repeat.release(c.b, true)
	rising(t, holder.GetFencingToken(), repeat.GetFencingToken(), behind.granted().GetFencingToken())
}

func TestLeasesOutlastEveryBrokerAndZooKeeper(t *testing.T) {
	t.Parallel()
	const session = 2 * time.Second
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{TickTime: 200 * time.Millisecond})
	c := startClusterOn(t, zookeeper, "--session-timeout", session.String())
	held := take(t, c.a, &leaseRequest{Name: "held"})
	_, streamToken := hold(t, c.a, &request{Name: "stream", Ttl: durableTTL})
	take(t, c.a, &leaseRequest{Name: "once", MinHold: durableTTL}).release(c.a, true)
	abandoned := take(t, c.b, &leaseRequest{Name: "abandoned", Ttl: durationpb.New(2 * session)})
	conn := zookeeper.Connect(t)

	for _, b := range c.brokers {
		b.Kill()
	}
	must(t, cmp.Or(zookeeper.Nodes[0].Restart(), zookeeper.AwaitServing()))
	harness.Eventually(t, "the old sessions to expire", func() bool {
		left, _, err := conn.Children(c.root + "/sessions")
		return err == nil && len(left) == 0
	})
	for _, b := range c.brokers {
		must(t, cmp.Or(b.Restart(), b.AwaitServing()))
	}
	c.a, c.b = dial(t, c.brokers[0].Addr()), dial(t, c.brokers[1].Addr())

	for _, name := range []string{"held", "stream", "once"} {
		isBusy(t, c.b, name)
	}
	harness.Equal(t, "the stream's token", inspect(t, c.b, "stream").GetHolders()[0].GetFencingToken(), streamToken)
	must(t, held.renew(c.b))
	held.release(c.a, true)
	harness.Eventually(t, "the abandoned lease to go though nobody asks", func() bool {
		return !strings.Contains(fmt.Sprint(c.lockZnodes(t, conn)), "abandoned")
	})
	abandoned.isOver(c.a, pb.Reason_REASON_LEASE_EXPIRED)
}

func TestQueriesOfALeaseWhoseBrokerIsGone(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	held := take(t, c.a, &leaseRequest{Name: "job", Owner: "ci"})
	once := take(t, c.a, &leaseRequest{Name: "once", Ttl: durationpb.New(time.Minute), MinHold: durableTTL})
	once.release(c.a, true)
	c.brokers[0].Kill()

	listing, err := c.b.List(t.Context(), &pb.ListRequest{})
	must(t, err)
	harness.Equal(t, "the names listed", len(listing.GetLocks()), 2)
	for _, lock := range append(listing.GetLocks(), inspect(t, c.b, "job"), inspect(t, c.b, "once")) {
		holder := lock.GetHolders()[0]
		if left := holder.GetExpiresIn().AsDuration(); left < time.Until(held.deadline) || left > durableTTL.AsDuration() {
			t.Errorf("%s has %v left", lock.GetName(), left)
		}
		harness.Equal(t, "released", holder.GetReleased(), lock.GetName() == "once")
	}
	held.isCurrent(c.b, "job", true)
	once.isCurrent(c.b, "once", false)

	for _, name := range []string{"job", "once"} {
		revoked, err := c.b.Revoke(t.Context(), &pb.RevokeRequest{Name: name})
		must(t, err)
		harness.Equal(t, "the number revoked", len(revoked.GetFencingTokens()), 1)
	}
	take(t, c.b, &leaseRequest{Name: "once", Wait: try})
	held.isCurrent(c.b, "job", false)
	held.isOver(c.b, pb.Reason_REASON_REVOKED)
	isBusy(t, c.b, "job") // its promise stands until it lets go
	held.release(c.b, false)
	take(t, c.b, &leaseRequest{Name: "job", Wait: try})
}

func TestALapsedLeaseIsSoonFreeToATry(t *testing.T) {
	t.Parallel()
	const ttl = 2 * time.Second
	// Another broker can date a lease only by its own next write, which for an idle one is a tick or two away.
	for killed, late := range map[bool]time.Duration{false: time.Second, true: 4 * time.Second} {
		t.Run(fmt.Sprint("killed=", killed), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t)
			lapsed := take(t, c.a, &leaseRequest{Name: "job", Ttl: durationpb.New(ttl)})
			if killed {
				c.brokers[0].Kill()
			}
			time.Sleep(time.Until(lapsed.answered.Add(ttl + late)))
			next := take(t, c.b, &leaseRequest{Name: "job", Ttl: durationpb.New(ttl), Wait: try})
			lapsed.isOver(c.b, pb.Reason_REASON_LEASE_EXPIRED)
			lapsed.release(c.b, false)
			next.outlasts(take(t, c.b, &leaseRequest{Name: "job", Ttl: durationpb.New(ttl / 4)}))
			c.awaitNoLitter(t)
		})
	}
}

func TestMinimumAndMaximumHolds(t *testing.T) {
	t.Parallel()
	const span = 2 * time.Second
	c := startCluster(t)
	earliest := time.Now().Add(span)
	once := take(t, c.a, &leaseRequest{Name: "job", MinHold: durationpb.New(span)})
	once.release(c.a, true)
	once.deadline = earliest
	bounded := take(t, c.b, &leaseRequest{Name: "job", MaxHold: durationpb.New(span)})
	once.outlasts(bounded)

	harness.Eventually(t, "renewals to end", func() bool { return bounded.renew(c.a) != nil })
	bounded.isOver(c.a, pb.Reason_REASON_LEASE_EXPIRED)
	last := take(t, c.a, &leaseRequest{Name: "job"})
	bounded.outlasts(last)
	last.release(c.b, true)
	c.awaitNoLitter(t)
}

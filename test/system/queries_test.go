package system

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func listAll(t *testing.T, client pb.LockServiceClient, prefix string, pageSize uint32) (names []string) {
	t.Helper()
	for token := ""; ; {
		page, err := client.List(t.Context(), &pb.ListRequest{Prefix: prefix, PageSize: pageSize, PageToken: token})
		must(t, err)
		if len(page.GetLocks()) > int(pageSize) {
			t.Fatalf("a page of %d has %d names", pageSize, len(page.GetLocks()))
		}
		for _, lock := range page.GetLocks() {
			names = append(names, lock.GetName())
		}
		if token = page.GetNextPageToken(); token == "" {
			slices.Sort(names)
			return names
		}
	}
}

func current(t *testing.T, client pb.LockServiceClient, name string, token int64) bool {
	t.Helper()
	response, err := client.Check(t.Context(), &pb.CheckRequest{Name: name, FencingToken: token})
	must(t, err)
	return response.GetCurrent()
}

func revoke(t *testing.T, client pb.LockServiceClient, name string, token int64) string {
	t.Helper()
	response, err := client.Revoke(t.Context(), &pb.RevokeRequest{Name: name, FencingToken: token})
	must(t, err)
	return fmt.Sprint(response.GetFencingTokens())
}

func TestListPagesByPrefix(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	var want []string
	for i := range 150 {
		name := fmt.Sprintf("%s/%03d", []string{"orders", "orders of a name that is too long to stay readable", "users"}[i%3], i)
		if hold(t, c.either(i), &request{Name: name}); i%3 != 2 {
			want = append(want, name)
		}
	}
	freed, _ := hold(t, c.a, &request{Name: "orders/freed"})
	freed.release()
	slices.Sort(want)
	harness.Equal(t, "the listing", fmt.Sprint(listAll(t, c.a, "orders", 9)), fmt.Sprint(want))
	harness.Equal(t, "names under a long prefix", len(listAll(t, c.b, "orders of a name that is too long to stay readable/00", 500)), 3)

	_, err := c.a.List(t.Context(), &pb.ListRequest{PageToken: "nonsense"})
	expectStatus(t, err, codes.InvalidArgument, pb.Reason_REASON_INVALID_REQUEST)
}

func TestInspectAndWatchShowBothBrokers(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	watch, err := c.b.Watch(t.Context(), &pb.WatchRequest{Name: "job"})
	must(t, err)
	await := func(want string) {
		t.Helper()
		for {
			response, err := watch.Recv()
			must(t, err)
			if owners(response.GetLock()) == want {
				return
			}
		}
	}
	await("|")
	holder, token := hold(t, c.a, &request{Name: "job", Owner: "one"})
	queue(t, c.b, &request{Name: "job", Owner: "two", Mode: pb.Mode_MODE_SHARED}, 1)
	await("one|two")

	state := inspect(t, c.b, "job")
	harness.Equal(t, "the owners", owners(state), "one|two")
	harness.Equal(t, "the token", state.GetHolders()[0].GetFencingToken(), token)
	harness.Equal(t, "the waiter's mode", state.GetWaiters()[0].GetMode(), pb.Mode_MODE_SHARED)
	holder.release()
	await("two|")
}

func owners(state *pb.LockState) (text string) {
	for _, c := range state.GetHolders() {
		text += c.GetOwner()
	}
	text += "|"
	for _, c := range state.GetWaiters() {
		text += c.GetOwner()
	}
	return text
}

func TestCheckFollowsHandOffsThatZooKeeperDoesNotShow(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for _, policy := range policies {
		job := &request{Name: policy.String(), Policy: policy}
		holder, token := hold(t, c.a, job)
		for i := range 10 {
			next := open(t, c.a, job)
			harness.Equal(t, "whether the holder's token is current", current(t, c.either(i), job.GetName(), token), true)
			harness.Equal(t, "whether a future token is current", current(t, c.either(i), job.GetName(), token+1), false)
			holder.release()
			harness.Equal(t, "whether a released token is current", current(t, c.either(i), job.GetName(), token), false)
			holder, token = next, next.granted().GetFencingToken()
		}
		holder.release()
	}
	c.awaitNoLitter(t)
}

func TestCheckAndRevokeDoNotGuessWhenTheHoldersBrokerIsSilent(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--session-timeout", "60s")
	_, token := hold(t, c.a, &request{Name: "job"})
	c.brokers[0].Pause()
	errs := make(chan error)
	go func() {
		_, err := c.b.Revoke(t.Context(), &pb.RevokeRequest{Name: "job"})
		errs <- err
	}()
	_, err := c.b.Check(t.Context(), &pb.CheckRequest{Name: "job", FencingToken: token})
	expectStatus(t, err, codes.Unavailable, pb.Reason_REASON_HOLDER_UNREACHABLE)
	expectStatus(t, <-errs, codes.Unavailable, pb.Reason_REASON_HOLDER_UNREACHABLE)
	harness.Equal(t, "whether an older token is current", current(t, c.b, "job", token-1), false)
	open(t, c.b, &request{Name: "job", Wait: try}).busy()
}

func TestRevokedLockMovesOnlyWhenAcknowledged(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for _, policy := range policies {
		name, id := policy.String(), []byte(policy.String()+" lease id")
		holder := open(t, c.a, &request{Name: name, Policy: policy, Ttl: longTTL, LeaseId: id})
		grant := holder.granted()
		token := grant.GetFencingToken()
		waiter := queue(t, c.b, &request{Name: name}, 1)

		harness.Equal(t, "revoked by a wrong token", revoke(t, c.b, name, token+1), "[]")
		harness.Equal(t, "revoked", revoke(t, c.b, name, 0), fmt.Sprint([]int64{token}))
		holder.lost(pb.Reason_REASON_REVOKED)
		harness.Equal(t, "whether the token is current", current(t, c.b, name, token), false)

		resume := &pb.Resume{Attempt: 1, Ticket: grant.GetTicket(), Remaining: durationpb.New(time.Second)}
		open(t, c.b, &request{Name: name, Policy: policy, Ttl: longTTL, LeaseId: id, Resume: resume}).lost(pb.Reason_REASON_REVOKED)
		stillWaiting(waiter)

		holder.send(&request{Release: true})
		holder.fails(codes.FailedPrecondition, pb.Reason_REASON_REVOKED)
		waiter.granted()
	}
}

func TestRevokedLockMovesWhenItsPromiseRunsOut(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	sent := time.Now()
	holder := open(t, c.a, &request{Name: "job", Ttl: durationpb.New(3 * time.Second)})
	deadline := sent.Add(holder.granted().GetPromise().GetValidFor().AsDuration())
	waiter := open(t, c.b, &request{Name: "job"})
	revoke(t, c.a, "job", 0)
	waiter.granted()
	if early := time.Until(deadline); early > 0 {
		t.Fatalf("the next waiter was granted %v before the promise ran out", early)
	}
}

func TestRevokeTakesEverySharedHolderOrOne(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	var holders [3]*call
	var tokens [3]int64
	for i := range holders {
		holders[i], tokens[i] = hold(t, c.either(i), &request{Name: "doc", Mode: pb.Mode_MODE_SHARED})
	}
	harness.Equal(t, "revoked", revoke(t, c.b, "doc", tokens[0]), fmt.Sprint(tokens[:1]))
	harness.Equal(t, "revoked", revoke(t, c.a, "doc", 0), fmt.Sprint(tokens[1:]))
	for _, holder := range holders {
		holder.lost(pb.Reason_REASON_REVOKED)
		holder.fails(codes.FailedPrecondition, pb.Reason_REASON_REVOKED)
	}
	c.awaitNoLitter(t)
}

func TestInspectCatchesUpWithAnUnfairPass(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	blocker, _ := hold(t, c.b, &request{Name: "job"})
	first := queue(t, c.a, &request{Name: "job", Policy: pb.Policy_POLICY_UNFAIR, Owner: "first"}, 0)
	second := queue(t, c.a, &request{Name: "job", Policy: pb.Policy_POLICY_UNFAIR, Owner: "second"}, 0)
	blocker.release()
	first.granted()
	first.release()
	token := second.granted().GetFencingToken()
	harness.EventuallyEqual(t, "the holder", fmt.Sprint("second", token), func() string {
		holder := inspect(t, c.b, "job").GetHolders()[0]
		return fmt.Sprint(holder.GetOwner(), holder.GetFencingToken())
	})
}

package gosdk

import (
	"context"
	"fmt"
	"iter"
	"testing"

	"google.golang.org/grpc/health/grpc_health_v1"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

type yielded[T any] struct {
	item T
	err  error
}

// drain runs an iterator in the background. The channel closes when it ends.
func drain[T any](seq iter.Seq2[T, error]) <-chan yielded[T] {
	items := make(chan yielded[T], 100)
	go func() {
		defer close(items)
		for item, err := range seq {
			items <- yielded[T]{item, err}
		}
	}()
	return items
}

// twoFakes returns them in the order of the name "x".
func twoFakes(t *testing.T) (a, b *fake, client *lockbroker.Client) {
	a, b = startFake(t), startFake(t)
	if harness.RankedName("x", a.addr, b.addr) != "x" {
		a, b = b, a
	}
	return a, b, connect(t, lockbroker.Options{Address: a.addr + "," + b.addr})
}

func TestListGoesOnAtAnotherBroker(t *testing.T) {
	a, b := startUnixFake(t), startFake(t)
	client := connect(t, lockbroker.Options{Address: b.addr + "," + a.addr})
	locks := drain(client.List(t.Context(), "p"))
	request := &pb.ListRequest{}
	a.accept("List", request).reply(&pb.ListResponse{Locks: []*pb.LockState{{Name: "p1"}}, NextPageToken: "2"})
	a.accept("List", request).fail(pb.Reason_REASON_BROKER_STOPPING)
	b.accept("List", request).reply(&pb.ListResponse{NextPageToken: "3"})
	wantEqual(t, request.GetPrefix()+request.GetPageToken(), "p2")
	b.accept("List", request).reply(&pb.ListResponse{Locks: []*pb.LockState{{Name: "p3"}}})
	wantEqual(t, await(t, locks).item.GetName(), "p1")
	wantEqual(t, await(t, locks).item.GetName(), "p3")
	wantEqual(t, await(t, locks), yielded[*pb.LockState]{})
}

func TestInspectAndCheck(t *testing.T) {
	a, _, client := twoFakes(t)
	holders := async(func() string {
		lock, err := client.Inspect(t.Context(), "x")
		return fmt.Sprint(lock.GetHolderCount(), err)
	})
	a.accept("Inspect", &pb.InspectRequest{}).reply(&pb.InspectResponse{Lock: &pb.LockState{HolderCount: 2}})
	wantEqual(t, await(t, holders), "2 <nil>")

	check := func() yielded[bool] {
		current, err := client.Check(t.Context(), "x", 7)
		return yielded[bool]{current, err}
	}
	result, request := async(check), &pb.CheckRequest{}
	a.accept("Check", request).reply(&pb.CheckResponse{Current: true})
	wantEqual(t, await(t, result), yielded[bool]{item: true})
	wantEqual(t, request.GetFencingToken(), 7)

	result = async(check)
	a.accept("Check", request).fail(pb.Reason_REASON_HOLDER_UNREACHABLE)
	wantKind(t, await(t, result).err, lockbroker.ErrUnavailable)
}

func TestRevokeIsRepeatedOnlyWhereThatIsSafe(t *testing.T) {
	a, b, client := twoFakes(t)
	revoke := func(token int64) <-chan yielded[[]int64] {
		return async(func() yielded[[]int64] {
			tokens, err := client.Revoke(t.Context(), "x", token)
			return yielded[[]int64]{tokens, err}
		})
	}
	revoked := &pb.RevokeResponse{FencingTokens: []int64{7}}

	result := revoke(0)
	a.accept("Revoke", &pb.RevokeRequest{}).fail(pb.Reason_REASON_NO_ZOOKEEPER)
	wantKind(t, await(t, result).err, lockbroker.ErrUnavailable)
	wantEqual(t, len(b.calls), 0)

	client = connect(t, lockbroker.Options{Address: a.addr + "," + b.addr}) // The first has seen a fail.
	result = revoke(7)
	a.accept("Revoke", &pb.RevokeRequest{}).fail(pb.Reason_REASON_NO_ZOOKEEPER)
	b.accept("Revoke", &pb.RevokeRequest{}).reply(revoked)
	wantEqual(t, fmt.Sprint(await(t, result)), "{[7] <nil>}")

	n := newNetwork()
	n.routes.Store(b.addr, b.addr)
	client = connect(t, lockbroker.Options{Address: a.addr + "," + b.addr, Dialer: n.dial})
	result = revoke(0)
	b.accept("Revoke", &pb.RevokeRequest{}).reply(revoked)
	must(t, await(t, result).err)
}

func TestHealth(t *testing.T) {
	a, b, client := twoFakes(t)
	a.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	must(t, client.Health(t.Context()))
	b.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	wantKind(t, client.Health(t.Context()), lockbroker.ErrUnavailable)
}

func TestWatchReconnects(t *testing.T) {
	f := startFake(t)
	client := f.client()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	states := drain(client.Watch(ctx, "x"))
	f.accept("Watch", &pb.WatchRequest{}).fail(pb.Reason_REASON_NO_ZOOKEEPER)
	wantKind(t, await(t, states).err, lockbroker.ErrUnavailable)

	states = drain(client.Watch(ctx, "x"))
	for holders := range uint32(2) {
		c := f.accept("Watch", &pb.WatchRequest{})
		c.send(&pb.WatchResponse{Lock: &pb.LockState{HolderCount: holders + 1}})
		wantEqual(t, await(t, states).item.GetHolderCount(), holders+1)
		c.fail(pb.Reason_REASON_BROKER_STOPPING)
		f.accept("Watch", &pb.WatchRequest{}).fail(pb.Reason_REASON_NO_ZOOKEEPER)
	}
	cancel()
	wantError(t, await(t, states).err, context.Canceled)
}

func TestFollowLeaderEndsWithTheLoopOrTheClient(t *testing.T) {
	f := startFake(t)
	client := f.client()
	first := async(func() string {
		for leader, err := range client.FollowLeader(t.Context(), "x") {
			if err != nil {
				return err.Error()
			}
			if leader != nil {
				return leader.GetValue()
			}
		}
		return ""
	})
	c := f.accept("FollowLeader", &pb.FollowLeaderRequest{})
	c.send(&pb.FollowLeaderResponse{})
	c.send(&pb.FollowLeaderResponse{Leader: &pb.Contender{Value: "a"}})
	wantEqual(t, await(t, first), "a")
	await(t, c.stream.Context().Done())

	leaders := drain(client.FollowLeader(t.Context(), "x"))
	f.accept("FollowLeader", &pb.FollowLeaderRequest{})
	must(t, client.Close())
	wantError(t, await(t, leaders).err, lockbroker.ErrClosed)
}

package gosdk

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// within runs work under Do, on a goroutine of its own, with token 7.
func (f *fake) within(ctx context.Context, client *lockbroker.Client, name string, work func(context.Context)) {
	result := async(func() error {
		return client.Do(ctx, name, func(ctx context.Context, _ *lockbroker.Lease) error {
			work(ctx)
			return nil
		})
	})
	c, request := f.acceptAcquire()
	c.grant(request)
	c.confirmRelease()
	must(f.t, await(f.t, result))
}

// sent makes a request from the calling goroutine, and returns what the broker got.
func (f *fake) sent(ctx context.Context, client *lockbroker.Client, options ...lockbroker.Option) *pb.AcquireRequest {
	seen := async(func() *pb.AcquireRequest {
		c, request := f.acceptAcquire()
		c.fail(pb.Reason_REASON_BUSY)
		return request
	})
	_, _ = client.Acquire(ctx, "inner", options...)
	return <-seen
}

func describe(request *pb.AcquireRequest) string {
	var names []string
	for _, held := range request.GetScope().GetHolds() {
		names = append(names, held.GetName())
	}
	return fmt.Sprint(names, request.GetScope().GetBlocked())
}

func TestOnlyBlocksOnTheCallingGoroutineAreCertain(t *testing.T) {
	f, elsewhere := startFake(t), startFake(t)
	client := f.client()
	expect := func(what string, request *pb.AcquireRequest, want string) {
		if got := describe(request); got != want {
			t.Errorf("%s: the scope is %s, want %s", what, got, want)
		}
	}
	var afterwards context.Context
	f.within(t.Context(), client, "a", func(ctx context.Context) {
		afterwards = context.WithoutCancel(ctx) //nolint:fatcontext // it is kept for later
		expect("in the block", f.sent(ctx, client), "[a] true")
		expect("another client of the same brokers", f.sent(ctx, f.client()), "[a] true")
		expect("other brokers", elsewhere.sent(ctx, elsewhere.client()), "[] false")
		expect("a try", f.sent(ctx, client, lockbroker.WithWait(0)), "[] false")
		expect("a lock that may end", f.sent(ctx, client, lockbroker.WhileHolding("z", 1)), "[a] true")
		expect("a child", <-async(func() *pb.AcquireRequest { return f.sent(ctx, client) }), "[a] false")
		expect("a child that asks", <-async(func() *pb.AcquireRequest {
			return f.sent(ctx, client, lockbroker.FailOnDeadlock(), lockbroker.WhileHolding("z", 1))
		}), "[a z] true")

		f.within(ctx, client, "b", func(ctx context.Context) { expect("a child's block", f.sent(ctx, client), "[b] true") })
		f.within(context.Background(), client, "c", func(context.Context) { //nolint:contextcheck // as a pool's worker would
			expect("a worker's own block", f.sent(ctx, client), "[a] false")
		})
	})
	expect("after the block", f.sent(afterwards, client), "[] false")
}

func TestScopeSaysWhenItsCallerGivesUp(t *testing.T) {
	f := startFake(t)
	client := connect(t, lockbroker.Options{Address: f.addr, FailOnDeadlock: true})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	scope := f.sent(ctx, client, lockbroker.WhileHolding("a", 1)).GetScope()
	wantEqual(t, scope.GetBlocked(), true)
	wantEqual(t, scope.GetGivesUpIn().AsDuration().Round(time.Minute), time.Hour)
	wantEqual(t, f.sent(ctx, client, lockbroker.WhileHolding("a", 1), lockbroker.WithWait(time.Minute)).GetScope().GetGivesUpIn(), nil)
}

func TestLargestScopeFitsBesideTheLargestRequest(t *testing.T) {
	t.Parallel()
	client := connect(t, lockbroker.Options{Address: harness.StartDev(t).Addr()})
	var names []string
	var holding []lockbroker.Option
	for i := range 100 {
		names = append(names, fmt.Sprintf("%0512d", i))
		holding = append(holding, lockbroker.WhileHolding(strings.Repeat("h", 512), 1), lockbroker.WhileHolding("h", 1))
	}
	for _, count := range []int{1, 32, 64} {
		must(t, client.DoAll(t.Context(), names[:count], func(context.Context, *lockbroker.Lease) error { return nil }, holding...))
	}
}

func TestLeaderEndsOnADeadlock(t *testing.T) {
	t.Parallel()
	client := connect(t, lockbroker.Options{Address: harness.StartDev(t).Addr()})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var inner error
	_ = client.Lead(ctx, "x", "outer", func(term context.Context, _ *lockbroker.Lease) error {
		defer cancel()
		inner = client.Lead(term, "x", "inner", nil, nil)
		return nil
	}, nil)
	wantError(t, inner, lockbroker.ErrDeadlock)
	wantEqual(t, len(wantKind(t, inner, lockbroker.ErrBusy).Cycle), 1)
}

package gosdk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func TestRequests(t *testing.T) {
	f := startFake(t)
	client := connect(t, lockbroker.Options{Address: f.addr, Owner: "me"})
	ctx, minute := t.Context(), durationpb.New(time.Minute)
	type take = func() (*lockbroker.Lease, error)
	leaseIDs := map[string]bool{}
	for want, take := range map[*pb.AcquireRequest]take{
		{Name: "x", Owner: "me", Ttl: minute}: func() (*lockbroker.Lease, error) { return client.Acquire(ctx, "x") },
		{Name: "x", Owner: "me", Ttl: minute, Wait: durationpb.New(0), Permits: 3}: func() (*lockbroker.Lease, error) {
			return client.TryAcquire(ctx, "x", lockbroker.WithWait(time.Hour), lockbroker.WithPermits(3))
		},
		{Name: "x", Owner: "you", Ttl: durationpb.New(90500 * time.Millisecond), Policy: pb.Policy_POLICY_UNFAIR}: func() (*lockbroker.Lease, error) {
			return client.Acquire(ctx, "x", lockbroker.WithOwner("you"), lockbroker.WithTTL(90500*time.Millisecond), lockbroker.Unfair())
		},
		{Names: []string{"x", "a"}, Owner: "me", Ttl: minute, Mode: pb.Mode_MODE_SHARED}: func() (*lockbroker.Lease, error) {
			return client.AcquireAll(ctx, []string{"x", "a"}, lockbroker.Shared())
		},
		{Name: "x", Owner: "me", Ttl: minute, Campaign: &pb.Campaign{Value: "v"}}: func() (*lockbroker.Lease, error) {
			return client.Campaign(ctx, "x", "v")
		},
	} {
		result := async(func() acquired { lease, err := take(); return acquired{lease, err} })
		c, request := f.acceptAcquire()
		if id := string(request.GetLeaseId()); len(id) < 16 || leaseIDs[id] {
			t.Errorf("lease id %x is short or not new", id)
		}
		leaseIDs[string(request.GetLeaseId())] = true
		if request.LeaseId = nil; !proto.Equal(request, want) {
			t.Errorf("got %v, want %v", request, want)
		}
		c.grant(request)
		got := await(t, result)
		must(t, got.err)
		wantEqual(t, fmt.Sprint(got.lease.Name(), " ", got.lease.Token(), got.lease.Tokens()), "x 7 [7]")
		must(t, c.release(got.lease))
	}
}

func TestDefaultOwner(t *testing.T) {
	f := startFake(t)
	lease, c, request := f.hold(f.client())
	if !strings.HasSuffix(request.GetOwner(), fmt.Sprintf(".test/%d/task-1", os.Getpid())) {
		t.Errorf("owner is %q", request.GetOwner())
	}
	must(t, c.release(lease))
}

func TestRefusals(t *testing.T) {
	f := startFake(t)
	client := f.client()
	for reason, kind := range map[pb.Reason]error{
		pb.Reason_REASON_BUSY:            lockbroker.ErrBusy,
		pb.Reason_REASON_INVALID_REQUEST: lockbroker.ErrInvalid,
		pb.Reason_REASON_LIMIT_EXCEEDED:  lockbroker.ErrLimit,
		pb.Reason_REASON_KIND_MISMATCH:   lockbroker.ErrMismatch,
		pb.Reason_REASON_UNAUTHENTICATED: lockbroker.ErrDenied,
		pb.Reason_REASON_DENIED:          lockbroker.ErrDenied,
		pb.Reason_REASON_INTERNAL:        lockbroker.ErrInternal,
		pb.Reason_REASON_NO_ZOOKEEPER:    lockbroker.ErrUnavailable,
	} {
		result := acquire(t.Context(), client, lockbroker.WithWait(0))
		c, _ := f.acceptAcquire()
		c.fail(reason, &pb.LockState{Holders: []*pb.Contender{{Owner: "them"}}})
		err := wantKind(t, await(t, result).err, kind)
		wantEqual(t, err.Reason, reason)
		if !strings.Contains(err.Error(), "the broker's words") {
			t.Errorf("the message is lost: %v", err)
		}
		if reason == pb.Reason_REASON_BUSY {
			wantEqual(t, err.Holders[0].GetOwner(), "them")
		}
	}
}

func TestBadRequestsNeedNoBroker(t *testing.T) {
	client := startFake(t).client()
	for want, option := range map[string]lockbroker.Option{
		"ttl must be above zero":                    lockbroker.WithTTL(0),
		"wait must not be negative":                 lockbroker.WithWait(-1),
		"permits must be above zero":                lockbroker.WithPermits(0),
		"owner is not UTF-8":                        lockbroker.WithOwner("\xff"),
		"owner has 257 bytes, and the limit is 256": lockbroker.WithOwner(strings.Repeat("x", 257)),
	} {
		wantEqual(t, wantKind(t, await(t, acquire(t.Context(), client, option)).err, lockbroker.ErrInvalid).Message, want)
	}
	for _, names := range [][]string{nil, {"a", "\xff"}, make([]string, 65)} {
		_, err := client.AcquireAll(t.Context(), names)
		wantKind(t, err, lockbroker.ErrInvalid)
	}
	_, err := client.Inspect(t.Context(), "\xff")
	wantKind(t, err, lockbroker.ErrInvalid)
}

func TestCancelLeavesTheQueueEvenIfGranted(t *testing.T) {
	f := startFake(t)
	ctx, cancel := context.WithCancel(t.Context())
	positions := make(chan int, 1)
	result := acquire(ctx, f.client(), lockbroker.OnPosition(func(p int) { positions <- p }))
	c, request := f.acceptAcquire()
	for _, position := range []uint32{2, 1} {
		c.queue(position)
		wantEqual(t, await(t, positions), int(position))
	}
	cancel()
	c.expect((*pb.AcquireRequest).GetRelease)
	c.grant(request)
	c.reply(&pb.AcquireResponse{Event: &pb.AcquireResponse_Released{}})
	wantEqual(t, await(t, result), acquired{nil, context.Canceled})
}

func TestCancelAfterTheGrantChangesNothing(t *testing.T) {
	f := startFake(t)
	ctx, cancel := context.WithCancel(t.Context())
	result := acquire(ctx, f.client())
	c, request := f.acceptAcquire()
	c.grant(request)
	lease := await(t, result).lease
	cancel()
	wantEqual(t, lease.Held(), true)
	must(t, c.release(lease))
}

func TestPanicInPositionCallbackLeavesTheQueue(t *testing.T) {
	f := startFake(t)
	client := f.client()
	result := async(func() (panicked any) {
		defer func() { panicked = recover() }()
		_, _ = client.Acquire(t.Context(), "x", lockbroker.OnPosition(func(int) { panic("oops") }))
		return nil
	})
	c, _ := f.acceptAcquire()
	c.queue(1)
	c.confirmRelease()
	wantEqual[any](t, await(t, result), "oops")
}

func TestDo(t *testing.T) {
	f := startFake(t)
	client := f.client()
	failed := errors.New("work failed")
	do := func(work func(context.Context) error) (*call, <-chan error) {
		result := async(func() (err error) {
			defer func() {
				if recover() != nil {
					err = failed
				}
			}()
			return client.Do(t.Context(), "x", func(ctx context.Context, _ *lockbroker.Lease) error { return work(ctx) })
		})
		c, request := f.acceptAcquire()
		c.grant(request)
		return c, result
	}

	c, result := do(func(context.Context) error { return failed })
	c.confirmRelease()
	wantEqual(t, await(t, result), failed)

	c, result = do(func(context.Context) error { panic("oops") })
	c.confirmRelease()
	wantEqual(t, await(t, result), failed)

	c, result = do(func(ctx context.Context) error { <-ctx.Done(); return failed })
	c.lose(pb.Reason_REASON_REVOKED)
	c.confirmRelease()
	err := await(t, result)
	wantKind(t, err, lockbroker.ErrLost)
	wantError(t, err, failed)

	c, result = do(func(context.Context) error { return nil })
	c.expect((*pb.AcquireRequest).GetRelease)
	c.fail(pb.Reason_REASON_INTERNAL)
	must(t, await(t, result))
}

func TestCloseReportsLossesAndLeavesTheReleaseToTheOwner(t *testing.T) {
	f := startFake(t)
	client := f.client()
	lease, holder, _ := f.hold(client)
	waiting := acquire(t.Context(), client)
	waiter, _ := f.acceptAcquire()

	closed := async(client.Close)
	waiter.confirmRelease()
	shortened := holder.expect(func(m *pb.AcquireRequest) bool { return m.GetShortenTtl() != nil })
	holder.renew(shortened.GetHeartbeat(), 2*time.Second)
	wantKind(t, lease.Err(), lockbroker.ErrLost)
	wantEqual(t, time.Until(lease.Deadline()) <= 2*time.Second, true)
	wantError(t, holder.release(lease), lockbroker.ErrClosed)
	must(t, await(t, closed))

	wantError(t, await(t, waiting).err, lockbroker.ErrClosed)
	wantError(t, await(t, acquire(t.Context(), client)).err, lockbroker.ErrClosed)
	wantError(t, client.Health(t.Context()), lockbroker.ErrClosed)
}

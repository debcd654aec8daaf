package gosdk

import (
	"context"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func TestReleaseIsIdempotent(t *testing.T) {
	f := startFake(t)
	lease, c, _ := f.hold(f.client())
	ctx := lease.Context()
	must(t, ctx.Err())
	other := async(lease.Release)
	must(t, c.release(lease))
	must(t, await(t, other))
	must(t, lease.Release())
	wantEqual(t, lease.Held(), false)
	wantEqual(t, context.Cause(ctx), lockbroker.ErrReleased)
}

func TestUnconfirmedReleaseIsRepeated(t *testing.T) {
	f := startFake(t)
	lease, c, first := f.hold(f.client())
	result := async(lease.Release)
	c.expect((*pb.AcquireRequest).GetRelease)
	c.fail(pb.Reason_REASON_BROKER_STOPPING)
	c, again := f.acceptAcquire()
	wantEqual(t, again.GetRelease() && string(again.GetLeaseId()) == string(first.GetLeaseId()), true)
	c.fail(pb.Reason_REASON_INTERNAL)
	wantKind(t, await(t, result), lockbroker.ErrUnavailable)
	wantKind(t, lease.Release(), lockbroker.ErrUnavailable)
	wantEqual(t, len(f.calls), 0)
}

func TestRevokeIsReportedBeforeItIsAcknowledged(t *testing.T) {
	f := startFake(t)
	lease, c, _ := f.hold(f.client())
	c.lose(pb.Reason_REASON_REVOKED)
	await(t, lease.Context().Done())
	wantEqual(t, wantKind(t, context.Cause(lease.Context()), lockbroker.ErrLost).Reason, pb.Reason_REASON_REVOKED)
	wantKind(t, c.release(lease), lockbroker.ErrLost)
}

func TestRenewalMovesTheDeadline(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	lease, c, _ := f.hold(f.client(), lockbroker.WithTTL(6*time.Second))
	extended, before := lease.Extended(), lease.Deadline()
	heartbeat := c.expect(isHeartbeat)
	received := time.Now()
	c.renew(heartbeat.GetHeartbeat(), 6*time.Second)
	await(t, extended)
	if after := lease.Deadline(); !after.After(before) || after.After(received.Add(6*time.Second)) {
		t.Errorf("the deadline went from %v to %v, for a heartbeat received at %v", before, after, received)
	}
	must(t, c.release(lease))
}

func TestLossComesAtTheDeadline(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	lease, _, _ := f.hold(f.client(), lockbroker.WithTTL(2*time.Second))
	await(t, lease.Context().Done())
	wantEqual(t, time.Now().Before(lease.Deadline()), false)
	wantEqual(t, wantKind(t, lease.Release(), lockbroker.ErrLost).Reason, pb.Reason_REASON_LEASE_EXPIRED)
}

func TestDowngrade(t *testing.T) {
	f := startFake(t)
	client := f.client()
	lease, c, _ := f.hold(client)

	ctx, cancel := context.WithCancel(lease.Context())
	result := async(func() error { return lease.Downgrade(ctx) })
	c.expect((*pb.AcquireRequest).GetDowngrade)
	cancel()
	wantError(t, await(t, result), context.Canceled)

	result = async(func() error { return lease.Downgrade(lease.Context()) })
	c.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Downgraded{}})
	must(t, await(t, result))
	must(t, c.release(lease))
	wantError(t, lease.Downgrade(t.Context()), lockbroker.ErrReleased)

	lease, c, _ = f.hold(client, lockbroker.Shared())
	wantKind(t, lease.Downgrade(t.Context()), lockbroker.ErrInvalid)
	must(t, c.release(lease))
}

package gosdk

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestReleaseOfALongLeaseGoesOnInTheBackground(t *testing.T) {
	t.Parallel()
	broker := harness.StartDev(t)
	link := harness.StartProxy(t, broker.Addr())
	lease, err := connect(t, lockbroker.Options{Address: link.Addr()}).Acquire(t.Context(), "x", lockbroker.WithTTL(time.Hour))
	must(t, err)
	link.Refuse()
	link.Reset()
	wantKind(t, await(t, async(lease.Release)), lockbroker.ErrUnavailable)

	link.Heal()
	next, err := connect(t, lockbroker.Options{Address: broker.Addr()}).Acquire(t.Context(), "x", lockbroker.WithWait(patience))
	must(t, err)
	must(t, next.Release())
}

func TestCloseUndoesAWaitForAHandle(t *testing.T) {
	f := startFake(t)
	client := f.client()
	result := async(func() error {
		_, err := client.AcquireLease(context.Background(), "x", time.Hour, lockbroker.WithMinHold(time.Hour))
		return err
	})
	first, again, release := &pb.AcquireLeaseRequest{}, &pb.AcquireLeaseRequest{}, &pb.ReleaseLeaseRequest{}
	f.accept("AcquireLease", first)
	closed := async(client.Close)
	f.accept("AcquireLease", again).reply(&pb.AcquireLeaseResponse{Lease: "lb1.dA.eA", ValidFor: durationpb.New(time.Hour)})
	f.accept("ReleaseLease", release).reply(&pb.ReleaseLeaseResponse{})
	wantEqual(t, fmt.Sprintln(again.GetLeaseId(), again.GetMinHold() == nil, release.GetLease()), first.GetLeaseId()+" true lb1.dA.eA\n")
	wantError(t, await(t, result), lockbroker.ErrClosed)
	must(t, await(t, closed))
}

func TestReleasedHandleIsNotRevivedByALateRenewal(t *testing.T) {
	f := startFake(t)
	handle, err := f.client().Handle("lb1.c2VjcmV0.eA")
	must(t, err)
	wantEqual(t, strings.Contains(fmt.Sprintf("%v %+v %#v", handle, handle, handle), "c2VjcmV0"), false)
	renewed := async(func() error { return handle.Renew(t.Context()) })
	renewal := f.accept("RenewLease", &pb.RenewLeaseRequest{})
	released := async(func() error { _, err := handle.Release(t.Context()); return err })
	f.accept("ReleaseLease", &pb.ReleaseLeaseRequest{}).reply(&pb.ReleaseLeaseResponse{})
	must(t, await(t, released))

	renewal.reply(&pb.RenewLeaseResponse{ValidFor: durationpb.New(time.Hour)})
	wantError(t, await(t, renewed), lockbroker.ErrReleased)
	wantEqual(t, handle.Held(), false)
}

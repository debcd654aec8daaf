package faults

import (
	"context"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// rawStream is an Acquire call on the bare stubs, with no SDK to retry or resume.
type rawStream struct{ pb.LockService_AcquireClient }

func dialStubs(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
}

func sendRaw(ctx context.Context, conn *grpc.ClientConn, request *pb.AcquireRequest) (rawStream, error) {
	stream, err := pb.NewLockServiceClient(conn).Acquire(ctx)
	if err != nil {
		return rawStream{}, err
	}
	return rawStream{stream}, stream.Send(request)
}

func openRaw(t *testing.T, address string, request *pb.AcquireRequest) rawStream {
	t.Helper()
	conn, err := dialStubs(address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	stream, err := sendRaw(patiently(t), conn, request)
	must(t, err)
	return stream
}

// next skips to the first event that a getter such as GetGranted finds.
func next[Event any](s rawStream, get func(*pb.AcquireResponse) *Event) (*Event, error) {
	for {
		response, err := s.Recv()
		if event := get(response); event != nil || err != nil {
			return event, err
		}
	}
}

// expect is next for an event that must come.
func expect[Event any](t *testing.T, s rawStream, get func(*pb.AcquireResponse) *Event) *Event {
	t.Helper()
	event, err := next(s, get)
	if err != nil {
		t.Fatalf("waiting for %T: %v", event, err)
	}
	return event
}

var (
	queuedEvent   = (*pb.AcquireResponse).GetQueued
	grantedEvent  = (*pb.AcquireResponse).GetGranted
	renewedEvent  = (*pb.AcquireResponse).GetRenewed
	releasedEvent = (*pb.AcquireResponse).GetReleased
	lostEvent     = (*pb.AcquireResponse).GetLost
	moveEvent     = (*pb.AcquireResponse).GetMove
)

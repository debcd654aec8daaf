//go:build scenarios

package scenarios

import (
	"context"
	"encoding/base64"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// leaseCall is an AcquireLease, RenewLease or ReleaseLease. Its answer is a response or an error.
type leaseCall struct {
	request any
	answer  chan any
}

func answerLeaseCall[Response any](ctx context.Context, b *scripted, request any) (*Response, error) {
	call := leaseCall{request, make(chan any, 1)}
	b.calls <- call
	var answer any = errOver
	select {
	case answer = <-call.answer:
	case <-b.over:
	case <-ctx.Done():
	}
	response, _ := answer.(*Response)
	err, _ := answer.(error)
	_ = grpc.SetTrailer(ctx, trailerOf(err))
	return response, err
}

func (b *scripted) AcquireLease(ctx context.Context, r *pb.AcquireLeaseRequest) (*pb.AcquireLeaseResponse, error) {
	return answerLeaseCall[pb.AcquireLeaseResponse](ctx, b, r)
}

func (b *scripted) RenewLease(ctx context.Context, r *pb.RenewLeaseRequest) (*pb.RenewLeaseResponse, error) {
	return answerLeaseCall[pb.RenewLeaseResponse](ctx, b, r)
}

func (b *scripted) ReleaseLease(ctx context.Context, r *pb.ReleaseLeaseRequest) (*pb.ReleaseLeaseResponse, error) {
	return answerLeaseCall[pb.ReleaseLeaseResponse](ctx, b, r)
}

// acceptCall waits for a call of one kind.
func acceptCall[Request any](b *scripted) (request *Request, answer chan<- any) {
	b.s.Helper()
	call := receive(b.s, "a lease call", b.calls)
	request, expected := call.request.(*Request)
	if !expected {
		b.s.Fatalf("%s: expected %T, and saw %T", b.s.sdk.name, request, call.request)
	}
	return request, call.answer
}

// scriptedText is the text of a handle for the scene's name.
func (s *scene) scriptedText() string {
	return "lb1.c2VjcmV0LXRpY2tldA." + base64.RawURLEncoding.EncodeToString([]byte(s.name))
}

func (s *scene) scriptedLease(validFor time.Duration) *pb.AcquireLeaseResponse {
	return &pb.AcquireLeaseResponse{Lease: s.scriptedText(), FencingToken: bigToken, ValidFor: durationpb.New(validFor)}
}

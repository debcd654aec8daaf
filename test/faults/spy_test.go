package faults

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// spy reports what an SDK keeps from its caller.
type spy struct {
	// opened is called for each new stream.
	opened func()
	// resumed is called when a broker has taken a resume up.
	resumed func(holder bool)
	// durable is called for each grant of a lease that needs no session.
	durable func()
}

func (s spy) option() grpc.DialOption {
	return grpc.WithChainStreamInterceptor(func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		s.opened()
		stream, err := open(ctx, desc, conn, method, options...)
		if err != nil {
			return nil, err
		}
		return &spiedStream{ClientStream: stream, spy: s}, nil
	})
}

type spiedStream struct {
	grpc.ClientStream
	spy
	unanswered atomic.Pointer[pb.Resume]
}

func (s *spiedStream) SendMsg(message any) error {
	if request, _ := message.(*pb.AcquireRequest); request.GetResume() != nil {
		s.unanswered.Store(request.GetResume())
	}
	return s.ClientStream.SendMsg(message)
}

func (s *spiedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if response, _ := message.(*pb.AcquireResponse); err == nil && (response.GetGranted() != nil || response.GetQueued() != nil) {
		if response.GetGranted().GetDurable() {
			s.durable()
		}
		if resume := s.unanswered.Swap(nil); resume != nil {
			s.resumed(len(resume.GetTicket()) > 0)
		}
	}
	return err
}

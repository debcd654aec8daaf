package harness

import (
	"context"
	"sync"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Demultiplex serves a Multiplex call with a handler of Acquire calls, so that a scripted broker
// needs only that. A handler that ends without a Reason ends the whole call, as a proxy would.
func Demultiplex(call grpc.ServerStream, acquire func(pb.LockService_AcquireServer) error) error {
	ctx, end := context.WithCancelCause(call.Context())
	defer end(nil)
	var sending sync.Mutex
	send := func(response *pb.ChannelResponse) error {
		sending.Lock()
		defer sending.Unlock()
		return call.SendMsg(&pb.MultiplexResponse{Responses: []*pb.ChannelResponse{response}})
	}
	open := func(first *pb.ChannelRequest) *channel {
		number := first.GetChannel()
		c := &channel{ServerStream: call, number: number, send: send, unread: make(chan *pb.AcquireRequest, 4096)}
		c.ctx, c.cancel = context.WithCancel(withTraceOf(ctx, first))
		go func() {
			err := acquire(&grpc.GenericServerStream[pb.AcquireRequest, pb.AcquireResponse]{ServerStream: c})
			if failure := failureOf(err); failure.GetReason() != pb.Reason_REASON_UNSPECIFIED {
				_ = send(&pb.ChannelResponse{Channel: number, Failure: failure})
			} else if err != nil && c.ctx.Err() == nil {
				end(err)
			}
		}()
		return c
	}
	go func() {
		channels := map[uint64]*channel{}
		for batch := (&pb.MultiplexRequest{}); call.RecvMsg(batch) == nil; batch = (&pb.MultiplexRequest{}) {
			for _, request := range batch.GetRequests() {
				number := request.GetChannel()
				if channels[number] == nil {
					channels[number] = open(request)
				}
				if request.GetMessage() == nil {
					channels[number].cancel()
				} else {
					channels[number].unread <- request.GetMessage()
				}
			}
		}
	}()
	<-ctx.Done()
	return context.Cause(ctx)
}

// withTraceOf puts a channel's trace context in place of the call's.
func withTraceOf(ctx context.Context, first *pb.ChannelRequest) context.Context {
	if first.GetTraceparent() == "" {
		return ctx
	}
	headers, _ := metadata.FromIncomingContext(ctx)
	headers.Set("traceparent", first.GetTraceparent())
	headers.Set("tracestate", first.GetTracestate())
	return metadata.NewIncomingContext(ctx, headers)
}

func failureOf(err error) *pb.Failure {
	s := status.Convert(err)
	failure := &pb.Failure{Message: s.Message()}
	for _, detail := range s.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			failure.Reason = pb.Reason(pb.Reason_value[detail.GetReason()])
		case *errdetails.RetryInfo:
			failure.RetryAfter = detail.GetRetryDelay()
		case *pb.LockState:
			failure.Lock = detail
		case *pb.Deadlock:
			failure.Deadlock = detail
		}
	}
	return failure
}

type channel struct {
	grpc.ServerStream
	ctx    context.Context
	cancel func()
	number uint64
	send   func(*pb.ChannelResponse) error
	unread chan *pb.AcquireRequest
}

func (c *channel) Context() context.Context { return c.ctx }

func (c *channel) SendMsg(m any) error {
	return c.send(&pb.ChannelResponse{Channel: c.number, Message: m.(*pb.AcquireResponse)})
}

func (c *channel) RecvMsg(m any) error {
	var next *pb.AcquireRequest
	select {
	case next = <-c.unread:
	case <-c.ctx.Done():
		if len(c.unread) == 0 {
			return status.FromContextError(c.ctx.Err()).Err()
		}
		next = <-c.unread
	}
	proto.Merge(m.(*pb.AcquireRequest), next)
	return nil
}

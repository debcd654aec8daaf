package lockbroker

import (
	"context"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// conversation is an Acquire call, or a channel that stands for one.
type conversation interface {
	Send(*pb.AcquireRequest) error
	Recv() (*pb.AcquireResponse, error)
}

// stream is one conversation with one broker. All but connect need the lease's mutex.
type stream struct {
	number   int
	endpoint *endpoint
	// trial is set until the first answer, if that would show anew that the broker works.
	trial   bool
	conn    *connection
	connErr error
	ctx     context.Context
	cancel  func()

	rpc    conversation // nil while connecting
	first  *pb.AcquireRequest
	unsent []*pb.AcquireRequest // what came while connecting
	err    *Error               // why it ended, if the broker said
}

// newStream takes a channel if values is nil, and otherwise makes a call of its own with them.
func newStream(values context.Context, trace traceContext, e *endpoint, open *protocol.Action) *stream {
	s := &stream{number: open.Stream, endpoint: e, first: open.Message, trial: e.health.Load() != working}
	s.first.FreeOnClose = e.address.IsUnix()
	s.conn, s.connErr = e.use(s.number > 1)
	switch {
	case s.connErr != nil:
		s.cancel = func() {}
	case values == nil:
		channel := s.conn.openChannel(s.first, trace)
		s.rpc, s.cancel = channel, channel.close
	default:
		s.ctx, s.cancel = context.WithCancel(trace.asHeaders(values))
	}
	return s
}

// connect blocks until there is a connection, or close is called.
func (s *stream) connect() (conversation, error) {
	if s.connErr != nil {
		return nil, s.connErr
	}
	return pb.NewLockServiceClient(s.conn.ClientConn).Acquire(s.ctx)
}

func (s *stream) start(rpc conversation) {
	s.rpc = rpc
	s.send(s.first)
	for _, message := range s.unsent {
		s.send(message)
	}
	s.unsent = nil
}

// send does not block: gRPC buffers 64 KiB per stream, far more than goes unanswered.
func (s *stream) send(message *pb.AcquireRequest) {
	if s.rpc == nil {
		s.unsent = append(s.unsent, message)
		return
	}
	_ = s.rpc.Send(message) // Recv reports a failure, with the status.
}

// noteMessage learns what a message says of its broker. One that is failing may still answer the
// streams that it had, so only a newer one shows that it works again.
func (s *stream) noteMessage(message *pb.AcquireResponse) {
	switch message.GetEvent().(type) {
	case *pb.AcquireResponse_Move:
		s.err, s.trial = errMoved, false
		s.endpoint.noteFailure(errMoved)
	case *pb.AcquireResponse_Lost:
		s.err = errDropped
	case *pb.AcquireResponse_Queued, *pb.AcquireResponse_Granted, *pb.AcquireResponse_Released:
		if s.trial {
			s.trial = false
			s.endpoint.noteAnswer()
		}
	}
}

func (s *stream) close(silent bool) {
	if silent {
		s.endpoint.noteFailure(errSilent)
	}
	s.cancel()
	if s.conn != nil {
		s.conn.done(silent)
	}
}

package lockbroker

import (
	"context"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// stream is one conversation with one broker: a channel, or an Acquire call of its own. Its fields need
// the lease's mutex.
type stream struct {
	lease    *Lease
	number   int
	endpoint *endpoint
	// trial is set until the first answer, if that would show anew that the broker works.
	trial bool
	conn  *connection
	err   *Error // why it ended, if the broker said

	channel *channel
	call    pb.LockService_AcquireClient // nil while connecting
	cancel  func()
	unsent  []*pb.AcquireRequest // what came while connecting
}

// newStream takes a channel, unless the lease has values for a call of its own.
func (l *Lease) newStream(e *endpoint, open *protocol.Action) *stream {
	s := &stream{lease: l, number: open.Stream, endpoint: e, trial: e.health.Load() != working}
	open.Message.FreeOnClose = e.address.IsUnix()
	var err error
	switch s.conn, err = e.use(s.number > 1); {
	case err != nil:
		go l.receive(s, nil, err)
	case l.values == nil:
		s.channel = s.conn.openChannel(s, open.Message)
	default:
		var ctx context.Context
		ctx, s.cancel = context.WithCancel(l.trace.asHeaders(l.values))
		s.send(open.Message)
		go s.read(ctx, s.conn)
	}
	return s
}

// read makes the stream's own call, and follows it to its end.
func (s *stream) read(ctx context.Context, conn *connection) {
	call, err := pb.NewLockServiceClient(conn.ClientConn).Acquire(ctx)
	if err == nil {
		s.start(call)
	}
	for err == nil {
		var message *pb.AcquireResponse
		if message, err = call.Recv(); message.GetReleased() != nil {
			// The status follows. Closing before it would reset the stream, and trace as cancelled.
			_, _ = call.Recv()
		}
		if err == nil {
			s.lease.receive(s, message, nil)
		}
	}
	s.lease.receive(s, nil, err)
}

func (s *stream) start(call pb.LockService_AcquireClient) {
	s.lease.mu.Lock()
	defer s.lease.mu.Unlock()
	if s.call = call; s.lease.stream == s {
		for _, message := range s.unsent {
			s.send(message)
		}
	}
	s.unsent = nil
}

// send does not block: gRPC buffers 64 KiB per stream, far more than goes unanswered.
func (s *stream) send(message *pb.AcquireRequest) {
	switch {
	case s.channel != nil:
		s.channel.send(message)
	case s.call != nil:
		_ = s.call.Send(message) // Recv reports a failure, with the status.
	default:
		s.unsent = append(s.unsent, message)
	}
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
	if s.channel != nil {
		s.channel.close()
	} else if s.cancel != nil {
		s.cancel()
	}
	if s.conn != nil {
		s.conn.done(silent)
	}
}

package server

import (
	"sync/atomic"

	"google.golang.org/grpc"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// streamLimits refuses streams past a limit. HTTP/2's own limit would make clients wait in silence.
// Resumes may go half as far again.
type streamLimits struct {
	inAll, perConnection int64
	open                 atomic.Int64
}

// admit counts a stream, which must then leave.
func (l *streamLimits) admit(conn *connection, resumes bool) *wire.Error {
	l.open.Add(1)
	conn.streams.Add(1)
	refusal := l.objection(conn, resumes)
	if refusal != nil {
		l.leave(conn)
	}
	return refusal
}

// objection is to a stream that has been counted.
func (l *streamLimits) objection(conn *connection, resumes bool) *wire.Error {
	over := func(open, limit int64) bool { return open > limit && (!resumes || open > limit+limit/2) }
	switch {
	case over(conn.streams.Load(), l.perConnection):
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "this connection has %d open streams (--max-streams-per-connection)", l.perConnection)
	case over(l.open.Load(), l.inAll):
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "the broker has %d open streams (--max-streams)", l.inAll)
	default:
		return nil
	}
}

func (l *streamLimits) leave(conn *connection) {
	l.open.Add(-1)
	conn.streams.Add(-1)
}

// intercept lets a call that may carry a resume in. Each of its requests is then judged apart.
func (l *streamLimits) intercept(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	conn := connectionOf(stream.Context())
	if refusal := l.admit(conn, carriesLeases(stream.Context())); refusal != nil {
		return refusal
	}
	defer l.leave(conn)
	return next(service, stream)
}

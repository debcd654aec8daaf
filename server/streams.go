package server

import (
	"cmp"
	"sync/atomic"

	"google.golang.org/grpc"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// openLimit refuses streams past a limit. HTTP/2's own limit would make clients wait in silence.
// Resumes may go half as far again.
type openLimit struct {
	inAll, perConnection int64
	// The refusals are formats for the limit.
	brokerFull, connectionFull string
	on                         func(*connection) *atomic.Int64
	open                       atomic.Int64
}

// streamLimit counts calls and channels alike.
func streamLimit(inAll, perConnection int) *openLimit {
	return &openLimit{
		inAll: int64(inAll), brokerFull: "the broker has %d open streams (--max-streams)",
		perConnection: int64(perConnection), connectionFull: "this connection has %d open streams (--max-streams-per-connection)",
		on: func(c *connection) *atomic.Int64 { return &c.streams },
	}
}

// callLimit is lower, as a gRPC call costs several times what a channel does.
func callLimit(inAll, percentEach int) *openLimit {
	return &openLimit{
		inAll: int64(inAll), brokerFull: "the broker has %d open gRPC calls (--max-calls)",
		perConnection: int64(max(inAll*percentEach/100, 1)), connectionFull: "this connection has %d open gRPC calls (--client-share of --max-calls)",
		on: func(c *connection) *atomic.Int64 { return &c.calls },
	}
}

// admit counts a stream, which must then leave.
func (l *openLimit) admit(conn *connection, resumes bool) *wire.Error {
	l.open.Add(1)
	l.on(conn).Add(1)
	refusal := l.objection(conn, resumes)
	if refusal != nil {
		l.leave(conn)
	}
	return refusal
}

// objection is to a stream that has been counted.
func (l *openLimit) objection(conn *connection, resumes bool) *wire.Error {
	over := func(open, limit int64) bool { return open > limit && (!resumes || open > limit+limit/2) }
	switch {
	case over(l.on(conn).Load(), l.perConnection):
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, l.connectionFull, l.perConnection)
	case over(l.open.Load(), l.inAll):
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, l.brokerFull, l.inAll)
	default:
		return nil
	}
}

func (l *openLimit) leave(conn *connection) {
	l.open.Add(-1)
	l.on(conn).Add(-1)
}

// admitCall counts a gRPC call, which must then leave.
func (s *Server) admitCall(conn *connection, resumes bool) *wire.Error {
	refusal := s.streams.admit(conn, resumes)
	if refusal == nil {
		if refusal = s.calls.admit(conn, resumes); refusal != nil {
			s.streams.leave(conn)
		}
	}
	return refusal
}

func (s *Server) objectionToCall(conn *connection, resumes bool) *wire.Error {
	return cmp.Or(s.streams.objection(conn, resumes), s.calls.objection(conn, resumes))
}

func (s *Server) leaveCall(conn *connection) {
	s.streams.leave(conn)
	s.calls.leave(conn)
}

// limitCalls lets a call that may carry a resume in. Each of its requests is then judged apart.
func (s *Server) limitCalls(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	conn := connectionOf(stream.Context())
	if refusal := s.admitCall(conn, carriesLeases(stream.Context())); refusal != nil {
		return refusal
	}
	defer s.leaveCall(conn)
	return next(service, stream)
}

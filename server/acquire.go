package server

import (
	"context"
	"errors"
	"io"
	"reflect"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/lease"
)

// Acquire implements LockService. This goroutine sends and a second one receives, since only
// returning can end a stream, and a receive cannot be interrupted.
func (s *Server) Acquire(stream pb.LockService_AcquireServer) error {
	out := newOutbox[*pb.AcquireResponse](supersedes)
	conn := connectionOf(stream.Context())
	var l *lease.Stream
	s.inTurn(conn, func() { l = s.open(stream.Context(), out) })
	go s.receive(stream, conn, l)

	ended, err := out.pump(stream.Context(), stream.Send)
	if !ended {
		s.inTurn(conn, func() { l.Closed(conn.closedByPeer.Load()) })
	}
	return err
}

func (s *Server) open(ctx context.Context, out lease.Outbox) *lease.Stream {
	caller := access.CallerOf(ctx)
	l := s.leases.Open(caller.Identity(), out)
	l.SetTenant(tenantOf(ctx))
	l.Require(s.permissionOf(caller))
	l.SetContext(ctx)
	return l
}

func (s *Server) receive(stream pb.LockService_AcquireServer, conn *connection, l *lease.Stream) {
	for first := true; ; first = false {
		m, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			s.inTurn(conn, l.HalfClosed)
		}
		if err != nil {
			return
		}
		if first {
			if refusal := s.objectionToCall(conn, m.GetResume() != nil); refusal != nil {
				s.inTurn(conn, func() { l.Refuse(refusal) })
				return
			}
		}
		s.inTurn(conn, func() { l.Receive(m) })
		if m.GetRelease() {
			return
		}
	}
}

// supersedes reports whether a message makes an unsent one pointless. Only positions and renewals
// repeat, so this bounds what a client that never reads can pile up.
func supersedes(next, unsent *pb.AcquireResponse) bool {
	return reflect.TypeOf(next.GetEvent()) == reflect.TypeOf(unsent.GetEvent())
}

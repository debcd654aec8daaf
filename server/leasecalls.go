package server

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// leaseCapacity is how many renewals and releases run together, which is enough to fill Multis.
const leaseCapacity = 2048

// AcquireLease implements LockService.
func (s *Server) AcquireLease(ctx context.Context, m *pb.AcquireLeaseRequest) (*pb.AcquireLeaseResponse, error) {
	conn := connectionOf(ctx)
	if refusal := s.admitCall(conn, false); refusal != nil {
		return nil, refusal
	}
	defer s.leaveCall(conn)
	out := newOutbox[*pb.AcquireResponse](supersedes)
	var l *lease.Stream
	var granted *pb.AcquireLeaseResponse
	s.inTurn(conn, func() {
		l = s.open(ctx, out)
		l.Call(m, func(response *pb.AcquireLeaseResponse) { granted = response })
	})
	ended, err := out.pump(ctx, func(*pb.AcquireResponse) error { return nil })
	if !ended {
		s.inTurn(conn, func() {
			// With a lease id, a repeat may already have been given the same lease.
			if l.Closed(false); granted != nil && m.GetLeaseId() == "" {
				handle, _ := wire.Handle(granted.GetLease())
				s.leases.Release(ctx, handle, access.CallerOf(ctx).Identity(), func(bool, *lockengine.Error) {})
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return granted, nil
}

// RenewLease implements LockService. Like a resume, it needs no permission but its handle.
func (s *Server) RenewLease(ctx context.Context, m *pb.RenewLeaseRequest) (*pb.RenewLeaseResponse, error) {
	handle, invalid := wire.Handle(m.GetLease())
	if invalid != nil {
		return nil, invalid
	}
	renewed, err := await(ctx, s, s.leaseGate, int64(len(handle.Names)), func(done func(lockengine.Renewed, *lockengine.Error)) {
		s.engine.Renew(handle, access.CallerOf(ctx).Identity(), done)
	})
	if err != nil {
		return nil, err
	}
	return &pb.RenewLeaseResponse{ValidFor: durationpb.New(renewed.ValidFor), FencingToken: renewed.Token}, nil
}

// ReleaseLease implements LockService.
func (s *Server) ReleaseLease(ctx context.Context, m *pb.ReleaseLeaseRequest) (*pb.ReleaseLeaseResponse, error) {
	handle, invalid := wire.Handle(m.GetLease())
	if invalid != nil {
		return nil, invalid
	}
	wasHeld, err := await(ctx, s, s.leaseGate, int64(len(handle.Names)), func(done func(bool, *lockengine.Error)) {
		s.leases.Release(ctx, handle, access.CallerOf(ctx).Identity(), done)
	})
	if err != nil {
		return nil, err
	}
	return &pb.ReleaseLeaseResponse{WasHeld: wasHeld}, nil
}

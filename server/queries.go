package server

import (
	"context"
	"errors"

	"go.uber.org/zap"
	"google.golang.org/grpc/status"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/internal/gate"
	"github.com/lockbroker/lockbroker/server/wire"
)

// What each query weighs at the gate.
const (
	queryCapacity = 256
	checkWeight   = 1
	inspectWeight = 2
	listWeight    = queryCapacity / 8
)

// await starts an engine call on the loop, when it is its turn, and waits for its answer.
func await[T any](ctx context.Context, s *Server, g *gate.Gate, weight int64, start func(done func(T, *lockengine.Error))) (T, error) {
	var result, nothing T
	leave, err := g.Query(ctx, tenantOf(ctx), weight)
	if overload, ok := errors.AsType[*gate.Overload](err); ok {
		return nothing, &wire.Error{Reason: pb.Reason_REASON_LIMIT_EXCEEDED, Message: overload.Error(), RetryAfter: overload.RetryAfter}
	} else if err != nil {
		return nothing, status.FromContextError(err).Err()
	}
	failure := make(chan *lockengine.Error, 1)
	s.loop.Do(func() {
		start(func(answer T, err *lockengine.Error) {
			leave()
			result = answer
			failure <- err
		})
	})
	select {
	case err := <-failure:
		if err != nil {
			return nothing, wire.FromEngine(err)
		}
		return result, nil
	case <-ctx.Done():
		return nothing, status.FromContextError(ctx.Err()).Err()
	}
}

// Inspect implements LockService.
func (s *Server) Inspect(ctx context.Context, m *pb.InspectRequest) (*pb.InspectResponse, error) {
	if denial := s.authorize(access.CallerOf(ctx), access.Read, m.GetName()); denial != nil {
		return nil, denial
	}
	state, err := await(ctx, s, s.gate, inspectWeight, func(done func(lockengine.State, *lockengine.Error)) { s.engine.Inspect(m.GetName(), done) })
	if err != nil {
		return nil, err
	}
	return &pb.InspectResponse{Lock: wire.LockStateWithWaits(&state, access.CallerOf(ctx).MayRead)}, nil
}

// List implements LockService.
func (s *Server) List(ctx context.Context, m *pb.ListRequest) (*pb.ListResponse, error) {
	caller := access.CallerOf(ctx)
	if !caller.MaySome(access.Read, m.GetPrefix()) {
		return nil, s.deny(caller, access.Read, m.GetPrefix())
	}
	page, err := await(ctx, s, s.gate, listWeight, func(done func(lockengine.Page, *lockengine.Error)) {
		s.engine.List(m.GetPrefix(), int(m.GetPageSize()), m.GetPageToken(), done)
	})
	if err != nil {
		return nil, err
	}
	response := &pb.ListResponse{NextPageToken: page.Next}
	for i := range page.Locks {
		if caller.May(access.Read, page.Locks[i].Name) {
			response.Locks = append(response.Locks, wire.LockStateWithWaits(&page.Locks[i], caller.MayRead))
		}
	}
	return response, nil
}

// Check implements LockService.
func (s *Server) Check(ctx context.Context, m *pb.CheckRequest) (*pb.CheckResponse, error) {
	if denial := s.authorize(access.CallerOf(ctx), access.Read, m.GetName()); denial != nil {
		return nil, denial
	}
	current, err := await(ctx, s, s.gate, checkWeight, func(done func(bool, *lockengine.Error)) {
		s.engine.Check(m.GetName(), m.GetFencingToken(), done)
	})
	if err != nil {
		return nil, err
	}
	return &pb.CheckResponse{Current: current}, nil
}

// Revoke implements LockService.
func (s *Server) Revoke(ctx context.Context, m *pb.RevokeRequest) (*pb.RevokeResponse, error) {
	if denial := s.authorize(access.CallerOf(ctx), access.Revoke, m.GetName()); denial != nil {
		return nil, denial
	}
	tokens, err := await(ctx, s, s.gate, checkWeight, func(done func([]int64, *lockengine.Error)) {
		s.engine.Revoke(m.GetName(), m.GetFencingToken(), done)
	})
	if err != nil {
		return nil, err
	}
	s.log.Info("revoke", zap.String("name", m.GetName()), zap.Int64s("tokens", tokens),
		zap.String("by", access.CallerOf(ctx).Identity()))
	return &pb.RevokeResponse{FencingTokens: tokens}, nil
}

package server

import (
	"context"

	"go.uber.org/zap"
	"google.golang.org/grpc/status"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/wire"
)

// await starts an engine call on the loop and waits for its answer.
func await[T any](ctx context.Context, s *Server, start func(done func(T, *lockengine.Error))) (T, error) {
	var result, nothing T
	failure := make(chan *lockengine.Error, 1)
	s.loop.Do(func() {
		start(func(answer T, err *lockengine.Error) {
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
	state, err := await(ctx, s, func(done func(lockengine.State, *lockengine.Error)) { s.engine.Inspect(m.GetName(), done) })
	if err != nil {
		return nil, err
	}
	return &pb.InspectResponse{Lock: wire.LockState(&state)}, nil
}

// List implements LockService.
func (s *Server) List(ctx context.Context, m *pb.ListRequest) (*pb.ListResponse, error) {
	caller := access.CallerOf(ctx)
	if !caller.MaySome(access.Read, m.GetPrefix()) {
		return nil, s.deny(caller, access.Read, m.GetPrefix())
	}
	page, err := await(ctx, s, func(done func(lockengine.Page, *lockengine.Error)) {
		s.engine.List(m.GetPrefix(), int(m.GetPageSize()), m.GetPageToken(), done)
	})
	if err != nil {
		return nil, err
	}
	response := &pb.ListResponse{NextPageToken: page.Next}
	for i := range page.Locks {
		if caller.May(access.Read, page.Locks[i].Name) {
			response.Locks = append(response.Locks, wire.LockState(&page.Locks[i]))
		}
	}
	return response, nil
}

// Check implements LockService.
func (s *Server) Check(ctx context.Context, m *pb.CheckRequest) (*pb.CheckResponse, error) {
	if denial := s.authorize(access.CallerOf(ctx), access.Read, m.GetName()); denial != nil {
		return nil, denial
	}
	current, err := await(ctx, s, func(done func(bool, *lockengine.Error)) {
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
	tokens, err := await(ctx, s, func(done func([]int64, *lockengine.Error)) {
		s.engine.Revoke(m.GetName(), m.GetFencingToken(), done)
	})
	if err != nil {
		return nil, err
	}
	s.log.Info("revoke", zap.String("name", m.GetName()), zap.Int64s("tokens", tokens),
		zap.String("by", access.CallerOf(ctx).Identity()))
	return &pb.RevokeResponse{FencingTokens: tokens}, nil
}

// Watch implements LockService.
func (s *Server) Watch(m *pb.WatchRequest, stream pb.LockService_WatchServer) error {
	return s.follow(stream.Context(), m.GetName(), func(state *lockengine.State) error {
		return stream.Send(&pb.WatchResponse{Lock: wire.LockState(state)})
	})
}

// FollowLeader implements LockService.
func (s *Server) FollowLeader(m *pb.FollowLeaderRequest, stream pb.LockService_FollowLeaderServer) error {
	told := int64(-1)
	return s.follow(stream.Context(), m.GetName(), func(state *lockengine.State) error {
		if state.HolderCount > 0 && state.Kind.Class != layout.Election {
			return wire.Errorf(pb.Reason_REASON_KIND_MISMATCH, "%q is in use, but not as an election", state.Name)
		}
		response := &pb.FollowLeaderResponse{}
		if len(state.Holders) > 0 && !state.Holders[0].Revoked {
			response.Leader = wire.Contender(state.Holders[0])
		}
		if token := response.GetLeader().GetFencingToken(); token != told {
			told = token
			return stream.Send(response)
		}
		return nil
	})
}

// observer keeps only a name's latest state for its stream.
type observer struct{ *outbox[*lockengine.State] }

func (o observer) Changed(state *lockengine.State) { o.Send(state) }
func (o observer) Ended(err *lockengine.Error)     { o.End(wire.FromEngine(err)) }

func (s *Server) follow(ctx context.Context, name string, send func(*lockengine.State) error) error {
	caller := access.CallerOf(ctx)
	if denial := s.authorize(caller, access.Read, name); denial != nil {
		return denial
	}
	o := observer{newOutbox(func(_, _ *lockengine.State) bool { return true })}
	var stop func()
	var refusal *lockengine.Error
	s.loop.Do(func() { stop, refusal = s.engine.Watch(name, o) })
	if refusal != nil {
		return wire.FromEngine(refusal)
	}
	defer s.loop.Do(stop)
	_, err := o.pump(ctx, func(state *lockengine.State) error {
		if caller.Lapsed() != nil {
			return errTokenLapsed
		}
		if denial := s.authorize(caller, access.Read, name); denial != nil { // the rules may have changed
			return denial
		}
		return send(state)
	})
	return err
}

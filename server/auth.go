package server

import (
	"context"
	"errors"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// errTokenLapsed has no reason, so that clients call again, with the token that they have by now.
var errTokenLapsed = status.Error(codes.Unavailable, "the token that this call began with is no longer valid")

// needsCredentials leaves only the one-shot health check open, as probes have no credentials.
func needsCredentials(_ context.Context, call interceptors.CallMeta) bool {
	return call.FullMethod() != healthpb.Health_Check_FullMethodName
}

func (s *Server) authenticate(ctx context.Context) (context.Context, error) {
	token := ""
	if headers := metadata.ValueFromIncomingContext(ctx, "authorization"); len(headers) > 0 {
		token = access.BearerToken(headers[0])
	}
	caller, err := s.guard.Authenticate(connectionOf(ctx).tlsState(), token)
	if err != nil && (!errors.Is(err, access.ErrExpired) || !carriesLeases(ctx)) {
		from, _ := peer.FromContext(ctx)
		s.log.Warn("caller refused", zap.Stringer("from", from.Addr), zap.Error(err))
		return nil, wire.Errorf(pb.Reason_REASON_UNAUTHENTICATED, "%v", err)
	}
	return access.WithCaller(ctx, caller), nil
}

// carriesLeases picks the calls that judge each request apart, and let a caller with no rights
// resume and release what it holds.
func carriesLeases(ctx context.Context) bool {
	switch method, _ := grpc.Method(ctx); method {
	case pb.LockService_Acquire_FullMethodName, pb.LockService_Multiplex_FullMethodName,
		pb.LockService_RenewLease_FullMethodName, pb.LockService_ReleaseLease_FullMethodName:
		return true
	default:
		return false
	}
}

func (s *Server) permissionOf(caller *access.Caller) lease.Permission {
	if !s.guard.Authenticates() {
		return nil
	}
	return func(names []string) *wire.Error {
		for _, name := range names {
			if denial := s.authorize(caller, access.Acquire, name); denial != nil {
				return denial
			}
		}
		return nil
	}
}

func (s *Server) authorize(caller *access.Caller, action access.Action, name string) *wire.Error {
	if caller.May(action, name) {
		return nil
	}
	return s.deny(caller, action, name)
}

func (s *Server) deny(caller *access.Caller, action access.Action, name string) *wire.Error {
	denial := wire.Errorf(pb.Reason_REASON_DENIED, "no rule lets %q %s %.512q", caller.Identity(), action, name)
	if err := caller.Lapsed(); err != nil {
		denial = wire.Errorf(pb.Reason_REASON_UNAUTHENTICATED, "%v", err)
	}
	s.log.Warn("call denied", zap.String("identity", caller.Identity()), zap.Error(denial))
	return denial
}

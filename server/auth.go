package server

import (
	"context"
	"crypto/tls"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors"
	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/wire"
)

// needsCredentials leaves only the one-shot health check open, as probes have no credentials.
func needsCredentials(_ context.Context, call interceptors.CallMeta) bool {
	return call.FullMethod() != healthpb.Health_Check_FullMethodName
}

func (s *Server) authenticate(ctx context.Context) (context.Context, error) {
	caller, refusal := s.identify(ctx)
	if refusal != nil {
		return nil, refusal
	}
	return access.WithCaller(ctx, caller), nil
}

func (s *Server) identify(ctx context.Context) (*access.Caller, *wire.Error) {
	var state *tls.ConnectionState
	if info, secure := connectionOf(ctx).AuthInfo.(credentials.TLSInfo); secure {
		state = &info.State
	}
	token := ""
	if headers := metadata.ValueFromIncomingContext(ctx, "authorization"); len(headers) > 0 {
		token = access.BearerToken(headers[0])
	}
	caller, err := s.guard.Authenticate(state, token)
	if err != nil {
		from, _ := peer.FromContext(ctx)
		s.log.Warn("caller refused", zap.Stringer("from", from.Addr), zap.Error(err))
		return nil, wire.Errorf(pb.Reason_REASON_UNAUTHENTICATED, "%v", err)
	}
	return caller, nil
}

// authorizeRequest checks the names in an Acquire message. Later messages have none, so a change
// of the rules takes no lock away.
func (s *Server) authorizeRequest(caller *access.Caller, m *pb.AcquireRequest) *wire.Error {
	for _, name := range m.GetNames() {
		if denial := s.authorize(caller, access.Acquire, name); denial != nil {
			return denial
		}
	}
	if m.GetName() == "" {
		return nil
	}
	return s.authorize(caller, access.Acquire, m.GetName())
}

func (s *Server) authorize(caller *access.Caller, action access.Action, name string) *wire.Error {
	if caller.May(action, name) {
		return nil
	}
	return s.deny(caller, action, name)
}

func (s *Server) deny(caller *access.Caller, action access.Action, name string) *wire.Error {
	denial := wire.Errorf(pb.Reason_REASON_DENIED, "no rule lets %q %s %.512q", caller.Identity(), action, name)
	s.log.Warn("call denied", zap.Error(denial))
	return denial
}

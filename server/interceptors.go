package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/selector"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

func (s *Server) interceptors() []grpc.ServerOption {
	unary, stream := s.chains()
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(unary...), grpc.ChainStreamInterceptor(stream...)}
}

// chains lists all interceptors, outermost first. Calls over HTTP pass the unary ones too.
func (s *Server) chains() (unary []grpc.UnaryServerInterceptor, stream []grpc.StreamServerInterceptor) {
	// Even a line that is never printed would cost a good part of a lock.
	if s.log.Core().Enabled(zap.DebugLevel) {
		logger := logging.LoggerFunc(s.logCall)
		options := []logging.Option{logging.WithLogOnEvents(logging.FinishCall), logging.WithLevels(levelOf)}
		unary = append(unary, logging.UnaryServerInterceptor(logger, options...))
		stream = append(stream, logging.StreamServerInterceptor(logger, options...))
	}
	onPanic := recovery.WithRecoveryHandler(s.recovered)
	unary = append(unary, unaryReasonTrailer, recovery.UnaryServerInterceptor(onPanic))
	stream = append(stream, streamReasonTrailer, recovery.StreamServerInterceptor(onPanic))
	if s.guard.Authenticates() {
		guarded := selector.MatchFunc(needsCredentials)
		unary = append(unary, selector.UnaryServerInterceptor(auth.UnaryServerInterceptor(s.authenticate), guarded))
		stream = append(stream, selector.StreamServerInterceptor(auth.StreamServerInterceptor(s.authenticate), guarded))
	}
	return unary, append(stream, s.limitCalls)
}

// levelOf keeps everyday outcomes, such as busy, from looking like trouble.
func levelOf(code codes.Code) logging.Level {
	if code == codes.Internal || code == codes.Unknown {
		return logging.LevelError
	}
	return logging.LevelDebug
}

var zapLevels = map[logging.Level]zapcore.Level{
	logging.LevelDebug: zap.DebugLevel,
	logging.LevelInfo:  zap.InfoLevel,
	logging.LevelWarn:  zap.WarnLevel,
	logging.LevelError: zap.ErrorLevel,
}

func (s *Server) logCall(_ context.Context, level logging.Level, message string, fields ...any) {
	s.log.Sugar().Logw(zapLevels[level], message, fields...)
}

// recovered keeps the stack in the log, where the default handler would send it to the client.
func (s *Server) recovered(cause any) error {
	s.log.Error("panic in a call", zap.String("cause", fmt.Sprint(cause)), zap.Stack("stack"))
	return wire.Errorf(pb.Reason_REASON_INTERNAL, "internal error; the broker's log has the details")
}

func unaryReasonTrailer(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	response, err := next(ctx, request)
	setReasonTrailer(ctx, err)
	return response, err
}

func streamReasonTrailer(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	err := next(service, stream)
	setReasonTrailer(stream.Context(), err)
	return err
}

func setReasonTrailer(ctx context.Context, err error) {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		_ = grpc.SetTrailer(ctx, failure.Trailer()) // it fails only if the client has gone
	}
}

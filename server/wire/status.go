// Package wire translates between the engine's types and the API's messages.
package wire

import (
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

const (
	errorDomain   = "lockbroker"
	reasonTrailer = "lockbroker-reason"
	retryTrailer  = "lockbroker-retry-after-ms"
)

var reasons = map[lockengine.Reason]pb.Reason{
	lockengine.Busy:              pb.Reason_REASON_BUSY,
	lockengine.Invalid:           pb.Reason_REASON_INVALID_REQUEST,
	lockengine.LimitExceeded:     pb.Reason_REASON_LIMIT_EXCEEDED,
	lockengine.NoZooKeeper:       pb.Reason_REASON_NO_ZOOKEEPER,
	lockengine.Stopping:          pb.Reason_REASON_BROKER_STOPPING,
	lockengine.SessionLost:       pb.Reason_REASON_SESSION_LOST,
	lockengine.HolderUnreachable: pb.Reason_REASON_HOLDER_UNREACHABLE,
	lockengine.KindMismatch:      pb.Reason_REASON_KIND_MISMATCH,
	lockengine.LeaseExpired:      pb.Reason_REASON_LEASE_EXPIRED,
	lockengine.Revoked:           pb.Reason_REASON_REVOKED,
	lockengine.ZnodeDeleted:      pb.Reason_REASON_ZNODE_DELETED,
}

func codeOf(reason pb.Reason) codes.Code {
	switch reason {
	case pb.Reason_REASON_BUSY:
		return codes.Aborted
	case pb.Reason_REASON_INVALID_REQUEST:
		return codes.InvalidArgument
	case pb.Reason_REASON_LIMIT_EXCEEDED:
		return codes.ResourceExhausted
	case pb.Reason_REASON_NO_ZOOKEEPER, pb.Reason_REASON_BROKER_STOPPING,
		pb.Reason_REASON_SESSION_LOST, pb.Reason_REASON_HOLDER_UNREACHABLE:
		return codes.Unavailable
	case pb.Reason_REASON_KIND_MISMATCH, pb.Reason_REASON_LEASE_EXPIRED,
		pb.Reason_REASON_REVOKED, pb.Reason_REASON_ZNODE_DELETED:
		return codes.FailedPrecondition
	case pb.Reason_REASON_UNAUTHENTICATED:
		return codes.Unauthenticated
	case pb.Reason_REASON_DENIED:
		return codes.PermissionDenied
	default:
		return codes.Internal
	}
}

// Error is a failure as the API reports it.
type Error struct {
	Reason  pb.Reason
	Message string
	// State shows the holders behind a busy answer.
	State *lockengine.State
	// RetryAfter, if above zero, says that a limit will pass.
	RetryAfter time.Duration
	// Deadlock is why a wait was failed before its time.
	Deadlock *pb.Deadlock
}

// FromEngine translates an engine error, which must not be nil.
func FromEngine(err *lockengine.Error) *Error {
	return &Error{Reason: reasons[err.Reason], Message: err.Message, RetryAfter: err.RetryAfter}
}

func (e *Error) Error() string { return e.Message }

// GRPCStatus lets a handler return the error as it is.
func (e *Error) GRPCStatus() *status.Status {
	details := []protoadapt.MessageV1{&errdetails.ErrorInfo{Domain: errorDomain, Reason: e.Reason.String()}}
	if e.State != nil {
		details = append(details, LockState(e.State))
	}
	if e.Deadlock != nil {
		details = append(details, e.Deadlock)
	}
	if e.RetryAfter > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(e.RetryAfter)})
	}
	plain := status.New(codeOf(e.Reason), e.Message)
	if detailed, err := plain.WithDetails(details...); err == nil {
		return detailed
	}
	return plain
}

// Failure is the error as the end of a channel.
func (e *Error) Failure() *pb.Failure {
	failure := &pb.Failure{Reason: e.Reason, Message: e.Message, Deadlock: e.Deadlock}
	if e.State != nil {
		failure.Lock = LockState(e.State)
	}
	if e.RetryAfter > 0 {
		failure.RetryAfter = durationpb.New(e.RetryAfter)
	}
	return failure
}

// Trailer repeats the reason and the retry delay for clients that cannot decode status details.
func (e *Error) Trailer() metadata.MD {
	trailer := metadata.Pairs(reasonTrailer, e.Reason.String())
	if e.RetryAfter > 0 {
		trailer.Set(retryTrailer, strconv.FormatInt(max(e.RetryAfter.Milliseconds(), 1), 10))
	}
	return trailer
}

package lockbroker

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// The kinds of failure, for errors.Is.
var (
	// ErrBusy means that someone else held or awaited the lock for as long as the caller would wait.
	ErrBusy = errors.New("lock is busy")
	// ErrLost means that a lock was held and no longer is.
	ErrLost = errors.New("lock was lost")
	// ErrUnavailable means that no broker could answer. It says nothing about the lock.
	ErrUnavailable = errors.New("lockbroker is unavailable")
	// ErrInvalid means that the request or the options are wrong.
	ErrInvalid = errors.New("invalid request")
	// ErrDenied means that the credentials are missing or wrong, or do not allow the call.
	ErrDenied = errors.New("access denied")
	// ErrMismatch means that the name is in use as another kind of lock, or with other permits.
	ErrMismatch = errors.New("name is in use as another kind of lock")
	// ErrLimit means that one of the broker's limits was reached.
	ErrLimit = errors.New("limit exceeded")
	// ErrInternal means a fault in the broker.
	ErrInternal = errors.New("fault in the broker")
)

var (
	// ErrReleased is what Lease.Err returns after Release.
	ErrReleased = errors.New("lock was released")
	// ErrClosed means that the client has been closed.
	ErrClosed = errors.New("lockbroker client is closed")
)

// Reason is the broker's exact cause of a failure.
type Reason = pb.Reason

// Error is a failed call or a lost lock.
type Error struct {
	// Kind is ErrBusy, ErrLost or one of their siblings.
	Kind error
	// Reason is REASON_UNSPECIFIED unless a broker gave one, or the lease's deadline passed.
	Reason Reason
	// Message is for people.
	Message string
	// Holders goes with ErrBusy: up to 16 of them, if the broker could read them.
	Holders []*Contender

	cause error
}

func (e *Error) Error() string { return e.Kind.Error() + ": " + e.Message }

// Unwrap returns Kind, and the underlying error if there is one.
func (e *Error) Unwrap() []error {
	if e.cause == nil {
		return []error{e.Kind}
	}
	return []error{e.Kind, e.cause}
}

var kindOfReason = map[Reason]error{
	pb.Reason_REASON_BUSY:            ErrBusy,
	pb.Reason_REASON_INVALID_REQUEST: ErrInvalid,
	pb.Reason_REASON_LIMIT_EXCEEDED:  ErrLimit,
	pb.Reason_REASON_KIND_MISMATCH:   ErrMismatch,
	pb.Reason_REASON_UNAUTHENTICATED: ErrDenied,
	pb.Reason_REASON_DENIED:          ErrDenied,
	pb.Reason_REASON_INTERNAL:        ErrInternal,
}

// fromStatus reads a gRPC error. With no known reason it came from gRPC or a proxy: unavailable.
func fromStatus(err error) *Error {
	if failure, ok := err.(channelFailure); ok { //nolint:errorlint // nothing wraps it
		kind := cmp.Or(kindOfReason[failure.GetReason()], ErrUnavailable)
		return &Error{Kind: kind, Reason: failure.GetReason(), Message: failure.GetMessage(), Holders: failure.GetLock().GetHolders()}
	}
	s := status.Convert(err)
	e := &Error{Kind: ErrUnavailable, Message: s.Message(), cause: err}
	for _, detail := range s.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			if detail.GetDomain() == "lockbroker" {
				e.Reason = Reason(pb.Reason_value[detail.GetReason()])
			}
		case *pb.LockState:
			e.Holders = detail.GetHolders()
		}
	}
	if kind, ok := kindOfReason[e.Reason]; ok {
		e.Kind = kind
	}
	return e
}

func invalid(cause error) *Error {
	return &Error{Kind: ErrInvalid, Message: cause.Error(), cause: cause}
}

var lossMessages = map[Reason]string{
	pb.Reason_REASON_LEASE_EXPIRED:   "its lease ran out",
	pb.Reason_REASON_REVOKED:         "it was revoked",
	pb.Reason_REASON_ZNODE_DELETED:   "its znode was deleted",
	pb.Reason_REASON_SESSION_LOST:    "the broker's ZooKeeper session ended",
	pb.Reason_REASON_BROKER_STOPPING: "the broker stopped",
}

func lostError(name string, reason Reason) *Error {
	why, ok := lossMessages[reason]
	if !ok {
		why = "the broker ended its lease with " + reason.String()
	}
	return &Error{Kind: ErrLost, Reason: reason, Message: fmt.Sprintf("%q: %s", name, why)}
}

func closedError(name string) *Error {
	return &Error{Kind: ErrLost, Message: fmt.Sprintf("%q: the client was closed", name), cause: ErrClosed}
}

// failures keeps the latest failure of each broker, to explain why none would do.
type failures []failure

type failure struct {
	broker string
	err    *Error
}

var (
	errSilent  = &Error{Kind: ErrUnavailable, Message: "no answer"}
	errDropped = &Error{Kind: ErrUnavailable, Message: "it dropped the request, or sent it elsewhere"}
)

func (f *failures) add(broker string, err *Error) {
	for i := range *f {
		if (*f)[i].broker == broker {
			*f = append((*f)[:i], (*f)[i+1:]...)
			break
		}
	}
	*f = append(*f, failure{broker, err})
}

func (f *failures) unavailable() *Error {
	e := &Error{Kind: ErrUnavailable}
	parts := make([]string, len(*f))
	for i, failure := range *f {
		parts[i] = failure.broker + ": " + failure.err.Message
		if failure.err.Reason != pb.Reason_REASON_UNSPECIFIED || e.Reason == pb.Reason_REASON_UNSPECIFIED {
			e.Reason, e.cause = failure.err.Reason, failure.err.cause
		}
	}
	e.Message = strings.Join(parts, "; ")
	return e
}

package lockbroker

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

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

// ErrDeadlock is matched by an ErrBusy that came early, because the wait could never have ended: the
// locks that the caller holds are awaited by those that it waits for. Release them before trying again.
var ErrDeadlock = errors.New("deadlock")

var (
	// ErrReleased is what a lease's Err and Downgrade return after Release.
	ErrReleased = errors.New("lock was released")
	// ErrClosed means that the client has been closed.
	ErrClosed = errors.New("lockbroker client is closed")
)

// Lost comes before closed, as a loss by Close matches both.
var kinds = []struct {
	word string
	err  error
}{
	{"busy", ErrBusy}, {"lost", ErrLost}, {"unavailable", ErrUnavailable}, {"invalid", ErrInvalid},
	{"denied", ErrDenied}, {"mismatch", ErrMismatch}, {"limit", ErrLimit}, {"internal", ErrInternal},
	{"closed", ErrClosed}, {"released", ErrReleased},
}

// KindOf returns the word that every SDK has for an error's kind: busy, lost, unavailable, invalid,
// denied, mismatch, limit, internal, closed or released. For any other error it is empty.
func KindOf(err error) string {
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			return kind.word
		}
	}
	return ""
}

// Reason is the broker's exact cause of a failure.
type Reason = pb.Reason

// DeadlockStep is one wait in a deadlock.
type DeadlockStep = pb.DeadlockStep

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
	// Cycle goes with ErrDeadlock. It starts with the caller's own wait.
	Cycle []*DeadlockStep
	// RetryAfter goes with ErrLimit if the broker is overloaded, and the call could not wait this long.
	RetryAfter time.Duration

	cause error
}

func (e *Error) Error() string { return e.Kind.Error() + ": " + e.Message }

// Is matches ErrDeadlock if there is a Cycle.
func (e *Error) Is(target error) bool { return target == ErrDeadlock && len(e.Cycle) > 0 }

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
	if read, ok := err.(*Error); ok { //nolint:errorlint // a channel's end, which nothing wraps
		return read
	}
	s := status.Convert(err)
	failure := &pb.Failure{Message: s.Message()}
	for _, detail := range s.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			if detail.GetDomain() == "lockbroker" {
				failure.Reason = Reason(pb.Reason_value[detail.GetReason()])
			}
		case *errdetails.RetryInfo:
			failure.RetryAfter = detail.GetRetryDelay()
		case *pb.LockState:
			failure.Lock = detail
		case *pb.Deadlock:
			failure.Deadlock = detail
		}
	}
	e := fromFailure(failure)
	e.cause = err
	return e
}

func fromFailure(failure *pb.Failure) *Error {
	e := &Error{
		Kind: cmp.Or(kindOfReason[failure.GetReason()], ErrUnavailable), Reason: failure.GetReason(),
		Message: failure.GetMessage(), Holders: failure.GetLock().GetHolders(), Cycle: failure.GetDeadlock().GetCycle(),
	}
	if len(e.Cycle) == 0 {
		e.Message += heldBy(failure.GetLock())
	}
	if delay := failure.GetRetryAfter(); delay != nil && e.Reason == pb.Reason_REASON_LIMIT_EXCEEDED {
		e.RetryAfter = max(delay.AsDuration(), time.Millisecond)
	}
	return e
}

func heldBy(lock *LockState) string {
	holders := lock.GetHolders()
	if len(holders) == 0 {
		return ""
	}
	text := ", held by " + strconv.Quote(holders[0].GetOwner())
	if others := max(int(lock.GetHolderCount()), len(holders)) - 1; others > 0 {
		text += fmt.Sprintf(" and %d more", others)
	}
	return text
}

// retryDelay is 0 unless err is an overloaded broker's refusal.
func retryDelay(err error) time.Duration {
	if e := (*Error)(nil); errors.As(err, &e) {
		return e.RetryAfter
	}
	return 0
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

package lockbroker

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// failures has the latest failure of each broker that a call has tried, oldest first.
type failures []failure

type failure struct {
	broker *endpoint
	err    *Error
}

var (
	errSilent     = &Error{Kind: ErrUnavailable, Message: "no answer"}
	errMoved      = &Error{Kind: ErrUnavailable, Message: "it is stopping, or has lost ZooKeeper"}
	errOverloaded = &Error{Kind: ErrLimit, Reason: pb.Reason_REASON_LIMIT_EXCEEDED, Message: "the brokers are overloaded"}
	errDropped    = &Error{Kind: ErrUnavailable, Message: "it dropped the request"}

	errHoldsIgnored = &Error{
		Kind: ErrInvalid, Reason: pb.Reason_REASON_INVALID_REQUEST,
		Message: "the broker is too old for a minimum or maximum hold; upgrade it",
	}
	errNoLeaseCalls = &Error{Kind: ErrInvalid, Message: "the broker is too old for leases that outlive their process; upgrade it"}
)

func (f *failures) add(broker *endpoint, err *Error) {
	*f = append(slices.DeleteFunc(*f, func(old failure) bool { return old.broker == broker }), failure{broker, err})
}

func (f failures) has(broker *endpoint) bool {
	return slices.ContainsFunc(f, func(one failure) bool { return one.broker == broker })
}

func (f failures) latest(count int) failures { return f[max(len(f)-count, 0):] }

// verdict is the error of a call that every broker has failed.
func (f failures) verdict() *Error {
	if !slices.ContainsFunc(f, func(one failure) bool { return one.err != errNoLeaseCalls }) {
		return errNoLeaseCalls
	}
	return cmp.Or(f.overloaded(), f.unavailable())
}

// overloaded returns the refusal with the longest retry delay, or nil.
func (f failures) overloaded() (longest *Error) {
	for _, one := range f {
		if one.err.RetryAfter > 0 && (longest == nil || one.err.RetryAfter > longest.RetryAfter) {
			longest = one.err
		}
	}
	return longest
}

// unavailable explains why no broker would do.
func (f failures) unavailable() *Error {
	e := &Error{Kind: ErrUnavailable}
	parts := make([]string, len(f))
	for i, one := range f {
		parts[i] = one.broker.String() + ": " + one.err.Message
		if one.err.Reason != pb.Reason_REASON_UNSPECIFIED || e.Reason == pb.Reason_REASON_UNSPECIFIED {
			e.Reason, e.cause = one.err.Reason, one.err.cause
		}
	}
	e.Message = strings.Join(parts, "; ")
	return e
}

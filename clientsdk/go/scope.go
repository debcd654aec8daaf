package lockbroker

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// WhileHolding tells the broker of a lock that the caller holds while it waits, and that the request's
// context does not know of. It may be given many times. A deadlock through such a lock is only logged,
// unless the request has FailOnDeadlock.
func WhileHolding(name string, token int64) Option {
	return func(r *request) { r.holding = append(r.holding, &pb.HeldLock{Name: name, FencingToken: token}) }
}

// FailOnDeadlock says that every lock of the request's context, and of WhileHolding, stays held for as
// long as this request waits. Without it, only those count whose Do or Lead is running on the calling
// goroutine, and that have no maximum hold.
func FailOnDeadlock() Option { return func(r *request) { r.failOnDeadlock = true } }

type scopeKey struct{}

func (c *leaseContext) Value(key any) any {
	if key == (scopeKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// scopeOf returns the innermost lease's context that ctx derives from, or nil.
func scopeOf(ctx context.Context) *leaseContext {
	scope, _ := ctx.Value(scopeKey{}).(*leaseContext)
	return scope
}

// enclose calls work from a frame that shows the lease's address in a stack trace, as an array is
// passed on the stack. Go has no other way to tell goroutines apart that costs nothing until it is used.
//
//go:noinline
func enclose(ctx context.Context, marker [2]*Lease, work func(context.Context, *Lease) error) error {
	return work(ctx, marker[0])
}

// A trace has 100 frames at most. A marker that is cut off only makes its hold uncertain.
var traces = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func encloses(trace []byte, lease *Lease) bool {
	for line := range bytes.Lines(trace) {
		if bytes.Contains(line, []byte("clientsdk/go.enclose(")) && bytes.Contains(line, fmt.Appendf(nil, "}, {%p, 0x0}", lease)) {
			return true
		}
	}
	return false
}

// scope returns what the caller holds, or nil if that is nothing or the request cannot wait.
func (r *request) scope(ctx context.Context, c *Client, enclosing *leaseContext) *pb.Scope {
	wait := r.message.GetWait()
	if wait != nil && wait.AsDuration() == 0 {
		return nil
	}
	var trace []byte
	if enclosing != nil && !r.failOnDeadlock {
		buffer, _ := traces.Get().(*[32 << 10]byte)
		defer traces.Put(buffer)
		trace = buffer[:runtime.Stack(buffer[:], false)]
	}
	var certain, uncertain []*pb.HeldLock
	for ; enclosing != nil; enclosing = scopeOf(enclosing.Context) {
		switch l := enclosing.lease; {
		case l.client.brokers.canonical != c.brokers.canonical || !l.Held():
		case l.request.message.GetMaxHold().AsDuration() == 0 && encloses(trace, l):
			certain = append(certain, l.heldLocks()...)
		default:
			uncertain = append(uncertain, l.heldLocks()...)
		}
	}
	scope := &pb.Scope{Holds: certain, Blocked: r.failOnDeadlock || certain != nil}
	if certain == nil {
		scope.Holds = slices.Concat(uncertain, r.holding)
	}
	if scope.Holds = r.thatFit(scope.GetHolds()); len(scope.GetHolds()) == 0 {
		return nil
	}
	if deadline, limited := ctx.Deadline(); limited && (wait == nil || time.Until(deadline) < wait.AsDuration()) {
		scope.GivesUpIn = durationpb.New(max(time.Until(deadline), 0))
	}
	return scope
}

func (l *Lease) heldLocks() (held []*pb.HeldLock) {
	for i, token := range l.Tokens() {
		held = append(held, &pb.HeldLock{Name: l.request.names()[i], FencingToken: token})
	}
	return held
}

// thatFit keeps a request with a scope about as small as the largest without one.
func (r *request) thatFit(holds []*pb.HeldLock) []*pb.HeldLock {
	room := maxNames * maxName
	for _, name := range r.names() {
		room -= len(name)
	}
	for i, held := range holds {
		if room -= len(held.GetName()); room < 0 || i == maxNames {
			return holds[:i]
		}
	}
	return holds
}

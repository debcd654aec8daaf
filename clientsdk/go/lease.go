package lockbroker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
)

// Lease is a held lock. It is safe for concurrent use, and must be released.
type Lease struct {
	client  *Client
	request request

	mu      sync.Mutex
	changed sync.Cond // on mu
	machine *protocol.Machine
	driver

	granted    bool
	downgraded bool
	shortening bool // no broker has yet answered since the lease was abandoned
	overdue    bool // its release goes on, but nobody waits for that
	done       bool
	ended      error // why the caller may no longer use the lock, or wait for it
	result     error // what Release returns, once done or overdue

	// These are made on demand, as most leases need none of them.
	context  context.Context
	cancels  []context.CancelCauseFunc
	extended chan struct{}
}

// Name returns the lock's name, or the first of several.
func (l *Lease) Name() string {
	return l.request.names()[0]
}

// Token returns the fencing token. Pass it to whatever the lock protects, and have that refuse
// tokens below the highest that it has seen. With several names it is the first one's.
func (l *Lease) Token() int64 { return l.machine.Grant().GetFencingToken() }

// Tokens returns a token for each name, in the order of the request.
func (l *Lease) Tokens() []int64 {
	if tokens := l.machine.Grant().GetFencingTokens(); len(tokens) > 0 {
		return slices.Clone(tokens)
	}
	return []int64{l.Token()}
}

// Held says whether the lock is held at this moment. Once false, it stays false.
func (l *Lease) Held() bool { return l.Err() == nil }

// Err is nil while the lock is held, and then ErrReleased or an error that matches ErrLost. It
// reads the clock, so it is right even in a process that has just been woken.
func (l *Lease) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.check()
}

func (l *Lease) check() error {
	if at := now(); l.ended == nil && !l.machine.Held(at) {
		l.apply(l.machine.Wake(at))
	}
	return l.ended
}

// Context returns a context that ends on loss or release. Its context.Cause is the lease's Err.
func (l *Lease) Context() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.context == nil {
		l.context = l.bindLocked(context.WithCancelCause(context.Background()))
	}
	return l.context
}

// bind returns a context that ends with the parent or with the lease.
func (l *Lease) bind(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bindLocked(ctx, cancel)
}

func (l *Lease) bindLocked(ctx context.Context, cancel context.CancelCauseFunc) context.Context {
	if l.ended != nil {
		cancel(l.ended)
	} else {
		l.cancels = append(l.cancels, cancel)
	}
	return &leaseContext{ctx, l}
}

// leaseContext reads the clock when asked, as timers have not yet fired just after a pause. It
// also tells the requests that are made with it what their caller holds.
type leaseContext struct {
	context.Context
	lease *Lease
}

func (c *leaseContext) Done() <-chan struct{} {
	_ = c.lease.Err()
	return c.Context.Done()
}

func (c *leaseContext) Err() error {
	_ = c.lease.Err()
	return c.Context.Err()
}

// Deadline returns when the lock will be lost unless it is renewed first. Nobody else is granted
// it before then, unless it is released, the client is closed or an outsider deletes its znode. Go's
// clock does not count a suspend, so call this anew for each check.
func (l *Lease) Deadline() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Add(l.machine.Deadline() - now())
}

// Extended returns a channel that is closed when the deadline next moves. To miss no move, call it
// before Deadline. It is not closed when the lease ends, so wait on Context too.
func (l *Lease) Extended() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.extended == nil {
		l.extended = make(chan struct{})
	}
	return l.extended
}

// Downgrade turns an exclusive hold into a shared one, with no gap and the same token. Stop
// writing first. If ctx ends, the downgrade still goes ahead. It is ErrInvalid for a lock that is
// not fair and exclusive, or is in a shared directory.
func (l *Lease) Downgrade(ctx context.Context) error {
	if err := l.askForDowngrade(); err != nil {
		return err
	}
	if err := l.await(ctx, func() bool { return l.ended != nil || l.downgraded }); err != nil {
		return err
	}
	return l.Err()
}

func (l *Lease) askForDowngrade() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return l.ended
	}
	actions, err := l.machine.Downgrade(now())
	l.apply(actions)
	if errors.Is(err, protocol.ErrCannotDowngrade) {
		return invalid(err)
	}
	return nil
}

// await waits for a condition, which it checks under the mutex, or for the end of ctx.
func (l *Lease) await(ctx context.Context, condition func() bool) error {
	var cancelled error // Asking ctx under the mutex would deadlock if it is this lease's own.
	defer context.AfterFunc(ctx, func() {
		err := ctx.Err()
		l.mu.Lock()
		defer l.mu.Unlock()
		cancelled = err
		l.changed.Broadcast()
	})()

	l.mu.Lock()
	defer l.mu.Unlock()
	for !condition() {
		if cancelled != nil {
			return cancelled
		}
		l.changed.Wait()
	}
	return nil
}

// Release gives the lock up. It returns nil once a broker has confirmed that the lock is free or
// handed on, and ErrLost if the lock did not last until now. Otherwise, after trying every broker
// until the deadline and for at least 2 s, it returns ErrUnavailable, and the lock frees by itself.
// It returns that after 20 s at most, and then goes on trying in the background. It may be repeated.
// Call it after a loss too: that can pass the lock on sooner.
func (l *Lease) Release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(ErrReleased)
	for !l.done && !l.overdue {
		l.changed.Wait()
	}
	if errors.Is(l.ended, ErrLost) {
		return l.ended
	}
	return l.result
}

// release ends the caller's contexts before the message leaves, and after any loss that is due.
func (l *Lease) release(why error) {
	actions := l.machine.Release(now())
	if !slices.ContainsFunc(actions, func(a protocol.Action) bool { return a.Kind == protocol.Lost }) {
		l.end(why)
	}
	l.apply(actions)
}

// end stops the caller's use of the lock. The first cause stands.
func (l *Lease) end(why error) (first bool) {
	if l.ended != nil {
		return false
	}
	l.ended = why
	for _, cancel := range l.cancels {
		cancel(why)
	}
	l.changed.Broadcast()
	return true
}

// abandon is for a client that is closing. The caller hears of it before the promise is shortened.
func (l *Lease) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.granted {
		l.end(closedError(l.Name()))
	} else {
		l.end(ErrClosed)
	}
	actions := l.machine.Abandon(now())
	l.shortening = l.shortening || len(actions) > 0
	l.apply(actions)
}

// awaitAbandoned waits until a broker knows all that it must if the process ends now.
func (l *Lease) awaitAbandoned(ctx context.Context) error {
	return l.await(ctx, func() bool { return l.done || !l.shortening && l.machine.Held(now()) })
}

func (l *Lease) isDone() bool { return l.done }

package server

import (
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc/status"

	"github.com/lockbroker/lockbroker/server/wire"
)

// outbox passes messages from the loop, which must never block, to a stream's goroutine, which may.
type outbox[T any] struct {
	supersedes func(next, unsent T) bool
	wake       chan struct{}

	mu     sync.Mutex
	unsent []T
	ended  bool
	err    *wire.Error
}

func newOutbox[T any](supersedes func(next, unsent T) bool) *outbox[T] {
	return &outbox[T]{supersedes: supersedes, wake: make(chan struct{}, 1)}
}

// Send queues a message.
func (o *outbox[T]) Send(m T) {
	o.mu.Lock()
	o.unsent = append(slices.DeleteFunc(o.unsent, func(unsent T) bool { return o.supersedes(m, unsent) }), m)
	o.mu.Unlock()
	o.notify()
}

// End queues the end of the stream.
func (o *outbox[T]) End(err *wire.Error) {
	o.mu.Lock()
	o.ended, o.err = true, err
	o.mu.Unlock()
	o.notify()
}

func (o *outbox[T]) notify() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// pump sends messages until End, or until the stream breaks. It returns the stream's status.
func (o *outbox[T]) pump(ctx context.Context, send func(T) error) (ended bool, err error) {
	for {
		select {
		case <-o.wake:
		case <-ctx.Done():
			return false, status.FromContextError(ctx.Err()).Err()
		}
		o.mu.Lock()
		messages, ended, failure := o.unsent, o.ended, o.err
		o.unsent = nil
		o.mu.Unlock()
		for _, m := range messages {
			if err := send(m); err != nil {
				return ended, err
			}
		}
		switch {
		case failure != nil:
			return true, failure
		case ended:
			return true, nil
		}
	}
}

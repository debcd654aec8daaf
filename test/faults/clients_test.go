package faults

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// patiently is a context for a call that only a bug keeps from ending.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(harness.Patience):
		t.Fatalf("timed out waiting for %s", what)
	}
	return value
}

func newClient(t *testing.T, address string) *lockbroker.Client {
	return newClientWith(t, lockbroker.Options{Address: address})
}

func newClientWith(t *testing.T, options lockbroker.Options) *lockbroker.Client {
	options.IgnoreEnvironment, options.Logger = true, slog.New(slog.DiscardHandler)
	client, err := lockbroker.New(options)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func reasonOf(err error) pb.Reason {
	if failure, ok := errors.AsType[*lockbroker.Error](err); ok {
		return failure.Reason
	}
	return pb.Reason_REASON_UNSPECIFIED
}

func acquire(t *testing.T, address, name string, options ...lockbroker.Option) *lockbroker.Lease {
	t.Helper()
	lease, err := newClient(t, address).Acquire(patiently(t), name, options...)
	must(t, err)
	return lease
}

func requireBusy(t *testing.T, address, name string) {
	t.Helper()
	if _, err := newClient(t, address).TryAcquire(patiently(t), name); !errors.Is(err, lockbroker.ErrBusy) {
		t.Fatalf("a try for %q: got %v, want busy", name, err)
	}
}

// awaitRenewal fails the test unless the lease is renewed once more.
func awaitRenewal(t *testing.T, lease *lockbroker.Lease) {
	t.Helper()
	select {
	case <-lease.Extended():
	case <-lease.Context().Done():
		t.Fatal(lease.Err())
	}
}

// outcome is how a wait ended, and when.
type outcome struct {
	lease *lockbroker.Lease
	err   error
	at    time.Time
}

// waiter is a request that has its place in a queue.
type waiter chan outcome

func enqueue(t *testing.T, address, name string, options ...lockbroker.Option) waiter {
	t.Helper()
	client, ctx, w := newClient(t, address), patiently(t), make(waiter, 1)
	queued, placed := context.WithCancel(ctx)
	go func() {
		defer placed()
		lease, err := client.Acquire(ctx, name, append(options, lockbroker.OnPosition(func(int) { placed() }))...)
		w <- outcome{lease, err, time.Now()}
	}()
	<-queued.Done()
	w.requireWaiting(t)
	return w
}

func (w waiter) requireWaiting(t *testing.T) {
	t.Helper()
	select {
	case o := <-w:
		t.Fatalf("the wait ended too soon, with the error %v", o.err)
	default:
	}
}

func (w waiter) awaitGrant(t *testing.T) outcome {
	t.Helper()
	o := <-w
	must(t, o.err)
	return o
}

// requireLossFirst waits for the waiter to succeed a holder whose lease must have run out before.
func (w waiter) requireLossFirst(t *testing.T, holder *lockbroker.Lease) outcome {
	t.Helper()
	o := w.awaitGrant(t)
	if err := holder.Err(); !errors.Is(err, lockbroker.ErrLost) {
		t.Errorf("after the next grant, the holder's Err is %v", err)
	}
	if early := holder.Deadline().Sub(o.at); early > 0 {
		t.Errorf("the waiter was granted %v before the holder's deadline", early)
	}
	requireRising(t, holder.Token(), o.lease.Token())
	return o
}

func requireRising(t *testing.T, earlier, later int64) {
	t.Helper()
	if later <= earlier {
		t.Errorf("token %d came after token %d", later, earlier)
	}
}

package lockbroker

import (
	"context"
	"errors"
	"slices"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Acquire waits for a lock. ctx limits the wait and has no effect on the hold. If it ends, Acquire
// leaves the queue before it returns ctx's error, allowing a second for the broker to confirm that.
func (c *Client) Acquire(ctx context.Context, name string, options ...Option) (*Lease, error) {
	lease := c.newLease(options)
	lease.request.message.Name = name
	return lease.acquire(ctx)
}

// TryAcquire takes a lock if that needs no wait. Otherwise the error is ErrBusy.
func (c *Client) TryAcquire(ctx context.Context, name string, options ...Option) (*Lease, error) {
	return c.Acquire(ctx, name, append(slices.Clip(options), WithWait(0))...)
}

// AcquireAll waits for up to 64 locks, and takes all or none. Their order cannot cause a deadlock.
func (c *Client) AcquireAll(ctx context.Context, names []string, options ...Option) (*Lease, error) {
	lease := c.newLease(options)
	lease.request.setNames(names)
	return lease.acquire(ctx)
}

// Campaign waits to lead an election. Followers see value for as long as the lease is held.
func (c *Client) Campaign(ctx context.Context, name, value string, options ...Option) (*Lease, error) {
	lease := c.newLease(options)
	lease.request.message.Name = name
	lease.request.message.Campaign = &pb.Campaign{Value: value}
	return lease.acquire(ctx)
}

// Do acquires a lock, runs work, and releases the lock, even if work panics. work's context ends
// with ctx or on a loss. Do returns work's error, joined with ErrLost if the lock did not last. A
// release that no broker confirms is not an error: the work was protected, and the lock will free.
// Pass work's context to the requests that it makes, so that a deadlock is found: see ErrDeadlock.
func (c *Client) Do(ctx context.Context, name string, work func(context.Context, *Lease) error, options ...Option) error {
	lease, err := c.Acquire(ctx, name, options...)
	if err != nil {
		return err
	}
	return lease.do(ctx, work)
}

// DoAll is Do with the locks of AcquireAll.
func (c *Client) DoAll(ctx context.Context, names []string, work func(context.Context, *Lease) error, options ...Option) error {
	lease, err := c.AcquireAll(ctx, names, options...)
	if err != nil {
		return err
	}
	return lease.do(ctx, work)
}

func (l *Lease) do(ctx context.Context, work func(context.Context, *Lease) error) (err error) {
	defer func() {
		if released := l.Release(); errors.Is(released, ErrLost) && !errors.Is(err, released) {
			err = errors.Join(err, released)
		}
	}()
	return enclose(l.bind(ctx), [2]*Lease{l}, work)
}

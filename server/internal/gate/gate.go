// Package gate bounds the queries that a broker works on at once, and each client's part of them.
package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// A query waits this long for its turn, behind at most this many of its client's.
	patience   = time.Second
	maxWaiting = 4096
	// Those who are refused are asked back one after another.
	retryGap                     = 250 * time.Microsecond
	minRetryAfter, maxRetryAfter = 500 * time.Millisecond, 5 * time.Second
)

// Overload refuses a query for now.
type Overload struct{ RetryAfter time.Duration }

func (*Overload) Error() string {
	return "this client's calls come faster than the broker can answer them"
}

// ErrTooManyWatches refuses a watch past a client's quota.
var ErrTooManyWatches = errors.New("too many watches")

// Gate is safe for concurrent use.
type Gate struct {
	all        *semaphore.Weighted
	capacity   int64
	maxWatches int

	mu      sync.Mutex
	clients map[string]*client
	shed    uint64
}

type client struct {
	share            *semaphore.Weighted
	queries, watches int
	nextRetry        time.Time
}

// New returns a gate for queries of so much weight together. A client may have half of it, and so many watches.
func New(capacity int64, maxWatches int) *Gate {
	return &Gate{all: semaphore.NewWeighted(capacity), capacity: capacity, maxWatches: maxWatches, clients: map[string]*client{}}
}

// change counts a client's queries and watches, and returns it with the new counts.
func (g *Gate) change(name string, queries, watches int) (c *client, nowQueries, nowWatches int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c = g.clients[name]; c == nil {
		c = &client{share: semaphore.NewWeighted(g.capacity / 2)}
		g.clients[name] = c
	}
	if c.queries, c.watches = c.queries+queries, c.watches+watches; c.queries+c.watches == 0 {
		delete(g.clients, name)
	}
	return c, c.queries, c.watches
}

// Query waits for a query's turn. If the caller goes meanwhile, no work is done for it.
func (g *Gate) Query(ctx context.Context, name string, weight int64) (done func(), err error) {
	c, queries, _ := g.change(name, +1, 0)
	leave := func() { g.change(name, -1, 0) }
	deadline := time.Now().Add(patience)
	if queries <= maxWaiting && acquire(ctx, c.share, weight, deadline) {
		if acquire(ctx, g.all, weight, deadline) {
			return func() {
				g.all.Release(weight)
				c.share.Release(weight)
				leave()
			}, nil
		}
		c.share.Release(weight)
	}
	defer leave()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, g.refuse(c, weight)
}

func acquire(ctx context.Context, s *semaphore.Weighted, weight int64, deadline time.Time) bool {
	if ctx.Err() == nil && s.TryAcquire(weight) { // the usual case needs no timer
		return true
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return s.Acquire(ctx, weight) == nil
}

func (g *Gate) refuse(c *client, weight int64) *Overload {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shed++
	delay := min(max(time.Until(c.nextRetry), minRetryAfter)+time.Duration(weight)*retryGap, maxRetryAfter)
	c.nextRetry = time.Now().Add(delay)
	return &Overload{RetryAfter: delay}
}

// Watch counts a watch until done is called.
func (g *Gate) Watch(name string) (done func(), err error) {
	done = func() { g.change(name, 0, -1) }
	if _, _, watches := g.change(name, 0, +1); watches > g.maxWatches {
		done()
		return nil, ErrTooManyWatches
	}
	return done, nil
}

// Shed counts the queries that were refused for overload.
func (g *Gate) Shed() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.shed
}

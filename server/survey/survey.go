// Package survey knows every lock on a root, for as long as a status page asks.
//
// ZooKeeper cannot say what has changed below a znode. So a survey reads each lock's directory once,
// watches it, and reads it again only when it changes. All pages share one, and all its reads are paced.
package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// DefaultMaxNames bounds a survey's memory, and its watches in ZooKeeper.
const DefaultMaxNames = 200_000

const (
	// linger is how long a survey outlasts the last question.
	linger = 10 * time.Second
	// A round reads what has changed since the last, a chunk at a time.
	roundGap  = time.Second
	chunkSize = 250
	// readTime paces all reads. So many children in a listing count as one more.
	readTime        = time.Second / 10_000
	childrenPerRead = 25
	// A new name shows only in a listing of its whole bucket. Where names come and go all the time,
	// this keeps that from costing more with each lock that is held.
	relistedPerRound = 5000
	// firstPatience lets a page that has just been opened start with everything, unless there is much.
	firstPatience = time.Second
)

// Reader is the broker's engine.
type Reader interface {
	Glance(context.Context, []lockengine.Listed) ([]lockengine.State, error)
	// State reads a name's whole queue, or else only its holders.
	State(ctx context.Context, name string, whole bool) (lockengine.State, error)
}

// Config sets a Survey up. MaxNames is optional.
type Config struct {
	Store    store.Store
	Layout   layout.Layout
	Reader   Reader
	MaxNames int
}

// Survey is safe for concurrent use. It holds and does nothing while nobody asks.
type Survey struct {
	config  Config
	details *details
	// viewing has the turn at going through all locks.
	viewing turn

	mu  sync.Mutex
	run *run
}

// run is a survey from a first question until nobody asks any more. The survey's mutex guards it.
type run struct {
	idle *time.Timer
	// started is closed when the first round has ended.
	started chan struct{}
	// After a broken connection, an older index is shown until the present one is complete.
	shown, present *index
	problem        error
	scans          map[Filter]scan
}

// New returns a survey that has not started.
func New(config Config) *Survey {
	config.MaxNames = cmp.Or(config.MaxNames, DefaultMaxNames)
	return &Survey{config: config, details: newDetails(config.Reader), viewing: newTurn()}
}

// attend starts a run, or keeps the present one going.
func (s *Survey) attend(ctx context.Context) *run {
	s.mu.Lock()
	if r := s.run; r != nil && r.idle.Stop() {
		defer s.mu.Unlock()
		r.idle.Reset(linger)
		return r
	}
	running, stop := context.WithCancel(context.Background())
	r := &run{started: make(chan struct{}), shown: newIndex(), scans: map[Filter]scan{}}
	r.present, s.run = r.shown, r
	r.idle = time.AfterFunc(linger, func() {
		stop()
		s.locked(func() {
			if s.run == r {
				s.run = nil
			}
		})
	})
	s.mu.Unlock()
	go s.follow(running, r)
	select {
	case <-r.started:
	case <-time.After(firstPatience):
	case <-ctx.Done():
	}
	return r
}

func (s *Survey) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Survey) follow(ctx context.Context, r *run) {
	broke := func(cause error) {
		s.locked(func() { r.problem = fmt.Errorf("the broker cannot reach ZooKeeper: %w", cause) })
	}
	started := sync.OnceFunc(func() { close(r.started) })
	for ctx.Err() == nil {
		t, allowance := openTree(ctx, s.config, broke), 0
		for t.alive.Err() == nil {
			begun := time.Now()
			allowance = min(allowance, 0) + relistedPerRound
			allowance -= s.round(t, r, allowance)
			started()
			sleep(t.alive, roundGap-time.Since(begun))
		}
		t.close()
		broke(context.Cause(t.alive))
		s.locked(func() {
			if r.present = newIndex(); !r.shown.complete() {
				r.shown = r.present
			}
		})
		sleep(ctx, roundGap)
	}
}

// round brings the index up to when it began, unless the tree ends. It returns what it has spent of the allowance.
func (s *Survey) round(t *tree, r *run, allowance int) int {
	begun := time.Now()
	var rechecks []string
	s.locked(func() { rechecks = r.present.takeRechecks(begun) })
	d, err := t.take(rechecks, allowance)
	for work, done := d.nodes, 0; err == nil && len(work) > 0; {
		chunk, paceFrom := work[:min(len(work), chunkSize)], time.Now()
		var l *listed
		var states []lockengine.State
		if l, err = t.list(chunk); err == nil {
			states, err = s.glance(t.alive, r, l.queues)
		}
		if err != nil {
			break
		}
		work, done = append(work[len(chunk):], l.found...), done+len(chunk)
		s.locked(func() {
			r.present.put(states)
			r.present.gaps, r.present.progress, r.problem = l.gaps, float64(done)/float64(done+len(work)), nil
		})
		reads := len(chunk) + l.children/childrenPerRead + readsFor(states...)
		sleep(t.alive, time.Duration(reads)*readTime-time.Since(paceFrom))
	}
	if err == nil {
		s.locked(func() {
			r.present.asOf, r.present.namesAsOf = begun, cmp.Or(d.deferredSince, begun)
			r.shown, r.problem = r.present, nil
		})
	}
	return d.spent
}

// glance tries until the broker can answer, as the queues' changes will not be told again.
func (s *Survey) glance(ctx context.Context, r *run, queues []lockengine.Listed) ([]lockengine.State, error) {
	for len(queues) > 0 {
		states, err := s.config.Reader.Glance(ctx, queues)
		if err == nil || ctx.Err() != nil {
			return states, errors.Join(err, ctx.Err())
		}
		s.locked(func() { r.problem = err })
		sleep(ctx, roundGap)
	}
	return nil, nil
}

// readsFor is about how many znodes were read for some states.
func readsFor(states ...lockengine.State) (reads int) {
	for i := range states {
		if reads += len(states[i].Holders) + len(states[i].Waiters); states[i].WaiterCount > 0 {
			reads += len(states[i].Holders) + 1 // their own waits
		}
	}
	return reads
}

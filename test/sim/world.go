// Package sim runs the real engine, lease code and client state machine in a simulated world of
// brokers, clients and ZooKeeper servers, and checks the guarantees. One seed is one run, and always
// the same run. docs/simulation.md is its manual.
package sim

import (
	"math/rand/v2"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// The prefix of names that are shared with other lock libraries.
const sharePrefix = "shared/"

// setup is what stays fixed during a run.
type setup struct {
	brokers int
	// timeout is ZooKeeper's session timeout, and latency the usual delay of one hop.
	timeout, latency time.Duration
	// drift is the most that a clock's rate may be off.
	drift         float64
	sessionBudget int
	shares        bool
	// observerTick, if set, is ZooKeeper's tick, and makes the brokers' servers observers behind one follower.
	observerTick time.Duration
	// ephemeralUpTo, if set, lets a ttl reach past the proof of a session.
	ephemeralUpTo time.Duration
	// nested means that holders may ask for more.
	nested bool
	// crowd means dozens of clients.
	crowd bool
	// lossless promises only faults that must cost no timed lease its lock or its place.
	lossless bool
}

type world struct {
	*simloop.Scheduler
	setup
	*report
	random  *rand.Rand
	layout  layout.Layout
	zk      *ensemble
	hosts   []*host
	clients []*client
	model   *model
	// tokenFloor is for the brokers that start from now on.
	tokenFloor int64
	// mendedAt is when every fault so far will be over, and noticed.
	mendedAt time.Duration

	// These let a fault or a query come at a telling moment. Each may be nil.
	onWrite, onCommit func(*broker, []store.Op)
	onFault           func()
	onResponse        func(*stream, *pb.AcquireResponse)
}

func (w *world) start(s setup) {
	w.setup = s
	w.layout = layout.Layout{Root: "/l"}
	if s.shares {
		w.layout.Shares = layout.Shares{{Prefix: sharePrefix, Path: "/foreign"}}
	}
	w.logf("world", "%d brokers, session timeout %v, latency %v, session budget %d, observers' tick %v, crowd %v, lossless %v",
		s.brokers, s.timeout, s.latency, s.sessionBudget, s.observerTick, s.crowd, s.lossless)
	w.model = newModel(w)
	w.zk = newEnsemble(w)
	for i := range s.brokers {
		h := &host{w: w, index: i}
		w.hosts = append(w.hosts, h)
		h.boot()
	}
	w.await("the brokers to serve", time.Minute, w.serving)
}

func (w *world) serving() bool {
	for _, h := range w.hosts {
		if h.broker.loop.Killed() || h.broker.engine.Health() != nil {
			return false
		}
	}
	return true
}

// await runs the world until done is true.
func (w *world) await(what string, limit time.Duration, done func() bool) {
	if !w.RunUntil(limit, done) {
		w.failf(liveness, "waited %v for %s", limit, what)
	}
}

func (w *world) newLoop() *simloop.Loop {
	return w.NewLoop(simloop.Clock{Offset: w.upTo(time.Hour), Drift: w.drift * (2*w.random.Float64() - 1)})
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit) + 1))
}

func pick[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

// some keeps each item with a chance of p, and one at least.
func some[T any](w *world, p float64, from []T) []T {
	var kept []T
	for _, item := range from {
		if w.chance(p) {
			kept = append(kept, item)
		}
	}
	if len(kept) == 0 {
		return []T{pick(w, from...)}
	}
	return kept
}

package lockengine_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

type request = pb.AcquireRequest

const ms = time.Millisecond

var span = durationpb.New

// world is brokers on virtual time, with clients that send whatever a test says. The simulation in
// test/sim has only clients that keep the rules.
type world struct {
	*simloop.Scheduler
	random  *rand.Rand
	zk      *memstore.Store
	layout  layout.Layout
	brokers []*broker
	clients []*client
	// refuses makes ZooKeeper refuse an operation, as an ACL or a quota would.
	refuses func(store.Op) bool
	refusal error
	// stallsWatches leaves every WatchChildren unanswered.
	stallsWatches bool
	// steadyLatency, if set, replaces the store's random delays.
	steadyLatency time.Duration
	calls
}

// calls counts what the brokers have asked of the store. ops is by kind, without the fences.
type calls struct {
	multis, gets, listings int
	ops                    [store.Check + 1]int
}

type broker struct {
	*simloop.Loop
	engine *lockengine.Engine
	leases *lease.Manager
}

func newWorld(seed uint64, brokers, sessionBudget int) *world {
	w := &world{Scheduler: simloop.New(), random: rand.New(rand.NewPCG(seed, 0)), zk: memstore.New()}
	w.layout = layout.Layout{Root: "/root", Shares: layout.Shares{{Prefix: "s/", Path: "/shared"}}}
	for i := range brokers {
		b := &broker{Loop: w.NewLoop(simloop.Clock{})}
		b.Do(func() {
			b.engine = lockengine.New(b, w, lockengine.Config{Layout: w.layout, Seed: &[32]byte{byte(i)}, SessionBudget: sessionBudget, EphemeralUpTo: time.Hour})
			b.leases = lease.NewManager(b, b.engine, lease.Limits{}, nil)
		})
		w.brokers = append(w.brokers, b)
	}
	w.RunFor(time.Second)
	return w
}

func (w *world) Open(l loop.Loop, listener store.Listener) store.Session {
	return fussySession{w.zk.Open(slowLoop{l, w}, listener), w}
}

// slowLoop delays the store's answers.
type slowLoop struct {
	loop.Loop
	w *world
}

func (l slowLoop) Soon(task func()) { l.After(0, task) }

func (l slowLoop) After(delay time.Duration, task func()) loop.Timer {
	return l.Loop.After(delay+cmp.Or(l.w.steadyLatency, ms/10+time.Duration(l.w.random.Int64N(int64(3*ms)))), task)
}

type fussySession struct {
	store.Session
	w *world
}

func (s fussySession) Get(path string, done func(store.Node, error)) {
	s.w.gets++
	s.Session.Get(path, done)
}

func (s fussySession) Children(path string, done func([]string, error)) {
	s.w.listings++
	s.Session.Children(path, done)
}

func (s fussySession) WatchChildren(path string, done func([]string, error), fired func(store.Event)) func() {
	if s.w.stallsWatches {
		return func() {}
	}
	return s.Session.WatchChildren(path, done, fired)
}

func (s fussySession) Multi(ops []store.Op, done func([]store.Result, error)) {
	s.w.multis++
	for _, op := range ops[1:] {
		s.w.ops[op.Kind]++
	}
	for i := 1; i < len(ops) && s.w.refuses != nil; i++ {
		if s.w.refuses(ops[i]) {
			s.Session.Get("/", func(_ store.Node, err error) {
				if err == nil {
					err = &store.OpError{Index: i, Err: cmp.Or(s.w.refusal, errors.New("not authorised"))}
				}
				done(nil, err)
			})
			return
		}
	}
	s.Session.Multi(ops, done)
}

type client struct {
	w      *world
	broker *broker
	stream *lease.Stream
	asked  *request
	// sent has the time of the request and of each heartbeat.
	sent     []time.Duration
	grant    *pb.Granted
	bookmark []byte
	deadline time.Duration
	err      *wire.Error
	// onMessage may be nil.
	onMessage func()

	shared, stopped, releasing, released, ended bool
	// honest clients have a lease id of their own, and keep the rules.
	honest bool
}

func (w *world) open(at int, m *request) *client {
	c := &client{w: w, broker: w.brokers[at], asked: m, sent: []time.Duration{w.Now()}, shared: m.GetMode() == pb.Mode_MODE_SHARED}
	w.clients = append(w.clients, c)
	c.broker.Do(func() { c.stream = c.broker.leases.Open("", c) })
	c.send(m)
	return c
}

func (c *client) Send(m *pb.AcquireResponse) {
	if c.ended || (m.GetGranted() != nil && c.grant != nil) {
		panic(fmt.Sprintf("%v came after the end, or twice", m))
	}
	if mark := slices.Concat(m.GetQueued().GetBookmark(), m.GetGranted().GetBookmark()); len(mark) > 0 {
		c.bookmark = mark
	}
	promise := m.GetRenewed()
	if !c.holds() {
		promise = nil
	}
	if m.GetGranted() != nil {
		c.grant, promise = m.GetGranted(), m.GetGranted().GetPromise()
	}
	if promise != nil {
		c.deadline = max(c.deadline, c.sent[promise.GetHeartbeat()]+promise.GetValidFor().AsDuration())
	}
	c.stopped, c.released = c.stopped || m.GetLost() != nil, m.GetReleased() != nil
	if c.onMessage != nil {
		c.onMessage()
	}
}

func (c *client) End(err *wire.Error) { c.ended, c.err = true, err }

func (c *client) holds() bool { return !c.stopped && c.w.Now() < c.deadline }

func (c *client) wants(name string) bool {
	return c.asked.GetName() == name || slices.Contains(c.asked.GetNames(), name)
}

func (c *client) send(m *request) {
	if !c.ended {
		c.broker.Do(func() { c.stream.Receive(m) })
	}
}

func (c *client) release() {
	c.stopped, c.releasing = true, true
	c.send(&request{Release: true})
}

func (c *client) heartbeat() {
	if c.asked.GetTtl() != nil && !c.ended {
		c.sent = append(c.sent, c.w.Now())
		c.send(&request{Heartbeat: uint64(len(c.sent) - 1)})
	}
}

func (c *client) close(socket bool) {
	if !c.ended {
		c.ended, c.stopped = true, c.stopped || socket
		c.broker.Do(func() { c.stream.Closed(socket) })
	}
}

func leaseID(n int) []byte { return fmt.Appendf(nil, "%016d", n) }

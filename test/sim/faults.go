package sim

import (
	"math"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// fault strikes at or near a broker. Whatever it breaks mends by itself.
type fault func(*faults, *broker)

// gentleFaults must cost no timed lease its lock or its place.
var gentleFaults = []fault{
	(*faults).resetConnections, (*faults).resetStream, (*faults).kill, (*faults).drain, (*faults).elect,
}

var allFaults = append([]fault{
	(*faults).cutOff, (*faults).holdRequests, (*faults).holdReplies, (*faults).isolateFollower, (*faults).lagFollower,
	(*faults).pauseBroker, (*faults).pauseClient, (*faults).crashClient, (*faults).cutClient, (*faults).delayResume,
	(*faults).isolateClient, (*faults).restartFollower, (*faults).deleteZnode, (*faults).useUpSequence,
	(*faults).exitClient, (*faults).stepClock,
}, gentleFaults...)

type faults struct {
	w     *world
	kinds []fault
	left  int
	until time.Duration
	// near is the stream that the present fault is about, if any.
	near *stream
}

// startFaults strikes at random times and, as most windows are far too short for that, also just
// as a write is sent or committed and as a client is answered.
func startFaults(w *world, span time.Duration) {
	f := &faults{w: w, kinds: some(w, 0.25, allFaults), left: pick(w, 0, 3, 8, 8, 20, 20, 40), until: w.Now() + span}
	if w.lossless {
		f.kinds, f.left = some(w, 0.5, gentleFaults), 4
	}
	for range f.left / 3 {
		w.After(w.upTo(span), func() { f.strike(pick(w, w.hosts...).broker, nil) })
	}
	odds := pick(w, 0.01, 0.04, 0.15)
	onWrite := func(b *broker, ops []store.Op) {
		near := w.model.streamBehind(ops)
		if len(ops) > 1 && w.chance(odds) || near != nil && near.number > 1 && w.chance(0.25) {
			w.After(0, func() { f.strike(b, near) })
		}
	}
	w.onWrite, w.onCommit = onWrite, onWrite
	w.onResponse = func(s *stream, m *pb.AcquireResponse) {
		if m.GetRenewed() == nil && w.chance(odds) {
			w.After(w.moment(), func() { f.strike(s.broker, s) })
		}
	}
}

func (f *faults) strike(b *broker, near *stream) {
	w := f.w
	if f.left == 0 || w.Now() >= f.until {
		return
	}
	f.left--
	f.near = near
	pick(w, f.kinds...)(f, b)
	if w.chance(0.4) {
		w.After(w.moment(), func() { f.strike(b, near) })
	}
	if w.onFault != nil {
		w.onFault()
	}
}

// span is anything from a hiccup to well over a session timeout.
func (f *faults) span() time.Duration {
	w := f.w
	span := w.upTo(pick(w, 20*w.latency, w.timeout/3, w.timeout, 5*w.timeout/2))
	if w.lossless {
		span = w.upTo(time.Second)
	}
	w.mendedAt = max(w.mendedAt, w.Now()+span+w.timeout/2)
	return span
}

// silence is how long a peer takes to notice a death.
func (f *faults) silence() time.Duration {
	if f.w.lossless {
		return 0
	}
	return pick(f.w, 0, f.span())
}

// withStream calls strike with a stream that is in use, if there is one.
func (f *faults) withStream(strike func(*stream)) {
	if open := f.w.model.open; f.near != nil {
		strike(f.near)
	} else if len(open) > 0 {
		strike(pick(f.w, open...).stream)
	}
}

func (f *faults) kill(b *broker)             { b.kill(f.silence(), f.span()) }
func (f *faults) drain(b *broker)            { b.drain(f.span()) }
func (f *faults) pauseBroker(b *broker)      { b.pause(f.span()) }
func (f *faults) cutOff(b *broker)           { b.host.cutOff(f.span()) }
func (f *faults) resetConnections(b *broker) { b.loseReplies(f.w.chance(0.5)) }

func (f *faults) elect(*broker) {
	span := f.span()
	f.w.logf("leader", "is replaced, which takes %v", span)
	f.w.zk.elect(span)
}

func (f *faults) stepClock(*broker) {
	size := pick(f.w, f.span(), time.Hour)
	step := pick(f.w, size, -size)
	f.w.logf("leader", "has its clock moved by %v", step)
	f.w.zk.skew, f.w.zk.wentBack = f.w.zk.skew+step, f.w.zk.wentBack || step < 0
	f.w.zk.steps++
}

// cutAround cuts some of the routes on the way from a broker to the leader.
func (f *faults) cutAround(b *broker, what string, routes func(*connection) []*route) {
	span := f.span()
	for _, c := range b.connections() {
		f.w.logf(b.name, "is on %s, where %s for %v", c.follower.name, what, span)
		f.w.cut(span, routes(c)...)
	}
}

func (f *faults) holdRequests(b *broker) {
	f.cutAround(b, "its requests are held up", func(c *connection) []*route { return []*route{&c.routes.out} })
}

func (f *faults) holdReplies(b *broker) {
	f.cutAround(b, "its replies are held up", func(c *connection) []*route { return []*route{&c.routes.back} })
}

func (f *faults) lagFollower(b *broker) {
	f.cutAround(b, "commits are held up", func(c *connection) []*route { return []*route{&f.w.zk.anyLink(c.follower).back} })
}

func (f *faults) isolateFollower(b *broker) {
	f.cutAround(b, "the leader is out of reach", func(c *connection) []*route {
		link := f.w.zk.anyLink(c.follower)
		return []*route{&link.out, &link.back}
	})
}

func (f *faults) resetStream(*broker) {
	f.withStream(func(s *stream) {
		f.w.logf(s.request.name, "has stream %d reset", s.number)
		s.reset(f.silence(), pick(f.w, 0, f.span()))
	})
}

func (f *faults) pauseClient(*broker) {
	f.withStream(func(s *stream) { f.w.pause(s.request.name, s.request.client.loop, f.span()) })
}

func (f *faults) crashClient(*broker) {
	f.withStream(func(s *stream) { s.request.client.crash(f.silence()) })
}

// exitClient starts an orderly exit, during which the client may go on working for a while.
func (f *faults) exitClient(*broker) {
	f.withStream(func(s *stream) {
		if r, c := s.request, s.request.client; r.machine != nil && !r.done {
			f.w.logf(r.name, "begins to exit")
			c.loop.Deliver(0, r.exit)
			f.w.After(f.span(), func() { c.crash(0) })
		}
	})
}

func (f *faults) cutClient(*broker) {
	f.withStream(func(s *stream) {
		span := f.span()
		f.w.logf(s.request.name, "is cut off from %s for %v", s.broker.name, span)
		f.w.cut(span, some(f.w, 0.6, []*route{s.up.route, s.down.route})...)
	})
}

func (f *faults) isolateClient(*broker) {
	f.withStream(func(s *stream) {
		span := f.span()
		f.w.logf(s.request.name, "is cut off from every broker for %v, and has stream %d reset", span, s.number)
		for host := range f.w.hosts {
			f.w.cutFromClient(s.request, span, host)
		}
		s.reset(0, f.silence())
	})
}

func (w *world) cutFromClient(r *request, span time.Duration, hosts ...int) {
	for _, host := range hosts {
		w.cut(span, &r.client.toHosts[host].out, &r.client.toHosts[host].back)
	}
}

// restartFollower loses what the follower has not yet told the leader.
func (f *faults) restartFollower(b *broker) {
	for _, c := range b.connections() {
		f.w.logf(c.follower.name, "restarts")
		c.follower.restart()
	}
}

// delayResume makes a client resume, and holds that resume up so that a later one may overtake it.
func (f *faults) delayResume(*broker) {
	f.withStream(func(s *stream) {
		next, span := (s.broker.host.index+1)%len(f.w.hosts), f.span()
		f.w.logf(s.request.name, "has stream %d reset, and its route to host %d cut for %v", s.number, next, span)
		f.w.cut(span, &s.request.client.toHosts[next].out)
		s.reset(0, f.silence())
	})
}

func (f *faults) deleteZnode(*broker) {
	if znodes := f.w.model.queueZnodes(); len(znodes) > 0 {
		f.w.deleteAsOutsider(pick(f.w, znodes...))
	}
}

func (w *world) deleteAsOutsider(path string) {
	w.model.spoil(path)
	_ = w.zk.commit("outsider", 0, []store.Op{{Kind: store.Delete, Path: path, Version: store.AnyVersion}}, nil)
}

func (f *faults) useUpSequence(*broker) {
	// A shared directory cannot be renewed, and a renewal waits for holders that may be waiting for it.
	if !f.w.shares && !f.w.nested {
		f.w.skipSequence("a", pick[int32](f.w, 1<<30, math.MaxInt32)-f.w.random.Int32N(4))
	}
}

// skipSequence raises the next sequence number of a name's directory.
func (w *world) skipSequence(name string, next int32) {
	dir := w.dirOf(name)
	if node, err := w.zk.tree.Get(dir); err == nil && uint32(node.Stat.Cversion+node.Stat.NumChildren)/2 < uint32(next) {
		w.logf("outsider", "sets the next number in %s to %d", dir, next)
		w.zk.tamper(func(tree *memstore.Tree) { _ = tree.SetNextSequence(dir, next) })
	}
}

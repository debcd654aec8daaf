package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
)

// maxCalls is far more than any sound run makes.
const maxCalls = 200_000

var (
	errHungUp   = errors.New("the server hung up")
	errNoAnswer = errors.New("no answer")
)

// transport stands in for zkstore, with its timing, under the same link.Session. It takes all the
// freedom that the store's contract gives: calls overtake each other, notifications overtake
// answers, and a Multi may commit long after its connection has gone.
type transport struct {
	w        *world
	broker   *broker
	link     *link.Session
	session  *zkSession
	current  *connection
	attempts int
	over     bool
}

type connection struct {
	t        *transport
	follower *follower
	routes   *duplex
	session  *zkSession
	watcher  memstore.Watcher
	notices  pipe
	// closed is the server's view. lossy means that requests on their way are lost.
	closed, lossy bool
}

// Open implements store.Store.
func (b *broker) Open(l loop.Loop, listener store.Listener) store.Session {
	t := &transport{w: b.w, broker: b, attempts: b.w.random.IntN(followerCount)}
	t.link = link.NewSession(l, listener, t)
	b.transports = append(b.transports, t)
	t.dial()
	return t.link
}

func (t *transport) dial() {
	if t.over {
		return
	}
	w, z := t.w, t.w.zk
	t.attempts++
	to := t.attempts % followerCount
	c := &connection{t: t, follower: z.followers[to], routes: &t.broker.host.toFollowers[to], session: t.session}
	c.notices.route, c.watcher.Notify = &c.routes.back, c.notify
	t.current = c
	sentAt, limit := t.broker.loop.Now(), c.dropAfter(max(w.timeout/5, time.Second))
	w.After(w.transit(&c.routes.out), func() {
		if c.closed || w.Now() < z.electedAt || (c.session != nil && c.session.forgotten) {
			c.hangUp()
			return
		}
		c.follower.connections = append(c.follower.connections, c)
		z.toLeader(c.follower, func() {
			if c.session == nil {
				c.session = z.newSession(t.broker)
			}
			z.touch(c.session)
			expired := c.session.over
			z.toFollower(c.follower, func() {
				c.toClient(w.through(&c.notices), func() {
					limit.Stop()
					t.shookHands(c, sentAt, expired)
				})
			})
		})
	})
}

func (t *transport) shookHands(c *connection, sentAt loop.Time, expired bool) {
	if expired {
		t.w.logf(t.broker.name, "hears that session %d has expired", c.session.id)
		t.link.Expire()
		return
	}
	t.w.logf(t.broker.name, "has session %d on %s", c.session.id, c.follower.name)
	t.session = c.session
	t.link.Up(store.Handshake{
		SessionID: c.session.id, Timeout: t.w.timeout, SentAt: sentAt,
		Observers: c.follower.master != nil, MinTimeout: 2 * t.w.observerTick,
	})
}

// Send implements link.Transport.
func (t *transport) Send(call *link.Call) {
	w, z, c := t.w, t.w.zk, t.current
	if t.broker.calls++; t.broker.calls > maxCalls {
		w.failf(liveness, "%s is calling ZooKeeper in a loop", t.broker.name)
	}
	ops, watchdog := slices.Clone(call.Ops), c.dropAfter(w.timeout/5)
	answer := func(reply link.Reply) {
		c.toClient(max(w.transit(&c.routes.back), c.notices.last-w.Now()), func() {
			watchdog.Stop()
			t.link.Answer(call, reply)
		})
	}
	if call.Method == link.Multi && w.onWrite != nil {
		w.onWrite(t.broker, ops)
	}
	w.After(w.transit(&c.routes.out), func() {
		switch {
		case c.lossy:
		case call.Method == link.Multi:
			c.follower.hear(c.session)
			z.toLeader(c.follower, func() { c.commit(ops, answer) })
		case !c.closed:
			c.follower.hear(c.session)
			reply := c.follower.Read(&c.watcher, call)
			w.random.Shuffle(len(reply.Children), func(i, j int) {
				reply.Children[i], reply.Children[j] = reply.Children[j], reply.Children[i]
			})
			w.logRead(c, call, reply)
			answer(reply)
		}
	})
}

func (c *connection) commit(ops []store.Op, answer func(link.Reply)) {
	w, b := c.t.w, c.t.broker
	if c.session.over {
		w.zk.toFollower(c.follower, c.hangUp)
		return
	}
	err := w.zk.commit(b.name, c.session.id, ops, func(f *follower, reply link.Reply) {
		if f == c.follower {
			answer(reply)
		}
	})
	if err == nil && w.onCommit != nil {
		w.onCommit(b, ops)
	}
}

// Close implements link.Transport.
func (t *transport) Close(done func()) {
	w, c := t.w, t.current
	t.over, t.current = true, nil
	t.broker.loop.After(w.upTo(w.timeout/5), done)
	if c == nil {
		return
	}
	w.After(w.transit(&c.routes.out), func() {
		if !c.closed && t.session != nil {
			w.zk.toLeader(c.follower, func() { w.zk.end(t.session, "is closed") })
		}
		c.close()
	})
}

// Abandon implements link.Transport.
func (t *transport) Abandon() {
	t.over = true
	t.leave()
}

func (t *transport) leave() {
	if c := t.current; c != nil {
		t.current = nil
		t.w.After(t.w.transit(&c.routes.out), c.close)
	}
}

func (c *connection) dropAfter(patience time.Duration) loop.Timer {
	return c.t.broker.loop.After(patience, func() { c.drop(errNoAnswer) })
}

// drop is the client's giving up on the connection.
func (c *connection) drop(cause error) {
	t := c.t
	if t.current != c {
		return
	}
	t.w.logf(t.broker.name, "loses %s: %v", c.follower.name, cause)
	t.leave()
	t.broker.loop.After(50*time.Millisecond+t.w.upTo(50*time.Millisecond), t.dial)
	t.link.Down(cause)
}

func (c *connection) toClient(delay time.Duration, task func()) {
	if c.closed {
		return
	}
	c.t.broker.loop.Deliver(delay, func() {
		if c.t.current == c {
			task()
		}
	})
}

func (c *connection) notify(change memstore.Change) {
	c.toClient(c.t.w.through(&c.notices), func() { c.t.link.Notify(change.Path, change.What) })
}

// close is the server's forgetting the connection.
func (c *connection) close() {
	c.closed = true
	c.follower.Forget(&c.watcher)
	c.follower.connections = slices.DeleteFunc(c.follower.connections, func(other *connection) bool { return other == c })
}

func (c *connection) hangUp() {
	c.toClient(c.t.w.transit(&c.routes.back), func() { c.drop(errHungUp) })
	c.close()
}

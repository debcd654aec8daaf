package sim

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/loop/simloop"
	"github.com/lockbroker/lockbroker/server/lease"
)

const drainPatience = 2 * time.Second

// host is an address at which one broker process after another runs.
type host struct {
	w           *world
	index       int
	toFollowers [followerCount]duplex
	broker      *broker
	boots       int
}

// broker is one process.
type broker struct {
	w          *world
	host       *host
	name       string
	loop       *simloop.Loop
	engine     *lockengine.Engine
	leases     *lease.Manager
	transports []*transport
	streams    []*stream
	// paused is set from the first pause on.
	draining, paused bool
	calls            int
	// lostSessionAt is when ZooKeeper last ended one of its sessions.
	lostSessionAt time.Duration
}

func (h *host) boot() {
	w := h.w
	b := &broker{w: w, host: h, name: fmt.Sprintf("b%d.%d", h.index, h.boots), loop: w.newLoop()}
	h.broker = b
	h.boots++
	w.logf(b.name, "starts")
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], w.random.Uint64())
	b.loop.Do(func() {
		b.engine = lockengine.New(b.loop, b, lockengine.Config{
			Layout: w.layout, Seed: &seed, SessionBudget: w.sessionBudget, TokenFloor: w.tokenFloor, EphemeralUpTo: w.ephemeralUpTo,
			Took: func(path lockengine.Path) { w.taken[path]++ },
		})
		b.leases = lease.NewManager(b.loop, b.engine, lease.Limits{}, nil)
	})
	b.loop.AfterEachStep(func() { w.model.audit(b) })
}

// kill ends the process. Its clients notice after silence, and the next one starts after downtime.
func (b *broker) kill(silence, downtime time.Duration) {
	if b.loop.Killed() {
		return
	}
	b.w.logf(b.name, "is gone for %v, which its clients notice after %v", downtime, silence)
	b.loop.Kill()
	for _, t := range b.transports {
		t.Abandon()
	}
	for _, s := range b.streams {
		if !s.ended {
			s.reset(silence, 0)
		}
	}
	b.w.After(downtime, b.host.boot)
}

// drain is SIGTERM.
func (b *broker) drain(downtime time.Duration) {
	if b.draining {
		return
	}
	b.draining = true
	b.loop.Do(func() {
		b.w.logf(b.name, "drains")
		limit := b.loop.After(2*drainPatience+b.w.timeout/5+time.Second, func() {
			if !b.paused {
				b.w.failf(liveness, "%s is still draining", b.name)
			}
		})
		b.leases.Stop(drainPatience, func() {
			limit.Stop()
			b.kill(0, downtime)
		})
	})
}

func (b *broker) pause(span time.Duration) {
	b.paused = true
	b.w.pause(b.name, b.loop, span)
}

func (w *world) pause(name string, l *simloop.Loop, span time.Duration) {
	if !l.Paused() && !l.Killed() {
		w.logf(name, "is paused for %v", span)
		l.Pause()
		w.After(span, l.Resume)
	}
}

// cutOff cuts the host off from every ZooKeeper server.
func (h *host) cutOff(span time.Duration) {
	h.w.logf(h.broker.name, "is cut off from ZooKeeper for %v", span)
	for i := range h.toFollowers {
		h.w.cut(span, &h.toFollowers[i].out, &h.toFollowers[i].back)
	}
}

// connections returns those that the broker believes to have.
func (b *broker) connections() (open []*connection) {
	for _, t := range b.transports {
		if t.current != nil {
			open = append(open, t.current)
		}
	}
	return open
}

// loseReplies resets the broker's connections. If lossy, requests on their way are lost too.
func (b *broker) loseReplies(lossy bool) {
	for _, c := range b.connections() {
		b.w.logf(b.name, "has its connection to %s reset", c.follower.name)
		c.lossy = lossy
		c.hangUp()
	}
}

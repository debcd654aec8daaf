package sim

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// Inspect, List and Watch only read, and may lag. But they must show nobody as a holder that never
// headed its queue, and no name as free while somebody holds it.

// place is a request's or a turn's place in a queue, whichever znode stands for it.
type place struct {
	dir, id string
	seq     int64
}

// noteHeads records who heads a directory's queue on the leader now.
func (m *model) noteHeads(dir string) {
	queue := m.queues[dir]
	for i, z := range queue {
		if z.Kind != queue[0].Kind || i >= z.Kind.Capacity() {
			return
		}
		m.headed[place{dir, z.ID, z.Seq}] = true
	}
}

// checkState judges a state that was asked for at since.
func (m *model) checkState(what, name string, state lockengine.State, since time.Duration) {
	for _, c := range state.Holders {
		// A broker may grant the waiter behind a released znode before ZooKeeper has deleted that.
		if !m.headed[place{state.Path, c.ID, c.Seq}] && !m.grants[c.Token] {
			m.w.failf(answers, "%s shows %s as a holder of %q, which it never was", what, c.Owner, name)
		}
	}
	for _, r := range m.open {
		if state.HolderCount == 0 && r.tokenOn(name) != 0 && r.heldSince(since) && !m.anySpoilt() {
			m.w.failf(answers, "%s shows %q as free, which %s has held throughout", what, name, r.name)
		}
	}
}

func (m *model) inspect(b *broker, name string) {
	askedAt := m.w.Now()
	b.loop.Do(func() {
		b.engine.Inspect(name, func(state lockengine.State, err *lockengine.Error) {
			if err == nil {
				m.checkState("inspect", name, state, askedAt)
			}
		})
	})
}

// list reads every page, each from any broker.
func (m *model) list(names []string, pageSize int) {
	w, askedAt, listed := m.w, m.w.Now(), map[string]lockengine.State{}
	var read func(token string)
	read = func(token string) {
		b := pick(w, w.hosts...).broker
		b.loop.Deliver(0, func() {
			b.engine.List("", pageSize, token, func(page lockengine.Page, err *lockengine.Error) {
				for _, state := range page.Locks {
					if _, twice := listed[state.Name]; twice {
						w.failf(answers, "a listing has %q twice", state.Name)
					}
					listed[state.Name] = state
				}
				switch {
				case err != nil:
				case page.Next != "":
					read(page.Next)
				default:
					for _, name := range names {
						m.checkState("a listing", name, listed[name], askedAt)
					}
				}
			})
		})
	}
	read("")
}

// observer judges what Watch shows, and so what FollowLeader does: its leader is the first holder.
type observer struct {
	m    *model
	name string
	// since is when the states began that the next one must not be older than.
	since  time.Duration
	latest *lockengine.State
	ended  bool
}

// watchLag is how long a watch may take to catch up once nothing changes and nothing fails.
const watchLag = 3 * time.Second

func (m *model) watch(b *broker, name string, span time.Duration) {
	b.loop.Do(func() {
		o := &observer{m: m, name: name}
		stop, err := b.engine.Watch(name, o)
		if err != nil {
			return
		}
		b.loop.After(span, func() {
			if quiet := max(m.changedAt[m.w.dirOf(name)], m.w.mendedAt) + watchLag; span > watchLag && m.w.Now() > quiet && !o.ended {
				o.checkCaughtUp()
			}
			stop()
		})
	})
}

func (o *observer) Changed(state *lockengine.State) {
	o.m.checkState("a watch", o.name, *state, o.since)
	if state.HolderCount > 0 && len(state.Holders) == 0 {
		o.m.w.failf(answers, "a watch shows no holder of %q, which a follower takes for no leader", o.name)
	}
	// Whoever it has shown as a holder, it must go on showing the name as held for.
	for _, c := range state.Holders {
		if r := o.m.byName[c.Owner]; r != nil && r.tokens != nil && r.tokenOn(o.name) == c.Token {
			o.since = max(o.since, r.grantedAt+1)
		}
	}
	o.latest = state
}

func (o *observer) Ended(*lockengine.Error) { o.ended = true }

func (o *observer) checkCaughtUp() {
	queue := slices.DeleteFunc(slices.Clone(o.m.queues[o.m.w.dirOf(o.name)]), func(z layout.Znode) bool { return !z.IsPlace(false) })
	if o.latest == nil || (len(queue) == 0) != (o.latest.HolderCount == 0) ||
		slices.ContainsFunc(o.latest.Holders, func(c lockengine.Contender) bool { return !slices.Contains(queue, c.Znode) }) {
		o.m.w.failf(answers, "a watch of %q still shows %+v", o.name, o.latest)
	}
}

func inQueueOrder(a, b layout.Znode) int { return int(a.Seq - b.Seq) }

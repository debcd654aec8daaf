package queue

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Earlier is a znode that is to be replaced.
type Earlier struct {
	layout.Znode
	Version               int32
	Token, Since, Granted int64
	// Czxid is set if the znode has not been read. One of that name from another transaction is not it.
	Czxid int64
	// Crowded means that released znodes may be ahead of it.
	Crowded bool
}

// TakeOver gives the claim the places of earlier znodes, one in each queue. If the claim's record says
// Held, they are admitted. Placed follows, or else stale if one of them has changed or gone. They last until due.
func (c *Claim) TakeOver(earlier []Earlier, due loop.Time, stale func()) {
	if c.state != outside {
		return
	}
	w := &replaceWrite{c: c, from: outside, earlier: earlier, stale: stale}
	for i, p := range c.places {
		p.Seq, p.token, p.since = earlier[i].Seq, earlier[i].Token, earlier[i].Since
		p.Attempt = max(p.Attempt, earlier[i].Attempt+1)
		w.next = append(w.next, p.Named(p.q.dir.Shared()))
	}
	if c.record.Held {
		c.record.Granted = earlier[0].Granted
	}
	c.activity = submitted
	c.t.committer.SubmitBy(due, w)
}

// Downgrade turns an exclusive hold into a shared one, and posts done if it succeeds.
func (c *Claim) Downgrade(done func()) {
	w := &replaceWrite{c: c, from: placed, done: done}
	for _, p := range c.places {
		w.earlier, w.next = append(w.earlier, Earlier{Znode: p.Znode, Version: store.AnyVersion}), append(w.next, p.Downgraded())
	}
	c.record.Held, c.next = true, append(c.next, w)
	c.writeNext()
}

// replaceWrite swaps znodes for new ones with the same sequence numbers, so that they keep their places.
type replaceWrite struct {
	c *Claim
	// from is the state in which the claim still wants this.
	from        claimState
	earlier     []Earlier
	next        []layout.Znode
	done, stale func()
	// touches has the index of the operation that shows each earlier znode's Stat.
	touches []int
}

func (w *replaceWrite) Build(b *commit.Batch) {
	if w.c.state != w.from || !w.c.reserve(b) {
		return
	}
	w.touches = w.touches[:0]
	for i, p := range w.c.places {
		dir, data := p.q.dir, p.data(w.c.record)
		// Watchers take a bare deletion for a release. A change makes them read again.
		w.touches = append(w.touches, b.Add(store.Op{Kind: store.SetData, Path: dir.Child(w.earlier[i].Name), Version: w.earlier[i].Version}))
		w.c.addDeletions(b, dir, w.earlier[i].Znode)
		b.Add(store.Op{Kind: store.Create, Path: dir.Child(w.next[i].Name), Data: data, Ephemeral: !w.next[i].Durable()})
		if name := dir.CompanionOf(w.next[i]); name != "" {
			b.Add(store.Op{Kind: store.Create, Path: dir.Child(name), Data: data, Ephemeral: !w.next[i].Durable()})
		}
	}
}

func (w *replaceWrite) Committed(multi store.Stat, results []store.Result) {
	c := w.c
	if len(results) > 0 && w.next[0].Durable() {
		w.persisted(multi)
		return
	}
	defer c.written()
	if len(results) == 0 {
		return
	}
	as, proven := waiting, true
	for i, earlier := range w.earlier {
		// After a lost reply there is no telling, and a holder is admitted only as a waiter would be.
		if czxid := results[w.touches[i]].Stat.Czxid; earlier.Czxid != 0 && czxid != earlier.Czxid {
			if proven = false; czxid != 0 {
				c.broke(fault.ErrVanished)
			}
		}
	}
	if c.state != w.from {
		as = leaving
	} else if c.record.Held && proven {
		as = admitted
		c.watchLater()
	}
	for i, p := range c.places {
		q := p.q
		if old := q.view.find(w.earlier[i].Znode); old != nil {
			if old.deleted(); old.claim != nil && old.claim != c {
				old.claim.broke(fault.ErrVanished)
			}
		}
		q.noteGone(w.earlier[i].Name)
		q.joinedBlind()
		c.places[i] = &Place{Znode: w.next[i], q: q, claim: c, czxid: multi.Mzxid, token: p.token, since: p.since, crowded: w.earlier[i].Crowded}
		if c.places[i].enter(as); as == admitted {
			q.changed()
		}
		if w.earlier[i].Crowded && as == admitted {
			q.LookAgain()
		}
	}
	switch c.state {
	case outside:
		c.become(placed)
		c.t.s.Soon(c.owner.Placed)
	case placed:
		c.t.s.Soon(w.done)
	default:
	}
}

func (w *replaceWrite) Refused(op store.Op, err error) bool {
	c := w.c
	switch missing := errors.Is(err, store.ErrNoNode); {
	case missing && op.Kind == store.Delete:
		c.lostCompanions = append(c.lostCompanions, op.Path)
		return true
	case w.stale != nil && (missing || errors.Is(err, store.ErrBadVersion)):
		c.t.s.Soon(w.stale)
	case missing:
		c.placeAt(op.Path).vanish()
		c.broke(fault.ErrVanished)
	case errors.Is(err, store.ErrQuota): // the earlier znodes stand meanwhile
		c.t.s.Retry(err, func() { c.write(commit.Foreign, w) })
		return false
	default:
		c.broke(fault.Refusal(err))
	}
	c.written()
	return false
}

// dropLeftovers takes out what a holder shows to have been released. If it has come from another
// broker, which may never delete them, it does so itself.
func (p *Place) dropLeftovers() {
	for _, ahead := range p.q.foreignAhead(p) {
		if !ahead.IsLeftover(p.Znode) {
			continue
		}
		if ahead.become(absent); !p.claim.record.Held {
			continue
		}
		// It is a leftover only while our own znode exists.
		ops := []store.Op{{Kind: store.Check, Path: p.path(), Version: store.AnyVersion}, store.Deletion(ahead.path())}
		if name := p.q.dir.CompanionOf(ahead.Znode); name != "" {
			ops = append(ops, store.Deletion(p.q.dir.Child(name)))
		}
		p.q.t.s.Took(count.DeletedLeftover)
		p.q.t.committer.Do(commit.Foreign, nil, ops, func(store.Op, error) {})
	}
}

package queue

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Persist replaces a holder's znodes by persistent ones, with a changed record. Those belong to no
// session, so the claim then has none, and must still Leave. done is posted if that succeeds.
func (c *Claim) Persist(attempt uint32, change func(*layout.Record), done func([]layout.Znode)) {
	w := &replaceWrite{c: c, from: placed}
	w.done = func() { done(w.next) }
	for _, p := range c.places {
		durable := p.Znode
		durable.Attempt = attempt
		w.earlier, w.next = append(w.earlier, Earlier{Znode: p.Znode, Version: store.AnyVersion}), append(w.next, durable.Named(p.q.dir.Shared()))
	}
	change(&c.record)
	c.record.Held, c.next = true, append(c.next, w)
	c.writeNext()
}

// persisted puts a durable znode in the place of our own. Nobody was told of it if the claim has ended
// meanwhile, and then it goes again, unless a resume has found and renewed it.
func (w *replaceWrite) persisted(multi store.Stat) {
	c, t := w.c, w.c.t
	made := store.Stat{Czxid: multi.Mzxid, Mzxid: multi.Mzxid, Ctime: multi.Mtime}
	var undo []store.Op
	for i, p := range c.places {
		z, q := w.next[i], p.q
		t.listener.Persisted(q.dir, z, store.Node{Data: c.data(p), Stat: made})
		q.joinedBlind()
		if p.deleted(); q.view.find(z) == nil {
			(&Place{Znode: z, q: q, madeAfter: q.listing.sent}).become(foreign)
		}
		undo = append(undo, store.Op{Kind: store.Delete, Path: q.dir.Child(z.Name)})
		if twin := q.dir.CompanionOf(z); twin != "" {
			undo = append(undo, store.Deletion(q.dir.Child(twin)))
		}
	}
	if c.state == placed {
		t.s.Soon(w.done)
		c.written()
		return
	}
	t.committer.Do(commit.Foreign, nil, undo, func(store.Op, error) { c.written() })
}

// examine has a durable znode deleted if its time is up, or else when it is.
func (p *Place) examine() {
	if q := p.q; p.Durable() {
		q.unexamined++
		q.t.listener.Examine(q.dir, p.Znode, func(gone bool) {
			if q.unexamined--; gone {
				q.doubt() // it may have been downgraded, which only a listing can tell
			}
			q.changed()
		})
	}
}

// Settled reports whether the view can be taken as proof that the name is busy. It cannot while it may
// have a durable lease whose time is up.
func (q *Queue) Settled() bool { return q.unexamined == 0 }

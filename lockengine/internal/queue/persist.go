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

// persisted puts durable znodes in the places of our own.
func (w *replaceWrite) persisted(multi store.Stat) {
	var data [][]byte
	for _, p := range w.c.places {
		p.deleted()
		data = append(data, p.data(w.c.record))
	}
	w.c.madeDurable(multi, w.next, data, w.c.state == placed, w.done)
}

// madeDurable posts done if the znodes are still wanted. If not, nobody was told of them, and they go
// again, unless a resume has found and renewed them.
func (c *Claim) madeDurable(multi store.Stat, znodes []layout.Znode, data [][]byte, wanted bool, done func()) {
	t, made := c.t, store.Stat{Czxid: multi.Mzxid, Mzxid: multi.Mzxid, Ctime: multi.Mtime}
	var undo []store.Op
	for i, z := range znodes {
		q := c.places[i].q
		t.listener.Persisted(q.dir, z, store.Node{Data: data[i], Stat: made})
		q.joinedBlind()
		if q.directory.tenure = joined; q.view.find(z) == nil {
			(&Place{Znode: z, q: q, madeAfter: q.listing.sent}).become(foreign)
		}
		undo = append(undo, store.Op{Kind: store.Delete, Path: q.dir.Child(z.Name)})
		if twin := q.dir.CompanionOf(z); twin != "" {
			undo = append(undo, store.Deletion(q.dir.Child(twin)))
		}
	}
	if wanted {
		t.s.Soon(done)
		c.written()
		return
	}
	t.committer.Do(commit.Foreign, nil, undo, func(store.Op, error) { c.written() })
}

// Vacate takes note that a durable znode has gone, and has its directory swept. It is a founder if it
// was the directory's first, and has only just been deleted.
func (t *Table) Vacate(dir layout.Dir, founder bool) {
	q := t.Open(dir)
	if d := &q.directory; q.claims > 0 || q.Met() {
		d.tenure = joined
	} else {
		d.tenure, d.made, d.exists = vacated, founder && !dir.Shared(), d.exists || founder
	}
	q.Close()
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

package queue

import (
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// MaySeize guesses that nobody else holds or awaits any of the claim's names.
func (c *Claim) MaySeize() bool {
	return !slices.ContainsFunc(c.places, func(p *Place) bool {
		q := p.q
		return q.claims > 1 || q.view.size() > 0 || q.renewal != nil || q.dir.Shared() || (q.directory.exists && q.directory.tenure != vacated)
	})
}

// Seize is Join and Persist in one write, for names that nobody uses. Each znode is made together with
// its directory, which proves it alone: ZooKeeper neither makes a directory twice nor deletes one in use.
// If that is refused, the claim is as it was, and otherwise is posted.
func (c *Claim) Seize(attempt uint32, change func(*layout.Record), done func([]layout.Znode), otherwise func()) {
	w := &seizeWrite{c: c, change: change, done: done, otherwise: otherwise}
	for _, p := range c.places {
		w.znodes = append(w.znodes, layout.Znode{Kind: p.Kind, ID: p.ID, Attempt: attempt}.Named(false))
	}
	c.write(commit.Guess, w)
}

type seizeWrite struct {
	c         *Claim
	znodes    []layout.Znode
	change    func(*layout.Record)
	done      func([]layout.Znode)
	otherwise func()
	// data has the content of each znode, and is empty if the write was left out of its Multi.
	data [][]byte
}

func (w *seizeWrite) Build(b *commit.Batch) {
	c := w.c
	if w.data = nil; c.state != outside || !c.MaySeize() {
		return
	}
	c.activity = built
	record := c.record
	record.Held = true
	w.change(&record)
	for i, p := range c.places {
		dir := p.q.dir
		w.data = append(w.data, p.data(record))
		if p.q.directory.exists {
			b.Add(store.Deletion(dir.Path))
		}
		b.Add(store.Op{Kind: store.Create, Path: dir.Path})
		b.Add(store.Op{Kind: store.Create, Path: dir.Child(w.znodes[i].Name), Data: w.data[i]})
	}
}

func (w *seizeWrite) Committed(multi store.Stat, _ []store.Result) {
	c := w.c
	if w.data == nil {
		w.giveWay()
		return
	}
	c.t.s.Took(count.SeizedName)
	for _, p := range c.places {
		p.token = c.t.root.Format().Token(multi.Mzxid)
		p.q.directory.exists, p.q.directory.made, p.q.directory.version = true, true, 0
	}
	wanted := c.state == outside
	c.madeDurable(multi, w.znodes, w.data, wanted, func() { w.done(w.znodes) })
	for _, p := range c.places {
		if wanted && p.q.claims == 1 {
			p.q.directory.tenure = seized
		}
	}
}

// Refused leaves every error to the join, which meets it again.
func (w *seizeWrite) Refused(op store.Op, err error) bool {
	d := &w.c.placeAt(op.Path).q.directory
	d.tenure, d.exists = joined, errors.Is(err, store.ErrNodeExists) || errors.Is(err, store.ErrNotEmpty)
	w.giveWay()
	return false
}

func (w *seizeWrite) giveWay() {
	w.c.t.s.Soon(w.otherwise)
	w.c.written()
}

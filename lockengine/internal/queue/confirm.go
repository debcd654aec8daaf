package queue

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Confirm asks ZooKeeper whether the claim's znodes still exist. If change is not nil, the same write
// stores the record as it has changed it.
func (c *Claim) Confirm(change func(*layout.Record), done func(exists bool)) {
	if change != nil {
		change(&c.record)
	}
	var w *confirmWrite
	if len(c.next) > 0 {
		w, _ = c.next[len(c.next)-1].(*confirmWrite)
	}
	if w == nil {
		w = &confirmWrite{c: c}
		c.next = append(c.next, w)
	}
	w.stores, w.waiting = w.stores || change != nil, append(w.waiting, done)
	c.writeNext()
}

type confirmWrite struct {
	c       *Claim
	stores  bool
	waiting []func(exists bool)
}

func (w *confirmWrite) Build(b *commit.Batch) {
	for _, p := range w.c.places {
		op := store.Op{Kind: store.Check, Path: p.path(), Version: store.AnyVersion}
		if w.stores {
			op.Kind, op.Data = store.SetData, p.data(w.c.record)
		}
		if w.c.state == placed {
			b.Add(op)
		}
	}
}

func (w *confirmWrite) Committed(_ store.Stat, results []store.Result) { w.finish(len(results) > 0) }

func (w *confirmWrite) Refused(op store.Op, err error) bool {
	if c := w.c; !errors.Is(err, store.ErrNoNode) { // that says nothing about the znode
		c.t.s.Retry(err, func() { c.write(commit.Urgent, w) })
		return false
	}
	w.c.placeAt(op.Path).vanish()
	w.c.broke(fault.ErrVanished)
	w.finish(false)
	return false
}

func (w *confirmWrite) finish(exists bool) {
	for _, done := range w.waiting {
		w.c.t.s.Soon(func() { done(exists) })
	}
	w.c.written()
}

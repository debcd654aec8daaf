package lockengine

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// confirm asks ZooKeeper whether the claim's znodes still exist, and stores a changed record.
func (c *claim) confirm(done func(exists bool)) {
	if c.state != placed || c.broken {
		done(false)
		return
	}
	c.confirmations = append(c.confirmations, done)
	c.writeNext()
}

func (c *claim) confirmed(exists bool) {
	due := c.confirmations
	c.confirmations = nil
	for _, done := range due {
		done(exists)
	}
}

// publishHolder shows in an unfair turn's znode who has it now. A pass leaves no trace otherwise.
func (c *claim) publishHolder() {
	r, e := c.user.holder(), c.entries[0]
	if r != nil && e.Kind.IsTurn() && r.token(e)-e.token != c.record.Pass {
		c.record.Owner, c.record.Pass, c.recordChanged = r.spec.Owner, r.token(e)-e.token, true
		c.writeNext()
	}
}

type confirmWrite struct {
	c       *claim
	stores  bool
	waiting []func(exists bool)
}

func (w *confirmWrite) build(b *batch) {
	c := w.c
	w.stores, c.recordChanged = w.stores || c.recordChanged, false
	w.waiting, c.confirmations = append(w.waiting, c.confirmations...), nil
	for _, e := range c.entries {
		op := store.Op{Kind: store.Check, Path: e.path(), Version: store.AnyVersion}
		if w.stores {
			op.Kind, op.Data = store.SetData, c.data(e)
		}
		b.add(op)
	}
}

func (w *confirmWrite) committed(int64, []store.Result) { w.finish(true) }

func (w *confirmWrite) refused(op store.Op, err error) bool {
	c := w.c
	if !errors.Is(err, store.ErrNoNode) && c.state == placed { // that says nothing about the znode
		c.recordChanged, c.confirmations = c.recordChanged || w.stores, append(w.waiting, c.confirmations...)
		c.s.retryAfterRefusal(err, c.written)
		return false
	}
	if e := c.entryAt(op.Path); errors.Is(err, store.ErrNoNode) && e.inView {
		c.vanished(e)
	}
	w.finish(false)
	return false
}

func (w *confirmWrite) finish(exists bool) {
	for _, done := range w.waiting {
		done(exists)
	}
	w.c.written()
}

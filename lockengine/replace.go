package lockengine

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// replaceWrite swaps znodes for new ones with the same sequence numbers, so that they keep their
// places. It serves resumes and downgrades.
type replaceWrite struct {
	c     *claim
	swaps []swap
	// wanted says whether the write is still worth sending.
	wanted func() bool
	done   func()
	failed func(e *entry, err error)
	sent   bool
}

// swap is the replacement for one of a claim's entries.
type swap struct {
	old     layout.Znode
	version int32
	new     layout.Znode
}

func (w *replaceWrite) build(b *batch) {
	if w.sent = w.wanted(); !w.sent {
		return
	}
	for i, swap := range w.swaps {
		e := w.c.entries[i]
		dir, data := e.q.dir.Path+"/", w.c.data(e)
		// Watchers take a bare deletion for a release. A change makes them read again.
		b.add(store.Op{Kind: store.SetData, Path: dir + swap.old.Name, Version: swap.version})
		b.add(deletion(dir + swap.old.Name))
		if path := e.q.companionOf(swap.old); path != "" && !w.c.lostCompanions[path] {
			b.add(deletion(path))
		}
		b.add(store.Op{Kind: store.Create, Path: dir + swap.new.Name, Data: data, Ephemeral: true})
		if path := e.q.companionOf(swap.new); path != "" {
			b.add(store.Op{Kind: store.Create, Path: path, Data: data, Ephemeral: true})
		}
	}
}

func (w *replaceWrite) committed(int64, []store.Result) {
	c := w.c
	if !w.sent {
		c.written()
		return
	}
	var superseded []*claim
	for i, swap := range w.swaps {
		e, q := c.entries[i], c.entries[i].q
		old := &entry{Znode: swap.old}
		if at, found := q.search(swap.old); found {
			old = q.entries[at]
		}
		q.remove(old)
		if old.claim != nil && old.claim != c {
			superseded = append(superseded, old.claim)
		}
		e.Znode, q.dirExists, q.tail = swap.new, true, nil
		q.insert(e)
	}
	w.done()
	for _, old := range superseded {
		old.broke(errVanished)
	}
	c.written()
}

func (w *replaceWrite) refused(op store.Op, err error) bool {
	if op.Kind == store.Delete && errors.Is(err, store.ErrNoNode) {
		w.c.loseCompanion(op.Path)
		return true
	}
	w.failed(w.c.entryAt(op.Path), err)
	w.c.written()
	return false
}

// downgrade turns an exclusive hold into a shared one.
func (c *claim) downgrade(done func()) {
	c.downgraded = done
	c.writeNext()
}

func newDowngrade(c *claim) *replaceWrite {
	done := c.downgraded
	c.downgraded, c.record.Held = nil, true
	w := &replaceWrite{
		c:      c,
		wanted: func() bool { return c.state == placed && !c.broken },
		done: func() {
			c.watchLater()
			done()
		},
		failed: func(e *entry, err error) {
			if errors.Is(err, store.ErrNoNode) {
				c.vanished(e)
			} else {
				c.broke(refusedBy(err))
			}
		},
	}
	for _, e := range c.entries {
		shared := e.Znode
		shared.Kind = layout.Kind{Class: layout.Shared}
		w.swaps = append(w.swaps, swap{old: e.Znode, version: store.AnyVersion, new: shared.Named(false)})
	}
	return w
}

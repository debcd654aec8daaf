package durable

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// edit is what becomes of one znode.
type edit struct {
	// record gets the writer's session if it has none.
	record            layout.Record
	remove, downgrade bool
}

// change applies an edit to each of a lease's znodes, all or none, and only at the version that it saw.
type change struct {
	*Keeper
	Access
	lease  Lease
	decide func(*znode) (edit, *fault.Error)
	done   func(*fault.Error)
	limit  loop.Alarm
	// unwanted, if not nil, says that it may be left out.
	unwanted func() bool
}

func (k *Keeper) change(l Lease, unwanted func() bool, decide func(*znode) (edit, *fault.Error), done func(*fault.Error)) {
	c, id := &change{Keeper: k, lease: l, unwanted: unwanted, decide: decide, done: done}, l.Znodes[0].ID
	c.limit.Set(k.Loop, patience, c.checkProgress)
	// Changes to one lease would only fail each other, and their Multis.
	if k.changes[id] = append(k.changes[id], c); len(k.changes[id]) == 1 {
		c.start()
	}
}

// checkProgress waits out a backlog, to which giving up and starting again would add.
func (c *change) checkProgress() {
	if s := c.changes[c.lease.Znodes[0].ID][0].Session; s != nil && s.State() == session.Working && s.Active() {
		c.limit.Set(c.Loop, patience, c.checkProgress)
	} else {
		c.end(fault.ErrTooSlow)
	}
}

func (c *change) start() {
	var err *fault.Error
	if c.Access, err = c.Config.Access(); c.unwanted != nil && c.unwanted() {
		err = fault.ErrTooSlow
	}
	if err != nil {
		c.Loop.Soon(func() { c.finish(err) })
		return
	}
	var znodes []*znode
	k, l := c.Keeper, c.lease
	for i, dir := range l.Dirs {
		if z := cmp.Or(k.known[dir.Child(l.Znodes[i].Name)], k.known[dir.Child(l.Znodes[i].Downgraded().Name)]); z != nil {
			znodes = append(znodes, z)
		}
	}
	if len(znodes) < len(l.Dirs) || c.write(znodes) != nil { // what is known may be out of date
		c.read()
	}
}

func (c *change) finish(err *fault.Error) {
	if c.limit.IsSet() {
		c.limit.Stop()
		c.end(err)
	}
}

func (c *change) end(err *fault.Error) {
	id := c.lease.Znodes[0].ID
	line := c.changes[id]
	first := line[0] == c
	if line = slices.DeleteFunc(line, func(other *change) bool { return other == c }); len(line) == 0 {
		delete(c.changes, id)
	} else if c.changes[id] = line; first {
		line[0].start()
	}
	c.done(err)
}

func (c *change) read() {
	var znodes []*znode
	var trouble error
	reader := c.Session.For(session.Locks).While(c.limit.IsSet)
	var readOne func(dir layout.Dir, z layout.Znode, done func())
	readOne = func(dir layout.Dir, z layout.Znode, done func()) {
		reader.Get(dir.Child(z.Name), func(node store.Node, err error) {
			if errors.Is(err, store.ErrNoNode) && z.Downgraded() != z {
				readOne(dir, z.Downgraded(), done)
				return
			}
			if trouble = cmp.Or(trouble, session.UnlessMissing(err)); err == nil {
				znodes = append(znodes, c.follow(c.Root.Format(), dir, z, node))
			}
			done()
		})
	}
	c.Committer.Barrier(func() {
		loop.Each(c.lease.Dirs, func(dir layout.Dir, next func()) {
			readOne(dir, c.lease.Znodes[slices.Index(c.lease.Dirs, dir)], next)
		}, func() {
			if err := cmp.Or(fault.Refusal(trouble), c.write(znodes)); err != nil {
				c.finish(err)
			}
		})
	})
}

// write sends nothing if it returns an error.
func (c *change) write(znodes []*znode) *fault.Error {
	var ops []store.Op
	edits := make([]edit, len(znodes))
	for i, z := range znodes {
		var err *fault.Error
		if edits[i], err = c.decide(z); err != nil {
			return err
		}
		if edits[i].record.Session == 0 {
			edits[i].record.Session = c.Session.ID()
		}
		ops = append(ops, z.operations(edits[i])...)
	}
	// What is left of a lease that has lost a znode can be released, but not renewed.
	if len(znodes) == 0 || (len(znodes) < len(c.lease.Dirs) && !edits[0].record.Released) {
		return ErrOver
	}
	c.Committer.Write(commit.Foreign, ops, func(multi store.Stat, refused store.Op, err error) {
		for i, z := range znodes {
			if err == nil {
				c.wrote(z, edits[i], multi)
			} else {
				c.outdated(z, refused, err)
			}
		}
		if errors.Is(err, store.ErrNoNode) || errors.Is(err, store.ErrBadVersion) {
			c.read()
		} else {
			c.finish(fault.Refusal(err))
		}
	})
	return nil
}

func (c *change) wrote(z *znode, e edit, multi store.Stat) {
	if e.remove {
		c.deleted(z)
		return
	}
	next, version := z.Znode, z.version+1
	if e.downgrade {
		c.forget(z)
		next, version = z.Downgraded(), 0
	}
	multi.Version = version
	c.followRecord(c.Root.Format(), z.dir, next, e.record, multi)
}

func (z *znode) operations(e edit) []store.Op {
	if e.remove {
		return z.deletions()
	}
	data := layout.Encode(e.record)
	ops := []store.Op{{Kind: store.SetData, Path: z.path(), Data: data, Version: z.version}}
	if e.downgrade { // with the data set first, watchers do not take the deletion for a release
		ops = append(ops, store.Deletion(z.path()), store.Op{Kind: store.Create, Path: z.dir.Child(z.Downgraded().Name), Data: data})
	}
	return ops
}

func (z *znode) deletions() []store.Op {
	ops := []store.Op{{Kind: store.Delete, Path: z.path(), Version: z.version}}
	if twin := z.dir.CompanionOf(z.Znode); twin != "" && !z.twinless {
		ops = append(ops, store.Deletion(z.dir.Child(twin)))
	}
	return ops
}

package lockengine

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// leaveWrite deletes a claim's znodes.
type leaveWrite struct{ c *claim }

func (w leaveWrite) build(b *batch) {
	for _, e := range w.c.entries {
		if e.inView {
			b.add(deletion(e.path()))
			if path := e.q.companionOf(e.Znode); path != "" && !w.c.lostCompanions[path] {
				b.add(deletion(path))
			}
		}
	}
}

func deletion(path string) store.Op {
	return store.Op{Kind: store.Delete, Path: path, Version: store.AnyVersion}
}

// companionOf returns the path of the gate or twin that came with a znode, or "".
func (q *queue) companionOf(z layout.Znode) string {
	if name := q.dir.CompanionOf(z); name != "" {
		return q.dir.Path + "/" + name
	}
	return ""
}

func (w leaveWrite) committed(int64, []store.Result) {
	for _, e := range w.c.entries {
		if e.inView {
			e.q.remove(e)
		}
	}
	w.c.written()
}

func (w leaveWrite) refused(op store.Op, err error) bool {
	c := w.c
	switch e := c.entryAt(op.Path); {
	case !errors.Is(err, store.ErrNoNode):
		c.s.retryAfterRefusal(err, c.written)
		return false
	case op.Path == e.path():
		e.q.forget(e)
		e.q.advance()
	default:
		c.loseCompanion(op.Path)
	}
	if c.hasZnodes() {
		return true
	}
	c.written()
	return false
}

func (c *claim) loseCompanion(path string) {
	if c.lostCompanions == nil {
		c.lostCompanions = map[string]bool{}
	}
	c.lostCompanions[path] = true
}

// deleteStrandedCompanion cleans up after an outsider who deleted a znode but not its gate or twin,
// which would block others for as long as the session lives.
func (e *entry) deleteStrandedCompanion(done func()) {
	s, path := e.q.s, e.q.companionOf(e.Znode)
	s.get(path, func(node store.Node, err error) {
		if err != nil || node.Stat.Owner != s.id || (!e.q.dir.Shared() && string(node.Data) != e.ID) {
			done()
			return
		}
		s.delete(path, done)
	})
}

// delete deletes a znode, unless it has gone already.
func (s *session) delete(path string, done func()) {
	s.lane.submit(plainWrite{ops: []store.Op{deletion(path)}, done: func(_ store.Op, err error) {
		if err != nil && !errors.Is(err, store.ErrNoNode) {
			s.retryAfterRefusal(err, func() { s.delete(path, done) })
			return
		}
		done()
	}})
}

func (s *session) retryAfterRefusal(err error, retry func()) {
	s.complain(err)
	s.after(retryDelay, retry)
}

// plainWrite is fixed operations that must take effect once at most.
type plainWrite struct {
	ops  []store.Op
	done func(refused store.Op, err error)
}

func (w plainWrite) build(b *batch) {
	for _, op := range w.ops {
		b.add(op)
	}
}

func (w plainWrite) committed(int64, []store.Result) { w.done(store.Op{}, nil) }

func (w plainWrite) refused(op store.Op, err error) bool {
	w.done(op, err)
	return false
}

package deadlock

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// notice is a wait's znodes in one session.
type notice struct {
	Room
	layout   layout.Layout
	self     inspect.Wait
	holds    []Hold
	account  commit.Account
	pointers []*pointer
	// written is set once the wait's own znode exists.
	written bool
	// busy counts the calls in flight, after the last of which comes then.
	busy int
	then func()
}

type pointer struct {
	layout.Pointer
	path    string
	account commit.Account
	// tried is set once it has had its one chance to displace another wait's.
	tried bool
}

// publish brings the wait's znodes up to date, and reports whether it has any.
func (w *Wait) publish(done func(published bool)) {
	wait, holds := w.waiter.Describe()
	if w.notice != nil && (w.notice.Session.State() == session.Over || !slices.Equal(w.notice.holds, holds)) {
		w.withdraw()
	}
	if w.notice == nil && len(holds) > 0 {
		w.notice = w.newNotice(wait, holds)
	}
	if n := w.notice; n == nil {
		done(false)
	} else {
		n.write(func() { done(n.written) })
	}
}

func (w *Wait) newNotice(wait layout.Wait, holds []Hold) *notice {
	d := w.d
	room, ok := d.Reserve((1 + len(holds)) * d.Layout.WaitCost())
	if !ok {
		return nil
	}
	id := d.Secrets.ID()
	n := &notice{Room: room, layout: d.Layout, holds: holds, self: inspect.Wait{Wait: wait, Pointer: layout.Pointer{Wait: id}, Session: room.Session.ID()}}
	for _, h := range holds {
		n.pointers = append(n.pointers, &pointer{Pointer: layout.Pointer{Wait: id, Certain: h.Certain}, path: d.Layout.Pointer(h.Name, h.Token)})
	}
	d.published[id] = w
	return n
}

func (n *notice) path() string { return n.layout.Wait(n.self.Pointer.Wait) }

func (n *notice) write(done func()) {
	n.busy++
	point := func() {
		loop.Each(n.pointers, n.point, func() {
			if n.busy--; n.busy == 0 && n.then != nil {
				n.then()
			}
			done()
		})
	}
	if n.written || n.busy > 1 {
		point()
		return
	}
	create := store.Op{Kind: store.Create, Path: n.path(), Data: layout.Encode(n.self.Wait), Ephemeral: true}
	n.Committer.Do(commit.Foreign, &n.account, []store.Op{create}, func(_ store.Op, err error) {
		n.written = err == nil
		point()
	})
}

// point makes a token's pointer lead to this wait. The latest wait has it, since an earlier one may be
// a dead broker's. Those that it has displaced come back when it has gone.
func (n *notice) point(p *pointer, done func()) {
	if !n.written || n.then != nil {
		done()
		return
	}
	n.Session.For(session.Queries).Get(p.path, func(node store.Node, err error) {
		ops := []store.Op{{Kind: store.Create, Path: p.path, Data: layout.Encode(p.Pointer), Ephemeral: true}}
		if present, _ := layout.Decode[layout.Pointer](node.Data); err == nil {
			if p.tried || (present.Certain && !p.Certain) {
				done()
				return
			}
			ops = append([]store.Op{store.Deletion(p.path)}, ops...)
		}
		n.Committer.Do(commit.Foreign, &p.account, ops, func(_ store.Op, err error) {
			p.tried = p.tried || err == nil
			done()
		})
	})
}

func (w *Wait) withdraw() {
	if n := w.notice; n != nil {
		w.notice = nil
		delete(w.d.published, n.self.Pointer.Wait)
		if n.then = n.erase; n.busy == 0 {
			n.erase()
		}
	}
}

// erase may take a pointer that another wait has just made, whose next look makes it again.
func (n *notice) erase() {
	n.Committer.Delete(n.path(), func() {
		n.Committer.Refund(&n.account)
		loop.Each(n.pointers, func(p *pointer, next func()) {
			refund := func() {
				n.Committer.Refund(&p.account)
				next()
			}
			n.Session.For(session.Queries).Get(p.path, func(node store.Node, _ error) {
				if present, _ := layout.Decode[layout.Pointer](node.Data); present.Wait == p.Wait {
					n.Committer.Delete(p.path, refund)
				} else {
					refund()
				}
			})
		}, n.Free)
	})
}

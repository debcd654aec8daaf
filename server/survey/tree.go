package survey

import (
	"context"
	"errors"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

var errExpired = errors.New("the ZooKeeper session has expired")

// tree watches the children of every bucket and lock directory, and so knows which have changed.
//
// It has a loop and a session of its own. No lock shares a connection with its watches, and closing
// the session is the only way to remove them. It is of use only until its connection first breaks.
type tree struct {
	loop      loop.Loop
	session   store.Session
	root      string
	limit     int
	connected chan struct{}
	// alive ends when the connection breaks. failed hears of failed attempts at it too.
	alive  context.Context
	end    context.CancelCauseFunc
	failed func(error)

	// The rest belongs to the loop.
	nodes map[string]*node
	// changed has the nodes to list again, oldest first.
	changed []*node
	gaps    Gaps
}

type nodeKind uint8

const (
	lockDir nodeKind = iota
	bucket
	share
)

type node struct {
	dir  layout.Dir
	kind nodeKind
	// below is how many directories its last listing had.
	below int
	// changedAt is zero unless it waits to be listed.
	changedAt time.Time
	watches   []func()
}

func openTree(ctx context.Context, config Config, failed func(error)) *tree {
	t := &tree{
		loop: loop.New(clock.Now, nil), root: config.Layout.Root, limit: config.MaxNames,
		connected: make(chan struct{}), failed: failed, nodes: map[string]*node{},
	}
	t.alive, t.end = context.WithCancelCause(ctx)
	t.loop.Do(func() {
		for i := range layout.Buckets {
			t.mark(t.add(layout.Dir{Path: config.Layout.Bucket(i)}, bucket))
		}
		for _, s := range config.Layout.Shares {
			t.mark(t.add(layout.Dir{Name: s.Prefix, Path: s.Path, SharedUnder: s.Path}, share))
		}
		t.limit += len(t.nodes)
		t.session = config.Store.Open(t.loop, t)
	})
	return t
}

func (t *tree) close() {
	t.end(nil)
	t.loop.Do(func() { t.session.Close(func() {}) })
}

// Connected implements store.Listener.
func (t *tree) Connected(store.Handshake) {
	if t.alive.Err() == nil {
		close(t.connected)
	}
}

// Disconnected implements store.Listener.
func (t *tree) Disconnected(cause error) {
	select {
	case <-t.connected:
		t.end(cause)
	default:
		t.failed(cause)
	}
}

// Expired implements store.Listener.
func (t *tree) Expired() { t.end(errExpired) }

func (t *tree) add(dir layout.Dir, kind nodeKind) *node {
	t.nodes[dir.Path] = &node{dir: dir, kind: kind}
	return t.nodes[dir.Path]
}

func (t *tree) mark(n *node) {
	if n != nil && n.changedAt.IsZero() {
		n.changedAt, t.changed = time.Now(), append(t.changed, n)
	}
}

// await runs calls of the session, and waits until they are done or the connection breaks.
func (t *tree) await(start func(done func())) error {
	select {
	case <-t.connected:
		finished := make(chan struct{})
		t.loop.Do(func() { start(func() { close(finished) }) })
		select {
		case <-finished:
		case <-t.alive.Done():
		}
	case <-t.alive.Done():
	}
	return context.Cause(t.alive)
}

// due is the work of one round.
type due struct {
	nodes []*node
	// spent is how many directories their listings will name, and deferredSince when the first of those
	// that have to wait had changed.
	spent         int
	deferredSince time.Time
}

// take returns the directories at some paths, and those that changed before it was called. Of the nodes
// that hold directories it takes only as many as the allowance pays for.
func (t *tree) take(paths []string, allowance int) (d due, err error) {
	err = t.await(func(done func()) {
		// The news of a change comes before the answer to any later read.
		t.session.Get(t.root, func(store.Node, error) {
			for _, path := range paths {
				t.mark(t.nodes[path])
			}
			var deferred []*node
			for _, n := range t.changed {
				if n.below > 0 && d.spent >= allowance {
					deferred = append(deferred, n)
				} else {
					d.nodes, d.spent = append(d.nodes, n), d.spent+n.below
				}
			}
			if t.changed = deferred; len(deferred) > 0 {
				d.deferredSince = deferred[0].changedAt
			}
			done()
		})
	})
	if err != nil {
		return due{}, err
	}
	return d, nil
}

// listed is what listing some nodes has shown.
type listed struct {
	queues []lockengine.Listed
	// found has the directories that are new to the tree, and have yet to be listed.
	found []*node
	// children counts the names in all the listings.
	children int
	gaps     Gaps
}

// list reads the nodes' children, and watches them again.
func (t *tree) list(nodes []*node) (*listed, error) {
	l, listings := &listed{}, map[*node][]string{}
	return l, t.await(func(done func()) {
		loop.Each(nodes, func(n *node, next func()) {
			n.unwatch()
			n.changedAt = time.Time{}
			fired := func(store.Event) { t.mark(n) }
			n.watches = append(n.watches, t.session.WatchChildren(n.dir.Path, func(children []string, err error) {
				if err != nil {
					t.miss(n, err)
				}
				listings[n], l.children = children, l.children+len(children)
				var queue []layout.Znode
				if n.kind == lockDir {
					queue = layout.Queue(children, n.dir.Shared())
					l.queues = append(l.queues, lockengine.Listed{Dir: n.dir, Queue: queue})
				}
				// Unfair waiters come and go with no change but to the data of their broker's turn.
				loop.Each(queue, func(z layout.Znode, next func()) {
					if z.Kind.IsTurn() {
						n.watches = append(n.watches, t.session.Watch(n.dir.Child(z.Name), func(store.Node, error) { next() }, fired))
					} else {
						next()
					}
				}, next)
			}, fired))
		}, func() {
			// Only now, since the news that a directory is gone may come after the listing that has it again.
			for _, n := range nodes {
				l.found = append(l.found, t.adopt(n, listings[n])...)
			}
			l.gaps = t.gaps
			done()
		})
	})
}

func (n *node) unwatch() {
	for _, cancel := range n.watches {
		cancel()
	}
	n.watches = nil
}

// miss deals with a node that cannot be listed, and so is not watched.
func (t *tree) miss(n *node, err error) {
	t.gaps.Refused = t.gaps.Refused || !errors.Is(err, store.ErrNoNode)
	if n.kind == lockDir {
		delete(t.nodes, n.dir.Path) // its parent's watch tells if it comes back
	} else {
		t.mark(n)
	}
}

// adopt adds the directories among a node's children, and returns those that are new.
func (t *tree) adopt(parent *node, children []string) (found []*node) {
	parent.below = 0
	for _, child := range children {
		dir, isDir := parent.dirAt(child)
		if !isDir {
			continue
		}
		switch parent.below++; {
		case t.nodes[dir.Path] != nil:
		case len(t.nodes) >= t.limit:
			t.gaps.TooMany = true
		default:
			n := t.add(dir, lockDir)
			n.changedAt, found = time.Now(), append(found, n)
		}
	}
	return found
}

func (n *node) dirAt(child string) (layout.Dir, bool) {
	if n.kind == bucket {
		return layout.DirIn(n.dir.Path, child), true
	}
	if !n.dir.Shared() {
		return layout.Dir{}, false
	}
	_, role := layout.ParseZnode(child, true)
	return n.dir.Below(child), role == layout.Stray
}

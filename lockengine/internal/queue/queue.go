// Package queue is what a session knows of each name's znodes. It joins, leaves and replaces them, says
// what is ahead of one, and whether that view is complete. It does not know why a request wants them.
//
// A view may list znodes that are gone. But for a Place that is Complete it misses none ahead.
package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/root"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Listener hears of queues, in tasks of their own.
type Listener struct {
	// Changed reports that a queue with waiters may look different.
	Changed func(*Queue)
	// Idle reports a queue that nobody uses. It comes again only after Keep.
	Idle func(*Queue)
	// Calm says whether there is time for reads that can wait.
	Calm func() bool
	// Persisted takes a durable znode that a claim has made, at once. It must not call the table.
	Persisted func(layout.Dir, layout.Znode, store.Node)
	// Examine deletes a durable znode if its time is up.
	Examine func(dir layout.Dir, z layout.Znode, done func(gone bool))
}

// Table is the queues of one session.
type Table struct {
	s         *session.Session
	committer *commit.Committer
	root      *root.Root
	listener  Listener
	queues    map[string]*Queue
	claims    int
	holds     *loop.Aging[*Claim]
}

// NewTable returns an empty table.
func NewTable(s *session.Session, c *commit.Committer, r *root.Root, listener Listener) *Table {
	t := &Table{s: s, committer: c, root: r, listener: listener, queues: map[string]*Queue{}}
	t.holds = loop.NewAging(s, lastingHold, t.watchHolds)
	return t
}

// Get returns a name's queue, or nil.
func (t *Table) Get(name string) *Queue { return t.queues[name] }

// All returns the queues, in a repeatable order.
func (t *Table) All() []*Queue {
	return slices.SortedFunc(maps.Values(t.queues), func(a, b *Queue) int { return cmp.Compare(a.dir.Name, b.dir.Name) })
}

// Size counts the queues, and the claims that are not yet gone.
func (t *Table) Size() (queues, claims int) { return len(t.queues), t.claims }

// Queue is one name's directory.
type Queue struct {
	t   *Table
	dir layout.Dir
	// requests and claims count who needs the queue.
	requests, claims int

	view      view
	sight     sight
	listing   listing
	positions positions
	directory directory
	joining   joining
	renewal   *renewal
	overdue   []*Place
	// unexamined counts the durable znodes that are being examined.
	unexamined int
	// announced is set between a change and its Changed.
	announced bool
}

// Open returns a directory's queue, which must be closed.
func (t *Table) Open(dir layout.Dir) *Queue {
	q := t.queues[dir.Name]
	if q == nil {
		q = &Queue{t: t, dir: dir, directory: directory{exists: dir.Shared()}}
		t.queues[dir.Name] = q
	}
	q.requests++
	q.directory.uses++
	return q
}

// Close undoes Open.
func (q *Queue) Close() {
	q.requests--
	q.letGo()
}

// Dir is the queue's directory.
func (q *Queue) Dir() layout.Dir { return q.dir }

// Requests counts who has it open.
func (q *Queue) Requests() int { return q.requests }

// InUse reports whether a request or a claim needs the queue.
func (q *Queue) InUse() bool { return q.requests+q.claims > 0 }

// letGo forgets the view once nobody needs it.
func (q *Queue) letGo() {
	if q.InUse() {
		return
	}
	for p := range q.view.all() {
		p.watch.Stop()
	}
	q.stopListing()
	q.positions.alarm.Stop()
	q.view, q.sight, q.positions.untold, q.overdue, q.renewal = view{}, sight{}, nil, nil, nil
	q.becameIdle()
}

// changed lets many changes in one task share one Changed.
func (q *Queue) changed() {
	if q.announced || q.view.waiting.len() == 0 {
		return
	}
	q.announced = true
	q.t.s.Soon(func() {
		if q.announced = false; q.t.s.State() != session.Over {
			q.t.listener.Changed(q)
			q.tellPositions()
		}
	})
}

func (q *Queue) failWaiters(err *fault.Error) {
	for p := range q.view.waiting.ascending() {
		p.claim.broke(err)
	}
}

func (q *Queue) reader() session.Reader { return q.t.s.For(session.Locks) }

package lockengine

import (
	"cmp"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// entry is one znode in a queue.
type entry struct {
	layout.Znode
	q *queue
	// claim is nil for a znode of another session.
	claim *claim
	// watch is on another session's znode while it blocks us, or on our own once it has held a while.
	watch watch

	// The rest is for our own znodes.
	token, since int64
	index        int64
	inView       bool
	// stranded means that somebody else removed the znode, and perhaps not its companion.
	stranded bool
	// seen means that the view has all the znodes ahead of this one, and that they all existed at
	// some moment since it joined. Only a listing later than listsBefore can make it so.
	seen        bool
	listsBefore uint64
	// vetted means that the name was not in use as another kind of lock.
	vetted bool
	// clear means that nothing ahead conflicts, which then stays true.
	clear    bool
	position int
}

func (e *entry) path() string { return e.q.dir.Path + "/" + e.Name }

// waiting reports whether this is our own znode and still wants the lock.
func (e *entry) waiting() bool { return e.claim != nil && !e.clear && e.claim.state == placed }

// released reports whether this is our own znode and only waits to be deleted after an explicit
// release. After any other end, its client may have resumed it elsewhere.
func (e *entry) released() bool { return e.claim != nil && e.claim.released }

func (e *entry) leaving() bool { return e.claim != nil && e.claim.state != placed }

// queue is what a session knows of one name's directory.
type queue struct {
	s   *session
	dir layout.Dir
	// dirExists is a guess. A wrong one costs a round trip.
	dirExists bool
	// wasBusy is a guess too: that the next try will fail, as the last one did. A holder's
	// leaving this session ends it.
	wasBusy bool
	// entries is the view, in queue order.
	entries []*entry
	gates   int

	// requests and claims count who needs the queue.
	requests, claims     int
	idleSince            loop.Time
	sweepPlanned, reused bool

	// tail is the znode that this session created last, in the directory made by tailDir.
	tail    *entry
	tailDir int64
	// joinedIn is the last batch with a join here, and nextIndex that batch's next token index.
	joinedIn  *batch
	nextIndex int64

	solitude  solitude
	listing   listing
	positions positions
	overdue   []*entry
	contender *contender
	renewal   *renewal
	advancing bool
	again     bool
	// advancePlanned is set between advanceSoon and the advance.
	advancePlanned bool
	// blockerWent is set from the deletion of a watched blocker until its waiter has been looked at.
	blockerWent bool
}

func (s *session) queueOf(dir layout.Dir) *queue {
	q := s.queues[dir.Name]
	if q == nil {
		q = &queue{s: s, dir: dir, dirExists: dir.Shared()}
		s.queues[dir.Name] = q
	} else {
		q.reused = true
	}
	return q
}

func (q *queue) unused() bool { return q.requests == 0 && q.claims == 0 }

// letGo forgets the view once nobody needs it.
func (q *queue) letGo() {
	if !q.unused() {
		return
	}
	for _, e := range q.entries {
		e.watch.stop()
	}
	if q.listing.watch.active() {
		q.listing.watch.stop()
		q.listing.inFlight = false
	}
	q.stopTimers()
	q.entries, q.gates, q.tail, q.joinedIn, q.overdue, q.contender, q.renewal = q.entries[:0], 0, nil, nil, nil, nil, nil
	clear(q.entries[:cap(q.entries)])
	q.s.planSweep(q)
}

func (q *queue) stopTimers() { q.positions.alarm.Stop() }

func inQueueOrder(a, b layout.Znode) int {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Name, b.Name))
}

func (q *queue) search(z layout.Znode) (int, bool) {
	return slices.BinarySearchFunc(q.entries, z, func(e *entry, z layout.Znode) int { return inQueueOrder(e.Znode, z) })
}

// insert adds our own znode, which a listing may have shown already.
func (q *queue) insert(e *entry) {
	i, listed := q.search(e.Znode)
	e.inView, e.listsBefore = true, q.listing.sent
	if listed {
		old := q.entries[i]
		old.watch.stop()
		if old.claim != nil { // an outsider deleted the directory, and a reused lease id made the same name
			old.inView = false
			q.s.loop.Soon(func() { old.claim.broke(errVanished) })
		}
		q.entries[i] = e
		return
	}
	q.entries = slices.Insert(q.entries, i, e)
	q.gates += gatesOf(e)
}

// remove takes out a znode that is known to be gone, and not replaced.
func (q *queue) remove(e *entry) {
	e.watch.stop()
	e.inView = false
	if i, found := q.search(e.Znode); found {
		q.entries = slices.Delete(q.entries, i, i+1)
		q.gates -= gatesOf(e)
	}
	if q.listing.inFlight {
		if q.listing.gone == nil {
			q.listing.gone = map[string]bool{}
		}
		q.listing.gone[e.Name] = true
	}
}

// forget takes out our own znode that somebody else removed. A resume may have put another in its
// place, so the waiters need a new listing.
func (q *queue) forget(gone *entry) {
	q.remove(gone)
	q.tail, gone.stranded = nil, true
	for _, e := range q.entries {
		if e.claim != nil && !e.clear {
			e.seen, e.listsBefore = false, q.listing.sent
		}
	}
}

func gatesOf(e *entry) int {
	if e.Kind.Class == layout.RacedTurn {
		return 1
	}
	return 0
}

// dropAhead takes other sessions' znodes ahead of e out of the view.
func (q *queue) dropAhead(e *entry) {
	for i := 0; q.entries[i] != e; {
		if ahead := q.entries[i]; ahead.claim == nil {
			q.remove(ahead)
		} else {
			i++
		}
	}
}

func (q *queue) failWaiters(err *Error) {
	for _, e := range slices.Clone(q.entries) {
		if e.waiting() {
			e.claim.broke(err)
		}
	}
}

package lockengine

import (
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// listing is the state of reading a directory. One read is in flight at most.
type listing struct {
	sent     uint64
	inFlight bool
	wanted   bool
	// gone has the znodes that went while the read was in flight.
	gone map[string]bool
	// watch tells of changes once a wait has lasted.
	watch watch
	// waiting is run after the next read to be sent.
	waiting []func(error)
}

// list reads the directory, unless a read is in flight: whoever needs a later one asks again when
// that one is done.
func (q *queue) list() {
	if !q.listing.inFlight {
		q.s.children(q.dir.Path, q.startListing())
	}
}

// listAgain is list, but a read in flight is followed by another.
func (q *queue) listAgain() {
	q.listing.wanted = true
	q.list()
}

// listAndWatch is list, and plans new positions when the directory next changes.
func (q *queue) listAndWatch() {
	if !q.listing.inFlight && !q.listing.watch.active() {
		q.listing.watch.onChildren(q.s, q.dir.Path, q.startListing(), func(store.Event) { q.planPositions() })
	}
}

// afterListing calls done once the view is from a read that starts after now.
func (q *queue) afterListing(done func(error)) {
	q.listing.waiting = append(q.listing.waiting, done)
	q.s.loop.Soon(func() { // so that all who ask in this task share the read
		if len(q.listing.waiting) > 0 {
			q.list()
		}
	})
}

func (q *queue) startListing() func([]string, error) {
	l := &q.listing
	l.sent++
	l.inFlight, l.wanted, l.gone = true, false, nil
	serial, waiting := l.sent, l.waiting
	l.waiting = nil
	return func(children []string, err error) {
		if serial == l.sent {
			l.inFlight = false
		}
		if errors.Is(err, store.ErrNoNode) {
			err = nil
		}
		switch {
		case serial != l.sent || q.unused():
		case err != nil:
			q.failWaiters(refusedBy(err))
		default:
			q.applyListing(serial, children)
		}
		for _, done := range waiting {
			done(err)
		}
		if l.wanted || len(l.waiting) > 0 {
			q.list()
		}
		q.advance()
	}
}

// applyListing replaces the view.
func (q *queue) applyListing(serial uint64, children []string) {
	old := make(map[string]*entry, len(q.entries))
	for _, e := range q.entries {
		old[e.Name] = e
	}
	view := make([]*entry, 0, len(children))
	stray := ""
	for _, name := range children {
		if e := old[name]; e != nil {
			delete(old, name)
			view = append(view, e)
		} else if z, role := layout.ParseZnode(name, q.dir.Shared()); role == layout.Stray {
			stray = max(stray, name)
		} else if role == layout.InQueue && !q.listing.gone[name] {
			view = append(view, &entry{Znode: z, q: q})
		}
	}
	var vanished []*entry
	for _, e := range q.entries {
		switch {
		case old[e.Name] == nil:
		case e.claim == nil:
			e.watch.stop()
		case e.listsBefore >= serial || e.claim.writing:
			view = append(view, e) // newer than the listing, or about to learn its fate anyway
		default:
			vanished = append(vanished, e)
		}
	}
	slices.SortFunc(view, func(a, b *entry) int { return inQueueOrder(a.Znode, b.Znode) })
	q.entries, q.gates = view, 0
	var holder *entry
	for _, e := range view {
		q.gates += gatesOf(e)
		e.seen = e.seen || e.listsBefore < serial
		// A holder that the listing lacks may be from an earlier directory, with other numbers.
		if listed := old[e.Name] == nil; listed && e.claim != nil && e.clear && e.Kind.Capacity() == 1 {
			holder = e
		}
	}
	if holder != nil {
		q.dropAhead(holder) // released, and left behind by a broker that the holder has moved from
	}
	for _, e := range vanished {
		e.watch.stop()
		e.inView, e.stranded = false, true
	}
	for _, e := range vanished {
		e.claim.broke(errVanished)
	}
	if stray != "" && q.dir.Shared() {
		q.failWaiters(Errorf(KindMismatch,
			"%s cannot be a lock: it contains %q, which other lock libraries would trip over", q.dir.Path, stray))
	}
}

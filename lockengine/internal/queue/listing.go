package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// A listing costs in proportion to the queue, so a long one rests that long before the next.
const (
	restPerZnode = 4 * time.Microsecond
	shortestRest = 2 * time.Millisecond
)

type listingState uint8

const (
	unlisted listingState = iota
	// planned: a read is about to be sent.
	planned
	inFlight
	// repeating: a read is in flight, and another must follow.
	repeating
)

// listing is the reading of a directory. One read is in flight at most.
type listing struct {
	state     listingState
	sent      uint64
	restUntil loop.Time
	alarm     loop.Alarm
	// gone has the znodes that went while the read was in flight.
	gone map[string]bool
	// watch is set by the next read if watching is.
	watch    session.Watch
	watching bool
	// waiting is run after the next read to be sent.
	waiting []func(error)
	// byID has the latest znode of each request, once Find has needed that.
	byID map[string]layout.Znode
	// blockerWent is set from the deletion of a watched blocker until its waiter has been looked at.
	blockerWent bool
}

// Look reads the directory, unless a read is under way. A Changed follows either.
func (q *Queue) Look() {
	l, s := &q.listing, q.t.s
	if l.state != unlisted || !q.InUse() {
		return
	}
	if l.state = planned; l.restUntil-s.Now() >= shortestRest {
		l.alarm.Set(s, l.restUntil-s.Now(), q.list)
	} else {
		s.Soon(q.list) // so that all who ask in this task share the read
	}
}

// LookAgain is Look, but a read in flight is followed by another.
func (q *Queue) LookAgain() {
	if q.listing.state == inFlight {
		q.listing.state = repeating
	}
	q.Look()
}

// AfterBarrierAndListing calls done once the view has all that was committed before now.
func (q *Queue) AfterBarrierAndListing(done func(error)) {
	q.t.committer.Barrier(func() {
		if q.InUse() {
			q.afterListing(done)
		}
	})
}

// afterListing calls done once the view is from a read that starts after now.
func (q *Queue) afterListing(done func(error)) {
	q.listing.waiting = append(q.listing.waiting, done)
	q.LookAgain()
}

// listAndWatch makes sure of a Changed when the directory's children differ from the view.
func (q *Queue) listAndWatch() {
	if !q.listing.watch.Active() {
		q.listing.watching = true
		q.LookAgain()
	}
}

func (q *Queue) noteGone(name string) {
	if l := &q.listing; l.state >= inFlight {
		if l.gone == nil {
			l.gone = map[string]bool{}
		}
		l.gone[name] = true
	}
}

func (q *Queue) stopListing() {
	q.listing.watch.Stop()
	q.listing.alarm.Stop()
	q.listing = listing{sent: q.listing.sent}
}

func (q *Queue) list() {
	l := &q.listing
	if l.state != planned {
		return
	}
	l.sent++
	serial, waiting := l.sent, l.waiting
	l.state, l.waiting = inFlight, nil
	done := func(children []string, err error) {
		again := l.state == repeating
		if err = session.UnlessMissing(err); err != nil {
			q.failWaiters(fault.Refusal(err))
		} else {
			q.applyListing(serial, children)
		}
		l.state, l.gone, l.blockerWent = unlisted, nil, false
		l.restUntil = q.t.s.Now() + time.Duration(len(children))*restPerZnode
		for _, done := range waiting {
			q.t.s.Soon(func() { done(err) })
		}
		if q.changed(); again {
			q.Look()
		}
	}
	if l.watching {
		l.watching = false
		l.watch.OnChildren(q.reader(), q.dir.Path, done, func(store.Event) { q.changed() })
	} else {
		q.reader().While(func() bool { return l.sent == serial && l.state >= inFlight }).Children(q.dir.Path, done)
	}
}

// applyListing replaces the view.
func (q *Queue) applyListing(serial uint64, children []string) {
	missing := make(map[string]*Place, q.view.size())
	for p := range q.view.all() {
		missing[p.Name] = p
	}
	var holder *Place
	stray := ""
	for _, name := range children {
		if p := missing[name]; p != nil {
			if delete(missing, name); p.Admitted() && (holder == nil || before(holder, p)) {
				holder = p
			}
		} else if z, role := layout.ParseZnode(name, q.dir.Shared()); role == layout.Stray {
			stray = max(stray, name)
		} else if role == layout.InQueue && !q.listing.gone[name] {
			p = &Place{Znode: z, q: q}
			p.become(foreign)
			p.examine()
		}
	}
	for _, p := range slices.SortedFunc(maps.Values(missing), func(a, b *Place) int { return layout.Compare(a.Znode, b.Znode) }) {
		switch {
		case !p.olderThan(serial):
		case p.claim == nil:
			p.become(absent)
		case p.claim.activity == quiet: // or else it is about to learn its fate anyway
			p.become(vanished)
			p.claim.broke(fault.ErrVanished)
		}
	}
	q.listed(serial)
	q.listing.byID = nil
	// A holder that the listing lacks may be from an earlier directory, with other numbers.
	if holder != nil {
		holder.dropLeftovers()
	}
	if stray != "" && q.dir.Shared() {
		q.failWaiters(fault.Errorf(fault.KindMismatch,
			"%s cannot be a lock: it contains %q, which other lock libraries would trip over", q.dir.Path, stray))
	}
}

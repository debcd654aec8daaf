package queue

import (
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// A waiter that needs more watches than this watches the directory instead.
	maxNeededWatches = 16
	// It watches all of its blockers if they are this few, and at most a sixteenth of the queue. That
	// is cheaper than finding them gone by a listing, and the last deletion then grants without a read.
	maxWatches = 64
)

// WatchNearest makes sure of a Changed when any of the n znodes just ahead of the place goes.
func (p *Place) WatchNearest(n int) { p.watchAhead(n, true) }

// WatchNearestUnlike does so for the nearest of another kind.
func (p *Place) WatchNearestUnlike() { p.watchAhead(1, false) }

func (p *Place) watchAhead(n int, alike bool) {
	q := p.q
	if q.view.foreign == 0 || (q.listing.state != unlisted && !q.listing.alarm.IsSet()) {
		return
	}
	if n > maxNeededWatches {
		q.t.s.Took(count.WatchedDirectory)
		q.listAndWatch()
		return
	}
	affordable := min(q.view.size()/16, maxWatches)
	blockers := p.nearest(max(n, affordable+1), alike)
	if len(blockers) > affordable {
		blockers = blockers[:min(n, len(blockers))]
	} else if len(blockers) > n {
		q.t.s.Took(count.WatchedAllBlockers)
	}
	for _, blocker := range blockers {
		if blocker.claim != nil || blocker.watch.Active() {
			continue
		}
		if q.listing.blockerWent { // those ahead of the one that went have most likely gone too
			q.Look()
			return
		}
		blocker.watch.OnData(q.reader(), blocker.path(), q.blockerRead, blocker.blockerChanged)
	}
	q.listing.blockerWent = false
}

// nearest returns up to n znodes ahead of the place, nearest first.
func (p *Place) nearest(n int, alike bool) (places []*Place) {
	for _, s := range append(slices.Clip(p.q.view.living), kindSet{set: p.q.view.leaving}) {
		for rank, i := s.rank(p.Znode), 1; i <= min(n, rank) && (alike || s.kind != p.Kind); i++ {
			places = append(places, s.at(rank-i))
		}
	}
	slices.SortFunc(places, func(a, b *Place) int { return layout.Compare(b.Znode, a.Znode) })
	return places[:min(n, len(places))]
}

func (q *Queue) blockerRead(_ store.Node, err error) {
	if errors.Is(err, store.ErrNoNode) {
		q.LookAgain() // released, or replaced by a resume: only a listing can tell
	} else if err != nil {
		q.failWaiters(fault.Refusal(err))
	}
}

func (p *Place) blockerChanged(event store.Event) {
	if event != store.Deleted {
		p.q.LookAgain()
		p.examine()
		return
	}
	// A resume sets a znode's data before it deletes it, so this was no resume.
	p.deleted()
	p.q.noteHandOver()
	p.q.listing.blockerWent = p.q.view.waiting.len() > 0
}

// WatchGate calls done once the unfair gate may have gone.
func (q *Queue) WatchGate(w *session.Watch, done func(*fault.Error)) {
	w.OnData(q.reader(), q.dir.Child(layout.Gate), func(_ store.Node, err error) {
		if err != nil {
			done(fault.Refusal(session.UnlessMissing(err)))
		}
	}, func(store.Event) { done(nil) })
}

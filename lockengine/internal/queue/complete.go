package queue

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// This file alone decides whether a view is complete. There are two ways to know: a listing that was
// sent after the place was made, or the results of the Multi that made it.

// sight is what that decision rests on.
type sight struct {
	// listed is the latest listing in the view, and needs the first that will end a doubt.
	listed, needs uint64
	// tail is the znode that this session created last, in the directory made by tailDir.
	tail    *Place
	tailDir int64
}

// Complete reports whether the view has every znode ahead of the place, and whether they all existed
// at some moment since it joined.
func (p *Place) Complete() bool { return p.q.sight.listed >= max(p.needs, p.q.sight.needs) }

func (p *Place) made() { p.madeAfter, p.needs = p.q.listing.sent, p.q.listing.sent+1 }

// olderThan reports whether a listing was sent after the place was made, and so should show it.
func (p *Place) olderThan(listing uint64) bool { return p.madeAfter < listing }

func (q *Queue) listed(listing uint64) { q.sight.listed = listing }

// doubt follows the loss of one of our own znodes. A resume may have put another in its place.
func (q *Queue) doubt() { q.sight.needs, q.sight.tail = q.listing.sent+1, nil }

// joinedAlone takes the only znode in the directory made by czxid.
func (p *Place) joinedAlone(czxid int64, how count.Path) {
	for _, gone := range p.q.foreignAhead(p) {
		gone.deleted()
	}
	// Any znode of our own that is still ahead was resumed or deleted, as a listing will show.
	ahead := p.Ahead()
	p.joined(ahead == Ahead{}, how)
	p.q.sight.tailDir = czxid
}

// joinedInStep takes a znode that follows another of the same Multi.
func (p *Place) joinedInStep() { p.joined(p.continuesTail(), count.JoinedInStep) }

// joinedAndCounted takes a znode whose Multi gave the directory's Stat just after the create.
func (p *Place) joinedAndCounted(dir store.Stat) {
	q := p.q
	if int(dir.NumChildren) == 1+gatesOf(p) {
		p.joinedAlone(dir.Czxid, count.JoinedAlone)
		return
	}
	p.joined(p.continuesTail() && dir.Czxid == q.sight.tailDir && int(dir.NumChildren) == q.view.size()+q.view.gates, count.JoinedByCount)
	q.sight.tailDir = dir.Czxid
}

// continuesTail reports whether no number was skipped since our last znode. Within one directory,
// that means that nobody else has joined or resumed.
func (p *Place) continuesTail() bool {
	tail := p.q.sight.tail
	return tail != nil && tail.Complete() && p.Seq == tail.Seq+1+int64(gatesOf(p))
}

func (p *Place) joined(complete bool, how count.Path) {
	if p.q.sight.tail = p; complete {
		p.needs = 0
		p.q.t.s.Took(how)
	}
}

// joinedBlind takes a znode of which the Multi shows nothing.
func (q *Queue) joinedBlind() { q.sight.tail = nil }

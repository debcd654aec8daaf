package queue

import (
	"iter"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// standing is what a znode means to the session.
type standing uint8

const (
	// absent is not in the view: not yet, or no longer.
	absent standing = iota
	// vanished is absent because somebody else removed it, and perhaps not its gate or twin.
	vanished
	// foreign is another session's.
	foreign
	waiting
	// admitted means that nothing ahead conflicts, which then stays true.
	admitted
	// leaving is to be deleted. It still blocks others, as its client may have resumed it elsewhere.
	leaving
	// released is to be deleted after an explicit release, and blocks nobody in this session.
	released
)

var standings = loop.Moves[standing]{
	absent:   {foreign, waiting, admitted, leaving, vanished},
	vanished: {absent},
	foreign:  {absent},
	waiting:  {admitted, leaving, released, absent, vanished},
	admitted: {leaving, released, absent, vanished},
	leaving:  {absent, vanished},
	released: {absent, vanished},
}

// Place is one znode in a queue.
type Place struct {
	layout.Znode
	q *Queue
	// claim is nil for a foreign one.
	claim    *Claim
	standing standing
	// watch is on a foreign znode while it blocks us, or on our own once it has held a while.
	watch session.Watch

	// The rest is for our own.
	czxid, index, token, since int64
	// madeAfter is the last listing sent before it was made, and needs the first that makes it Complete.
	madeAfter, needs uint64
	position         int
	crowded          bool
}

// Queue is the place's.
func (p *Place) Queue() *Queue { return p.q }

// Claim is the place's.
func (p *Place) Claim() *Claim { return p.claim }

// Token is the fencing token of a place that has been made.
func (p *Place) Token() int64 { return p.token }

// Czxid is the transaction that made the znode.
func (p *Place) Czxid() int64 { return p.czxid }

// Since is when the place was first taken, in milliseconds since 1970.
func (p *Place) Since() int64 { return p.since }

// MayFollowLeftovers reports whether released znodes may still be ahead of an admitted place.
func (p *Place) MayFollowLeftovers() bool { return p.crowded || p.q.view.released.rank(p.Znode) > 0 }

// Waiting reports whether the place is in the queue and not admitted.
func (p *Place) Waiting() bool { return p.standing == waiting }

// Admitted reports whether the place holds its lock.
func (p *Place) Admitted() bool { return p.standing == admitted }

func (p *Place) inView() bool { return p.standing > vanished }

func (p *Place) path() string { return p.q.dir.Child(p.Name) }

// view is a queue's znodes, sorted so that no question needs a walk along it.
type view struct {
	// living has those that hold or wait, by kind.
	living []kindSet
	// These have this session's own, by standing.
	waiting, admitted, leaving, released set
	own, foreign, gates                  int
}

type kindSet struct {
	kind layout.Kind
	set
}

func (v *view) size() int { return v.own + v.foreign }

func (v *view) ofKind(kind layout.Kind) *set {
	at := slices.IndexFunc(v.living, func(s kindSet) bool { return s.kind == kind })
	if at < 0 {
		v.living = slices.DeleteFunc(v.living, func(s kindSet) bool { return s.len() == 0 })
		at, v.living = len(v.living), append(v.living, kindSet{kind: kind})
	}
	return &v.living[at].set
}

// ofStanding returns the set of our own places of a standing, or nil.
func (v *view) ofStanding(s standing) *set {
	return [...]*set{waiting: &v.waiting, admitted: &v.admitted, leaving: &v.leaving, released: &v.released}[s]
}

func (s standing) isLiving() bool { return s >= foreign && s <= admitted }

// become is the only way in which a view changes.
func (p *Place) become(next standing) {
	v, was := &p.q.view, p.standing
	standings.Make(&p.standing, next)
	p.watch.Stop()
	if from := v.ofStanding(was); from != nil {
		from.remove(p)
	}
	if to := v.ofStanding(next); to != nil {
		to.add(p)
	}
	if was.isLiving() && !next.isLiving() {
		v.ofKind(p.Kind).remove(p)
	} else if next.isLiving() && !was.isLiving() {
		v.ofKind(p.Kind).add(p)
	}
	if was > vanished {
		v.count(p, -1)
	}
	if p.inView() {
		v.count(p, +1)
	}
	if next != admitted {
		p.q.changed()
	}
}

func (v *view) count(p *Place, change int) {
	if v.gates += change * gatesOf(p); p.claim == nil {
		v.foreign += change
	} else {
		v.own += change
	}
}

func gatesOf(p *Place) int {
	if p.Kind.Class == layout.RacedTurn {
		return 1
	}
	return 0
}

// find returns the place of a znode, or nil.
func (v *view) find(z layout.Znode) *Place {
	for _, s := range [...]*set{v.ofKind(z.Kind), &v.leaving, &v.released} {
		if p := s.at(s.rank(z)); p != nil && p.Name == z.Name {
			return p
		}
	}
	return nil
}

// all is in no useful order.
func (v *view) all() iter.Seq[*Place] {
	return func(yield func(*Place) bool) {
		for _, s := range slices.Concat(v.living, []kindSet{{set: v.leaving}, {set: v.released}}) {
			for p := range s.ascending() {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// head is the first living place, or nil.
func (v *view) head() (head *Place) {
	for i := range v.living {
		if first := v.living[i].at(0); first != nil && (head == nil || before(first, head)) {
			head = first
		}
	}
	return head
}

// holders counts the living places that hold the lock.
func (v *view) holders() int {
	head := v.head()
	if head == nil {
		return 0
	}
	alike := v.ofKind(head.Kind)
	holders := min(alike.len(), head.Kind.Capacity())
	for i := range v.living {
		if other := v.living[i].at(0); other != nil && other != head {
			holders = min(holders, alike.rank(other.Znode))
		}
	}
	return holders
}

// enter adds our own znode, which a listing may have shown already.
func (p *Place) enter(as standing) {
	if listed := p.q.view.find(p.Znode); listed != nil {
		listed.become(absent)
		if listed.claim != nil { // an outsider deleted the directory, and a reused lease id made the same name
			listed.claim.broke(fault.ErrVanished)
		}
	}
	p.q.directory.exists, p.q.directory.tenure = true, joined
	p.made()
	if p.become(as); as == waiting {
		p.q.positions.untold = append(p.q.positions.untold, p)
	}
}

// deleted takes out a znode that is known to be gone, and not replaced by another session.
func (p *Place) deleted() {
	if p.inView() {
		p.become(absent)
	}
	p.q.noteGone(p.Name)
}

// vanish takes out our own znode that somebody else removed.
func (p *Place) vanish() {
	if p.inView() {
		p.q.doubt()
		p.q.noteGone(p.Name)
		p.become(vanished)
	}
}

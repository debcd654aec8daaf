package lockengine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// A release whose answer never came is repeated on any broker. It names the request's own znodes, so
// it frees nobody else's lock, and if they are absent the lock has been released.

// turnOver is a time after a grant by which its turn can no longer be passed on, on any clock.
const turnOver = turnLength + 2*time.Millisecond

var errTurnUnknown = Errorf(HolderUnreachable, "the broker that granted this unfair lock has not said whether it passed it on")

type repeatedRelease struct {
	s      *session
	call   *call[struct{}]
	spec   Spec
	dirs   []layout.Dir
	ticket *layout.Ticket
	// lastOfTurn means that nobody was or will be granted the ticket's unfair turn after it.
	lastOfTurn bool
}

// ReleaseAgain removes what is left of the request that spec continues.
func (e *Engine) ReleaseAgain(spec Spec, done func(*Error)) {
	dirs, err := e.dirsOf(&spec)
	ticket, badTicket := spec.ticket()
	if err = cmp.Or(err, badTicket, e.objectionOfRivals(dirs)); err != nil {
		done(err)
		return
	}
	query(e, askPatience, errTooSlow, func(_ struct{}, err *Error) { done(err) }, func(s *session, c *call[struct{}]) {
		r := &repeatedRelease{s: s, call: c, spec: spec, dirs: dirs, ticket: ticket, lastOfTurn: spec.Resume.HeldFor > turnOver}
		each(dirs, r.removeFrom, func() { r.finish(nil) })
	})
}

func (r *repeatedRelease) finish(err *Error) { r.call.finish(struct{}{}, err) }

func (r *repeatedRelease) removeFrom(dir layout.Dir, done func()) {
	again := func() { r.removeFrom(dir, done) }
	r.s.children(dir.Path, func(children []string, err error) {
		if r.failed(err) {
			return
		}
		znodes := queueAmong(children, dir.Shared())
		remove := func(holder *layout.Znode) { r.remove(dir, children, r.doomed(znodes, holder), done, again) }
		at := slices.IndexFunc(znodes, func(z layout.Znode) bool { return r.ticket != nil && z.ID == r.ticket.ID })
		if at < 0 {
			remove(nil)
			return
		}
		r.s.get(dir.Path+"/"+znodes[at].Name, func(node store.Node, err error) {
			record, _ := layout.Decode[layout.Record](node.Data) // a spoilt record has no seal to match
			switch pass := r.ticket.Token - record.FirstToken(node.Stat.Czxid); {
			case r.failed(err):
			case err != nil:
				again()
			case !r.ticket.Opens(record, r.spec.Identity), r.spec.Unfair && pass < record.Pass:
				remove(nil)
			case znodes[at].Kind.IsTurn() && !r.lastOfTurn:
				r.askWhoHasTheTurn(dir, done, again)
			default:
				remove(&znodes[at])
			}
		})
	})
}

// failed reports whether the call is over. A missing znode is no failure.
func (r *repeatedRelease) failed(err error) bool {
	if err != nil && !errors.Is(err, store.ErrNoNode) {
		r.finish(refusedBy(err))
	}
	return r.call.over()
}

// doomed picks the request's znodes, and what its grant shows to have been released before it.
func (r *repeatedRelease) doomed(znodes []layout.Znode, holder *layout.Znode) []layout.Znode {
	id := layout.ID(r.spec.Identity, r.spec.LeaseID)
	return slices.DeleteFunc(slices.Clone(znodes), func(z layout.Znode) bool {
		return z.ID != id && (holder == nil || (z != *holder && !isLeftover(z, *holder)))
	})
}

func (r *repeatedRelease) remove(dir layout.Dir, children []string, znodes []layout.Znode, done, again func()) {
	var ops []store.Op
	for _, z := range znodes {
		ops = append(ops, deletion(dir.Path+"/"+z.Name))
		if companion := dir.CompanionOf(z); slices.Contains(children, companion) {
			ops = append(ops, deletion(dir.Path+"/"+companion))
		}
	}
	if len(ops) == 0 {
		done()
		return
	}
	r.s.lane.submit(plainWrite{ops: ops, done: func(_ store.Op, err error) {
		switch {
		case r.failed(err):
		case err != nil: // one has gone, perhaps to be replaced by a delayed resume
			again()
		default:
			r.s.engine.lookAgainAt(dir)
			done()
		}
	}})
}

// lookAgainAt has this broker's sessions notice at once that one of their znodes may have gone.
func (e *Engine) lookAgainAt(dir layout.Dir) {
	for _, s := range e.sessions {
		if q := s.queues[dir.Name]; q != nil && !q.unused() {
			q.listAgain()
		}
	}
}

// askWhoHasTheTurn is for a lock that was held so briefly that its broker may have passed the same
// znode on to another client. Only that broker knows.
func (r *repeatedRelease) askWhoHasTheTurn(dir layout.Dir, done, again func()) {
	r.s.after(turnOver, func() {
		r.s.engine.inquire(layout.Question{Name: dir.Name}, func(tokens []int64, err *Error) {
			switch {
			case slices.Contains(tokens, r.ticket.Token):
				r.lastOfTurn = true
				again()
			case len(tokens) > 0:
				done()
			default:
				r.finish(cmp.Or(err, errTurnUnknown))
			}
		})
	})
}

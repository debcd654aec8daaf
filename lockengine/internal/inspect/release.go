package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// A release whose answer never came is repeated on any broker. It names the request's own znodes, so
// it frees nobody else's lock, and if they are absent the lock has been released.

var errTurnUnknown = fault.Errorf(fault.HolderUnreachable, "the broker that granted this unfair lock has not said whether it passed it on")

// Release describes a request whose release is repeated.
type Release struct {
	Dirs     []layout.Dir
	Identity string
	// ID is that of its lease id, and Ticket is nil unless it was granted.
	ID     string
	Ticket *layout.Ticket
	Unfair bool
	// Passable is how much longer its unfair turn, if it had one, could be passed on when it released.
	Passable time.Duration
}

type repeatedRelease struct {
	*call[struct{}]
	Release
}

// ReleaseAgain removes what is left of a request.
func (in *Inspector) ReleaseAgain(release Release, done func(*fault.Error)) {
	query(in, askPatience, fault.ErrTooSlow, func(_ struct{}, err *fault.Error) { done(err) }, func(c *call[struct{}]) {
		c.reader = in.s.For(session.Locks).While(func() bool { return !c.over() })
		r := &repeatedRelease{c, release}
		loop.Each(r.Dirs, r.removeFrom, func() { r.finish(struct{}{}, nil) })
	})
}

func (r *repeatedRelease) removeFrom(dir layout.Dir, done func()) {
	again := func() { r.removeFrom(dir, done) }
	r.list(session.Locks, dir, func(l *listing) {
		if r.fail(fault.Refusal(l.err)) {
			return
		}
		l.index()
		remove := func(holder *layout.Znode) { r.remove(dir, l, r.doomed(l, holder), done, again) }
		if r.Ticket == nil || len(l.byID[r.Ticket.ID]) == 0 {
			remove(nil)
			return
		}
		z := l.byID[r.Ticket.ID][0]
		r.reader.Get(dir.Child(z.Name), func(node store.Node, err error) {
			record, _ := layout.Decode[layout.Record](node.Data) // a spoilt record has no seal to match
			switch pass := r.Ticket.Token - r.root.Format().FirstToken(record, node.Stat.Czxid); {
			case r.fail(fault.Refusal(session.UnlessMissing(err))):
			case err != nil:
				again()
			case !r.Ticket.Opens(record, r.Identity), r.Unfair && pass < record.Pass:
				remove(nil)
			case z.Kind.IsTurn() && r.Passable > 0:
				r.askWhoHasTheTurn(dir, done, again)
			default:
				remove(&z)
			}
		})
	})
}

// doomed picks the request's znodes, and what its grant shows to have been released before it.
func (r *repeatedRelease) doomed(l *listing, holder *layout.Znode) []layout.Znode {
	znodes := slices.Clone(l.byID[r.ID])
	if holder == nil {
		return znodes
	}
	if holder.ID != r.ID {
		znodes = append(znodes, *holder)
	}
	for _, z := range l.queue {
		if !z.IsLeftover(*holder) {
			break
		} else if z.ID != r.ID {
			znodes = append(znodes, z)
		}
	}
	return znodes
}

func (r *repeatedRelease) remove(dir layout.Dir, l *listing, znodes []layout.Znode, done, again func()) {
	var ops []store.Op
	for _, z := range znodes {
		ops = append(ops, store.Deletion(dir.Child(z.Name)))
		if companion := dir.CompanionOf(z); l.named[companion] {
			ops = append(ops, store.Deletion(dir.Child(companion)))
		}
	}
	if len(ops) == 0 {
		done()
		return
	}
	r.committer.Do(commit.Foreign, nil, ops, func(_ store.Op, err error) {
		switch {
		case r.fail(fault.Refusal(session.UnlessMissing(err))):
		case err != nil: // one has gone, perhaps to be replaced by a delayed resume
			again()
		default:
			r.s.Took(count.ReleasedAgain)
			done()
		}
	})
}

// askWhoHasTheTurn is for a lock that was held so briefly that its broker may have passed the same
// znode on to another client. Only that broker knows.
func (r *repeatedRelease) askWhoHasTheTurn(dir layout.Dir, done, again func()) {
	r.s.Took(count.AskedAboutTurn)
	r.s.Later(r.Passable, func() {
		r.Ask(dir, layout.Question{Name: dir.Name}, func(tokens []int64, err *fault.Error) {
			switch {
			case slices.Contains(tokens, r.Ticket.Token):
				r.Passable = 0
				again()
			case len(tokens) > 0:
				done()
			default:
				r.fail(cmp.Or(err, errTurnUnknown))
			}
		})
	})
}

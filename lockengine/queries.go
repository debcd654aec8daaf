package lockengine

import (
	"cmp"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// Inspect reads a name's state.
func (e *Engine) Inspect(name string, done func(State, *Error)) {
	e.inspect(name, inspect.Complete, done)
}

// Summarize reads as much of a name's state as List does.
func (e *Engine) Summarize(name string, done func(State, *Error)) {
	e.inspect(name, inspect.Summary, done)
}

func (e *Engine) inspect(name string, d inspect.Detail, done func(State, *Error)) {
	if in, dir, err := e.inspectorFor(name); err != nil {
		done(State{}, err)
	} else {
		in.Inspect(dir, d, done)
	}
}

func (e *Engine) inspectorFor(name string) (*inspect.Inspector, layout.Dir, *Error) {
	dir, invalid := e.dirOf(name)
	m, outage := e.healthyMember()
	if err := cmp.Or(invalid, outage); err != nil {
		return nil, dir, err
	}
	return m.inspector, dir, nil
}

// List reads a page of the names that are held or awaited.
func (e *Engine) List(prefix string, size int, token string, done func(Page, *Error)) {
	if m, err := e.healthyMember(); err != nil {
		done(Page{}, err)
	} else {
		m.inspector.List(prefix, size, token, done)
	}
}

// Watch tells an observer a name's state now and as it changes, until stop is called.
func (e *Engine) Watch(name string, o Observer) (stop func(), err *Error) {
	in, dir, err := e.inspectorFor(name)
	if err != nil {
		return nil, err
	}
	return e.watchers.Watch(in, dir, o), nil
}

// sweepWatched treats a directory as one that a request has just left.
func (e *Engine) sweepWatched(in *inspect.Inspector, dir layout.Dir) {
	if at := slices.IndexFunc(e.members, func(m *member) bool { return m.inspector == in }); at >= 0 {
		e.members[at].table.Open(dir).Close()
	}
}

// Check says whether a token belongs to a present holder.
func (e *Engine) Check(name string, token int64, done func(current bool, err *Error)) {
	if token <= 0 {
		done(false, fault.Errorf(Invalid, "fencing_token: must be above zero"))
		return
	}
	e.ask(layout.Question{Name: name, Token: token}, func(tokens []int64, err *Error) { done(len(tokens) > 0, err) })
}

// Revoke takes a lock from the holder with a token, or from all if it is 0.
func (e *Engine) Revoke(name string, token int64, done func(tokens []int64, err *Error)) {
	if token < 0 {
		done(nil, fault.Errorf(Invalid, "fencing_token: must not be negative"))
		return
	}
	e.ask(layout.Question{Name: name, Token: token, Revoke: true}, done)
}

func (e *Engine) ask(question layout.Question, done func([]int64, *Error)) {
	in, dir, err := e.inspectorFor(question.Name)
	if err = cmp.Or(err, e.objectionOfRivals(dir)); err != nil {
		done(nil, err)
		return
	}
	in.Ask(dir, question, done)
}

func (e *Engine) inspectorOf(id int64) *inspect.Inspector {
	if at := slices.IndexFunc(e.members, func(m *member) bool { return m.s.ID() == id && id != 0 }); at >= 0 {
		return e.members[at].inspector
	}
	return nil
}

// holder implements inspect.Holder.
type holder struct {
	r     *Request
	claim *queue.Claim
	token int64
}

func (m *member) holders(name string, token int64) (holders []inspect.Holder) {
	if q := m.table.Get(name); q != nil {
		for _, p := range q.Admitted() {
			client, hold := recipe.HolderAt(p)
			if r, ok := client.(*requestClient); ok && (token == 0 || token == hold.Token(p)) && (*Request)(r).mayBeWorking() {
				holders = append(holders, holder{(*Request)(r), hold.Claim, hold.Token(p)})
			}
		}
	}
	return holders
}

func (h holder) Token() int64 { return h.token }

func (h holder) Confirm(revoke bool, done func(exists bool)) {
	if !revoke {
		h.claim.Confirm(nil, done)
		return
	}
	h.claim.Confirm(func(record *layout.Record) { record.Revoked = true }, func(exists bool) {
		if exists {
			h.r.revoke()
		}
		done(exists)
	})
}

// ReleaseAgain removes what is left of the request that spec continues.
func (e *Engine) ReleaseAgain(spec Spec, done func(*Error)) {
	if handle, ok := spec.handle(); ok {
		e.Release(handle, spec.Identity, func(_ *Hold, err *Error) {
			if err == errForeignHandle { // as with any other ticket that opens nothing
				err = nil
			}
			done(err)
		})
		return
	}
	dirs, invalid := e.dirsOf(&spec)
	ticket, badTicket := spec.ticket()
	m, outage := e.healthyMember()
	if err := cmp.Or(invalid, badTicket, outage, e.objectionOfRivals(dirs...)); err != nil {
		e.loop.Soon(func() { done(err) })
		return
	}
	m.inspector.ReleaseAgain(inspect.Release{
		Dirs: dirs, Identity: spec.Identity, ID: layout.ID(spec.Identity, spec.LeaseID), Ticket: ticket, Unfair: spec.Unfair,
		Passable: recipe.TurnLength + 2*DriftMargin(recipe.TurnLength) - spec.Resume.HeldFor,
	}, func(err *Error) {
		// The znodes may have been this broker's own, which it would otherwise be slow to miss.
		for _, m := range e.members {
			for _, dir := range dirs {
				if q := m.table.Get(dir.Name); q != nil {
					q.LookAgain()
				}
			}
		}
		done(err)
	})
}

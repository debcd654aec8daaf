package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"
)

// lock is one name's state in the sequential model that Porcupine holds a history to.
type lock struct {
	holders                   []holder // by token
	highest, highestExclusive int64
}

type holder struct {
	token     int64
	exclusive bool
	// doomed is set once the holder is no longer current, though it still keeps others out.
	doomed bool
}

// action is an operation on the model, together with its result.
type action struct {
	verb  verb
	token int64
	hold  *Hold // for grant
}

type verb string

const (
	grant        verb = "grant"
	downgrade    verb = "downgrade"
	end          verb = "end"
	doom         verb = "doom, if held,"
	revoke       verb = "revoke"
	checkCurrent verb = "check says current of"
	checkStale   verb = "check says stale of"
)

var model = porcupine.Model{
	Init: func() any { return lock{} },
	Step: func(state, input, _ any) (bool, any) {
		next := state.(lock)
		next.holders = slices.Clone(next.holders)
		ok := next.apply(input.(action))
		return ok, next
	},
	Equal: func(a, b any) bool {
		x, y := a.(lock), b.(lock)
		return x.highest == y.highest && x.highestExclusive == y.highestExclusive && slices.Equal(x.holders, y.holders)
	},
	DescribeOperation: func(input, _ any) string { return input.(action).String() },
}

func (a action) String() string { return fmt.Sprintf("%s %#x", a.verb, a.token) }

// apply reports whether the action is possible in this state, and carries it out.
func (l *lock) apply(a action) bool {
	at, held := slices.BinarySearchFunc(l.holders, a.token, func(h holder, token int64) int { return cmp.Compare(h.token, token) })
	switch a.verb {
	case grant:
		if !l.admits(a.hold) {
			return false
		}
		l.holders = slices.Insert(l.holders, at, holder{token: a.token, exclusive: a.hold.exclusive()})
		if l.highest = max(l.highest, a.token); a.hold.exclusive() {
			l.highestExclusive = a.token
		}
	case end:
		if held {
			l.holders = slices.Delete(l.holders, at, at+1)
		}
		return held
	case downgrade:
		if held {
			l.holders[at].exclusive = false
		}
	case doom, revoke:
		if held {
			l.holders[at].doomed = true
		}
		return held || a.verb == doom
	case checkCurrent, checkStale:
		return (held && !l.holders[at].doomed) == (a.verb == checkCurrent)
	}
	return true
}

func (l *lock) admits(h *Hold) bool {
	switch {
	case h.Permits > 0:
		return len(l.holders) < h.Permits
	case h.Shared:
		return h.Token > l.highestExclusive && !slices.ContainsFunc(l.holders, func(other holder) bool { return other.exclusive })
	default:
		return h.Token > l.highest && len(l.holders) == 0
	}
}

// operations gives each action the span in which it must have taken effect.
func (h History) operations() []porcupine.Operation {
	var operations []porcupine.Operation
	add := func(client int, a action, from, to Time) {
		operations = append(operations, porcupine.Operation{ClientId: client, Input: a, Call: int64(from), Return: int64(to)})
	}
	for _, hold := range h.Holds {
		add(hold.Client, action{grant, hold.Token, &hold}, hold.Asked, hold.Granted)
		add(hold.Client, action{verb: end, token: hold.Token}, hold.Until, hold.Released)
		if hold.Downgrading != Never {
			add(hold.Client, action{verb: downgrade, token: hold.Token}, hold.Downgrading, hold.Downgraded)
		}
		if hold.Lost { // its broker may have given it up before the client heard
			add(hold.Client, action{verb: doom, token: hold.Token}, hold.Granted, Never)
		}
	}
	for _, q := range h.Questions {
		a := action{token: q.Token}
		switch {
		case q.Revoke && q.Yes:
			a.verb = revoke
		case q.Revoke: // an attempt whose answer was lost may have worked
			a.verb = doom
		case q.Answered == Never:
			continue
		case q.Yes:
			a.verb = checkCurrent
		default:
			a.verb = checkStale
		}
		add(q.Client, a, q.Asked, q.Answered)
	}
	return operations
}

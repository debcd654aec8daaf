package deadlock

import (
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// mostWaits bounds one look. A knot may be larger, and is found if a part of it is a knot too.
const mostWaits = 512

// look is one search for a deadlock. It stops once it is no longer its wait's.
type look struct {
	*Wait
	// znodes counts what it has read.
	znodes int
}

func (l *look) current() bool { return l.look == l }

func (l *look) begin() {
	if !l.current() {
		return
	}
	l.publish(func(published bool) {
		switch {
		case !l.current():
		case published:
			l.explore(l.judge)
		default:
			l.rest()
		}
	})
}

// explore reads, level by level, all that the wait waits for.
func (l *look) explore(done func(graph)) {
	self := &node{Wait: &l.notice.self}
	g, states := graph{self}, map[string]inspect.State{}
	var expand func(from int)
	expand = func(from int) {
		level, names := g[from:], []string(nil)
		for _, n := range level {
			for _, p := range n.Places {
				if _, known := states[p.Name]; !known {
					states[p.Name], names = inspect.State{}, append(names, p.Name)
				}
			}
		}
		loop.Each(names, func(name string, next func()) { l.read(name, states, next) }, func() {
			if !l.current() {
				return
			}
			from = len(g)
			for _, n := range level {
				for _, p := range n.Places {
					n.needs = append(n.needs, g.needAt(p, states[p.Name]))
				}
			}
			if len(g) == from || len(g) > mostWaits {
				done(g)
			} else {
				expand(from)
			}
		})
	}
	expand(0)
}

// read leaves a state that it cannot read empty, which blocks nobody.
func (l *look) read(name string, states map[string]inspect.State, done func()) {
	dir, err := l.d.Layout.Dir(name)
	if err != nil || !l.current() {
		done()
		return
	}
	l.notice.Inspector.Inspect(dir, inspect.Blockers, func(state inspect.State, _ *fault.Error) {
		states[name] = state
		l.znodes += 3 + 2*len(state.Holders)
		done()
	})
}

// needAt says who must go before a place can be admitted. Any other waiter ahead waits for the same
// holders, or else becomes one.
func (g *graph) needAt(p layout.Place, state inspect.State) need {
	if queued := len(state.Waiters) > 0 && p.Seq >= state.Waiters[0].Seq; len(state.Holders) == 0 || (!queued && p.Seq != layout.NoPlace) {
		return need{}
	}
	n, blockers := need{name: p.Name}, state.Holders
	switch kind := state.Holders[0].Kind; {
	case kind.Code() != p.Kind:
	case state.HolderCount < kind.Capacity(): // it could join them, but for the first waiter
		blockers = state.Waiters[:1]
	case len(state.Holders) < state.HolderCount:
		return need{}
	default:
		n.spare = true
	}
	for _, c := range blockers {
		e := edge{owner: c.Owner}
		if c.Wait != nil {
			e.to, e.certain = g.nodeOf(c.Wait), c.Wait.Certain && !c.Ending
		}
		n.edges = append(n.edges, e)
	}
	return n
}

func (l *look) judge(g graph) {
	k := g.knot()
	if k == nil {
		l.handled = ""
		l.rest()
		return
	}
	switch victim := k.victim(); {
	case victim == g[0] && (k.certain || l.handled != victim.id()):
		l.confirm(k)
	case l.handled != victim.id():
		l.handled = victim.id()
		l.notice.Session.Took(count.NudgedVictim)
		l.notice.Inspector.AskAboutWait(victim.Wait, true, func(bool) {})
		fallthrough
	default:
		l.rest()
	}
}

// confirm guards against waits that had ended, and against reads from different moments. A wait or a
// hold that is seen in both looks has lasted from one to the other.
func (l *look) confirm(k *knot) {
	goesOn := true
	loop.Each(k.members[1:], func(n *node, next func()) {
		l.notice.Inspector.AskAboutWait(n.Wait, false, func(yes bool) {
			goesOn = goesOn && yes
			next()
		})
	}, func() {
		switch {
		case !l.current():
		case goesOn:
			l.explore(func(g graph) { l.conclude(k, g.knot()) })
		default:
			l.rest()
		}
	})
}

func (l *look) conclude(first, second *knot) {
	same := second != nil && second.certain == first.certain &&
		slices.EqualFunc(first.members, second.members, func(a, b *node) bool { return a.id() == b.id() })
	if !same {
		l.hurry()
	}
	if l.rest(); same {
		l.handled = second.members[0].id()
		l.waiter.Deadlocked(second.cycle(), second.certain)
	}
}

package deadlock

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
)

// graph is who waits for whom. The first node is the wait that looks.
type graph []*node

// node is a wait. It ends in a grant only when all of its needs are met.
type node struct {
	*inspect.Wait
	needs []need
}

func (n *node) id() string { return n.Pointer.Wait }

// need is those who are in a wait's way in one queue. All must go, unless one will do.
type need struct {
	name  string
	edges []edge
	// spare means that one will do, as in a semaphore.
	spare bool
}

// edge leads to a blocker's own wait, or to nil if it has none.
type edge struct {
	to      *node
	owner   string
	certain bool
}

func (g *graph) nodeOf(w *inspect.Wait) *node {
	at := slices.IndexFunc(*g, func(n *node) bool { return n.id() == w.Pointer.Wait })
	if at < 0 {
		at, *g = len(*g), append(*g, &node{Wait: w})
	}
	return (*g)[at]
}

// knot is waits of which each is kept waiting by the others alone, and leads to all of them. The first
// is the wait that looks.
type knot struct {
	members []*node
	has     map[*node]bool
	// certain means that no member can be granted before one has failed.
	certain bool
}

// knot returns that of the first node, or nil. One that merely waits for a knot is in none.
func (g graph) knot() *knot {
	for _, certain := range [...]bool{true, false} {
		if k := (&knot{members: g, certain: certain}); k.tighten() {
			return k
		}
	}
	return nil
}

// tighten drops members until all that remain lie on a cycle through the first.
func (k *knot) tighten() bool {
	for self := k.members[0]; ; {
		k.has = map[*node]bool{}
		for _, n := range k.members {
			k.has[n] = true
		}
		back := map[*node][]*node{}
		reached := reach(self, func(n *node) (next []*node) {
			for _, s := range k.stepsFrom(n) {
				next, back[s.to] = append(next, s.to), append(back[s.to], n)
			}
			return next
		})
		returning := reach(self, func(n *node) []*node { return back[n] })
		kept := slices.DeleteFunc(slices.Clone(k.members), func(n *node) bool { return !reached[n] || !returning[n] })
		if !reached[self] || len(kept) == len(k.members) {
			return reached[self]
		}
		k.members = kept
	}
}

// reach returns the nodes that are one step or more from a node.
func reach(from *node, next func(*node) []*node) map[*node]bool {
	reached := map[*node]bool{}
	for queue := []*node{from}; len(queue) > 0; queue = queue[1:] {
		for _, n := range next(queue[0]) {
			if !reached[n] && n != from {
				queue = append(queue, n)
			}
			reached[n] = true
		}
	}
	return reached
}

type step struct {
	fault.Step
	to *node
}

// stepsFrom returns the ways in which members keep a node waiting.
func (k *knot) stepsFrom(n *node) (steps []step) {
	leaves := func(e edge) bool { return !k.has[e.to] || (k.certain && !e.certain) }
	for _, need := range n.needs {
		if need.spare && slices.ContainsFunc(need.edges, leaves) {
			continue
		}
		for _, e := range need.edges {
			if !leaves(e) {
				steps = append(steps, step{fault.Step{Name: need.name, BlockedBy: e.owner}, e.to})
			}
		}
	}
	return steps
}

// victim is the same whoever looks: the wait that would end first anyway, or else the youngest.
func (k *knot) victim() *node {
	return slices.MinFunc(k.members, func(a, b *node) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Ends, math.MaxInt64), cmp.Or(b.Ends, math.MaxInt64)), cmp.Compare(b.Since, a.Since), cmp.Compare(a.id(), b.id()))
	})
}

// cycle is a shortest way from the first member back to itself.
func (k *knot) cycle() []fault.Step {
	self, ways := k.members[0], map[*node][]fault.Step{}
	reach(self, func(n *node) (next []*node) {
		way := slices.Clip(ways[n])
		for _, s := range k.stepsFrom(n) {
			if next = append(next, s.to); ways[s.to] == nil {
				ways[s.to] = append(way, s.Step)
			}
		}
		return next
	})
	return ways[self]
}

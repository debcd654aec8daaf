package survey

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
)

const (
	// Renewals, revocations and a holder's own waits fire no watch, so a lock that a page shows is read
	// again when its reading is this old.
	shownRecheck = time.Second
	// A holder that has waited writes the time of its grant a little later.
	grantRecheck = 2500 * time.Millisecond
	// rechecksPerRound is for all pages together.
	rechecksPerRound = 150
)

// Lock is a name's state at one moment.
type Lock struct {
	lockengine.State
	ReadAt time.Time
	// text is what a search looks in.
	text      string
	heldSince int64
	// outdated is all that ever changes, under the survey's mutex.
	outdated bool
}

// Gaps says why a survey that is complete may lack some locks all the same.
type Gaps struct {
	// TooMany means that there have been more names than it may follow, and Refused that ZooKeeper would not list some.
	TooMany, Refused bool
}

// index has the locks that one tree has found, each with its longest holder and its first waiter.
type index struct {
	byPath    map[string]*Lock
	orderings map[Order]*ordering
	// rechecks says when to read a directory again although no change has been heard of.
	rechecks map[string]time.Time

	// It has every change before asOf to a name that was in use by namesAsOf. Both are zero until it is complete.
	asOf, namesAsOf time.Time
	progress        float64
	gaps            Gaps
}

func newIndex() *index {
	return &index{byPath: map[string]*Lock{}, orderings: map[Order]*ordering{}, rechecks: map[string]time.Time{}}
}

func (x *index) complete() bool { return !x.asOf.IsZero() }

func (x *index) put(states []lockengine.State) {
	now := time.Now()
	for _, state := range states {
		before := x.byPath[state.Path]
		if before != nil {
			before.outdated = true
			delete(x.byPath, state.Path)
		}
		if state.HolderCount == 0 || state.Name == "" {
			continue
		}
		lock := newLock(state, now)
		x.byPath[state.Path] = lock
		for _, o := range x.orderings {
			o.added = append(o.added, lock)
		}
		if before != nil && before.WaiterCount > 0 && lock.heldSince != before.heldSince {
			x.rechecks[state.Path] = now.Add(grantRecheck)
		}
	}
	// An order that nobody asks for any more must not grow for ever.
	maps.DeleteFunc(x.orderings, func(_ Order, o *ordering) bool { return len(o.added) > len(x.byPath) })
}

func newLock(state lockengine.State, now time.Time) *Lock {
	// A lock may move too fast for its holder to be read.
	lock, texts := &Lock{State: state, ReadAt: now, heldSince: now.UnixMilli()}, []string{state.Name}
	for _, holder := range state.Holders {
		texts = append(texts, holder.Owner)
	}
	if lock.text = strings.ToLower(strings.Join(texts, " ")); len(state.Holders) > 0 {
		longest := slices.MinFunc(state.Holders, func(a, b lockengine.Contender) int { return a.Granted.Compare(b.Granted) })
		lock.Holders, lock.heldSince = []lockengine.Contender{longest}, longest.Granted.UnixMilli()
	}
	return lock
}

func (x *index) noteShown(locks []*Lock) {
	for _, lock := range locks {
		if _, planned := x.rechecks[lock.Path]; !planned {
			x.rechecks[lock.Path] = lock.ReadAt.Add(shownRecheck)
		}
	}
}

// takeRechecks returns those that are longest overdue.
func (x *index) takeRechecks(now time.Time) (paths []string) {
	for path, at := range x.rechecks {
		if x.byPath[path] == nil {
			delete(x.rechecks, path)
		} else if !at.After(now) {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return x.rechecks[a].Compare(x.rechecks[b]) })
	paths = paths[:min(len(paths), rechecksPerRound)]
	for _, path := range paths {
		delete(x.rechecks, path)
	}
	return paths
}

// Order is a way to sort locks.
type Order string

// The orders. Ties go by name.
const (
	ByName    Order = "name"
	ByAge     Order = "age"
	ByWaiters Order = "waiters"
)

var comparisons = map[Order]func(a, b *Lock) int{
	ByName:    func(a, b *Lock) int { return orByName(0, a, b) },
	ByAge:     func(a, b *Lock) int { return orByName(cmp.Compare(a.heldSince, b.heldSince), a, b) },
	ByWaiters: func(a, b *Lock) int { return orByName(cmp.Compare(b.WaiterCount, a.WaiterCount), a, b) },
}

func orByName(order int, a, b *Lock) int {
	if order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// ordering is the locks as they were last sorted, and those that have come since.
type ordering struct{ sorted, added []*Lock }

// inOrder returns a slice that never changes. It sorts only what is new since the last call.
func (x *index) inOrder(order Order) []*Lock {
	o, compare := x.orderings[order], comparisons[order]
	if o == nil {
		o = &ordering{added: slices.Collect(maps.Values(x.byPath))}
		x.orderings[order] = o
	}
	slices.SortFunc(o.added, compare)
	merged, rest := make([]*Lock, 0, len(o.sorted)+len(o.added)), o.sorted
	for _, lock := range o.added {
		at, _ := slices.BinarySearchFunc(rest, lock, compare)
		merged, rest = append(append(merged, rest[:at]...), lock), rest[at:]
	}
	*o = ordering{sorted: slices.DeleteFunc(append(merged, rest...), func(lock *Lock) bool { return lock.outdated })}
	return o.sorted
}

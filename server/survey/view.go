package survey

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// PageSize is how many locks a View lists.
	PageSize = 50
	// ranked is the length of a View's rankings.
	ranked = 5
	// Scans rest this many times as long as they work, so a crowd of pages takes a part of one core at most.
	viewRest = 3
)

// Filter says which locks to list, and how.
type Filter struct {
	// Each word of Search must be in a lock's name or in a holder's owner, in any letter case.
	Search      string
	OnlyAwaited bool
	// Order is ByName unless it is another.
	Order Order
	// Sight is comparable. Callers for whom it is equal may read the same names, and so share their scans.
	Sight any
}

// Query says what to view.
type Query struct {
	Filter
	// Page counts from 1. One out of range means the nearest.
	Page    int
	MayRead func(name string) bool
}

// View is the locks that one caller may read. None of its counts includes another.
type View struct {
	// Locks is one page of the matches.
	Locks                []*Lock
	Matches, Page, Pages int
	// The totals and rankings are of all locks, whether they match or not.
	Names, Holders, Waiters int
	Contended, Longest      []*Lock

	// It has every change before AsOf to a name that was in use by NamesAsOf. Both are zero until all
	// locks have been read once.
	AsOf, NamesAsOf time.Time
	// Progress is below 1 while they are all being read, for the first time or again.
	Progress float64
	Gaps
	// Problem is what keeps the survey from going on, or nil.
	Problem error
}

// scan is a View whose Locks has all the matches. It serves every page of them until the next round.
type scan struct {
	View
	at time.Time
}

// View starts the survey if need be, and keeps it going for a while.
func (s *Survey) View(ctx context.Context, q Query) (View, error) {
	if comparisons[q.Order] == nil {
		q.Order = ByName
	}
	r := s.attend(ctx)
	v, err := s.matches(ctx, r, q)
	if err != nil {
		return View{}, err
	}
	v.Matches, v.Pages = len(v.Locks), max((len(v.Locks)+PageSize-1)/PageSize, 1)
	v.Page = min(max(q.Page, 1), v.Pages)
	v.Locks = v.Locks[(v.Page-1)*PageSize : min(v.Page*PageSize, v.Matches)]
	s.locked(func() { r.shown.noteShown(slices.Concat(v.Locks, v.Contended, v.Longest)) })
	return v, nil
}

func (s *Survey) recentScan(r *run, filter Filter) (View, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(r.scans, func(_ Filter, c scan) bool { return !c.AsOf.Equal(r.shown.asOf) || time.Since(c.at) >= roundGap })
	c, found := r.scans[filter]
	return c.View, found
}

func (s *Survey) matches(ctx context.Context, r *run, q Query) (View, error) {
	if v, found := s.recentScan(r, q.Filter); found {
		return v, nil
	}
	leave, err := s.viewing.take(ctx)
	if err != nil {
		return View{}, err
	}
	defer func(begun time.Time) { leave(viewRest * time.Since(begun)) }(time.Now())
	v, found := s.recentScan(r, q.Filter)
	if found {
		return v, nil
	}
	var sorted []*Lock
	s.locked(func() {
		v = View{AsOf: r.shown.asOf, NamesAsOf: r.shown.namesAsOf, Gaps: r.shown.gaps, Progress: 1, Problem: r.problem}
		if sorted = r.shown.inOrder(q.Order); !r.present.complete() {
			v.Progress = min(r.present.progress, 0.99)
		}
	})
	v.fill(sorted, q)
	s.locked(func() { r.scans[q.Filter] = scan{v, time.Now()} })
	return v, nil
}

func (v *View) fill(locks []*Lock, q Query) {
	v.Locks = make([]*Lock, 0, len(locks))
	words := wordsOf(q.Search)
	for _, lock := range locks {
		if !q.MayRead(lock.Name) {
			continue
		}
		v.Names, v.Holders, v.Waiters = v.Names+1, v.Holders+lock.HolderCount, v.Waiters+lock.WaiterCount
		if lock.WaiterCount > 0 {
			v.Contended = rank(v.Contended, lock, ByWaiters)
		}
		if len(lock.Holders) > 0 {
			v.Longest = rank(v.Longest, lock, ByAge)
		}
		if (lock.WaiterCount > 0 || !q.OnlyAwaited) && !slices.ContainsFunc(words, func(w word) bool { return !w.isIn(lock.text) }) {
			v.Locks = append(v.Locks, lock)
		}
	}
}

func rank(best []*Lock, lock *Lock, order Order) []*Lock {
	compare := comparisons[order]
	if len(best) == ranked && compare(lock, best[ranked-1]) > 0 {
		return best
	}
	at, _ := slices.BinarySearchFunc(best, lock, compare)
	return slices.Insert(best[:min(len(best), ranked-1)], at, lock)
}

// word may have been copied from a page or a terminal, where invisible characters are escaped.
type word struct{ typed, unescaped string }

func wordsOf(search string) (words []word) {
	for _, typed := range strings.Fields(search) {
		unescaped, _ := strconv.Unquote(`"` + strings.ReplaceAll(typed, `"`, `\"`) + `"`)
		words = append(words, word{strings.ToLower(typed), strings.ToLower(unescaped)})
	}
	return words
}

func (w word) isIn(text string) bool {
	return strings.Contains(text, w.typed) || (w.unescaped != "" && w.unescaped != w.typed && strings.Contains(text, w.unescaped))
}

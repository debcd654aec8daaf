package survey

import (
	"context"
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
	// Views rest this many times as long as they work, so a crowd of pages takes a part of one core at most.
	viewRest = 3
)

// Query says what to view.
type Query struct {
	// Each word of Search must be in a lock's name or in a holder's owner, in any letter case.
	Search      string
	OnlyAwaited bool
	// Order is ByName unless it is another.
	Order Order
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

// View starts the survey if need be, and keeps it going for a while.
func (s *Survey) View(ctx context.Context, q Query) (View, error) {
	r := s.attend(ctx)
	leave, err := s.viewing.take(ctx)
	if err != nil {
		return View{}, err
	}
	defer func(begun time.Time) { leave(viewRest * time.Since(begun)) }(time.Now())
	if comparisons[q.Order] == nil {
		q.Order = ByName
	}
	var v View
	var sorted []*Lock
	s.locked(func() {
		v = View{AsOf: r.shown.asOf, NamesAsOf: r.shown.namesAsOf, Gaps: r.shown.gaps, Progress: 1, Problem: r.problem}
		if sorted = r.shown.inOrder(q.Order); !r.present.complete() {
			v.Progress = min(r.present.progress, 0.99)
		}
	})
	v.fill(sorted, q)
	s.locked(func() { r.shown.noteShown(slices.Concat(v.Locks, v.Contended, v.Longest)) })
	return v, nil
}

func (v *View) fill(locks []*Lock, q Query) {
	matches := make([]*Lock, 0, len(locks))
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
			matches = append(matches, lock)
		}
	}
	v.Matches, v.Pages = len(matches), max((len(matches)+PageSize-1)/PageSize, 1)
	v.Page = min(max(q.Page, 1), v.Pages)
	v.Locks = matches[(v.Page-1)*PageSize : min(v.Page*PageSize, len(matches))]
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

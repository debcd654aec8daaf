package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

var (
	errOverlap    = errors.New("the lock had more holders than it allows")
	errStaleToken = errors.New("a fencing token did not rise")
)

// journal is what the clients did in one round, in whatever language.
type journal struct {
	elapsed, cpu time.Duration
	cycles       [][]cycle // for each seat
}

// cycle has times since the start of the round. The lock was surely held from granted to done.
type cycle struct {
	names                []string
	asked, granted, done time.Duration
	token                int64 // of the first name; 0 if the lock has none
}

type hold struct {
	from, to time.Duration
	shared   bool
	token    int64
}

// verify fails if a lock did not exclude as it should.
func (j journal) verify(w workload) error {
	if !w.takesLocks() {
		return nil
	}
	holds := map[string][]hold{}
	seats := w.seats()
	for i, cycles := range j.cycles {
		for _, c := range cycles {
			h := hold{c.granted, c.done, seats[i].Shared || w.permits > 0, c.token}
			for _, name := range c.names {
				holds[name] = append(holds[name], h)
				h.token = 0
			}
		}
	}
	for name, list := range holds {
		if err := verifyHolds(list, cmp.Or(w.permits, math.MaxInt)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// verifyHolds checks the holds of one name, of which at most limit may be shared at once.
func verifyHolds(holds []hold, limit int) error {
	slices.SortFunc(holds, func(a, b hold) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	var current []hold
	var lastToken int64
	for _, h := range holds {
		current = slices.DeleteFunc(current, func(c hold) bool { return c.to <= h.from })
		if len(current) >= limit || len(current) > 0 && (!h.shared || !current[0].shared) {
			return errOverlap
		}
		current = append(current, h)
		// Holders that share may notice their grants in any order.
		if h.token != 0 && !h.shared {
			if h.token <= lastToken {
				return fmt.Errorf("%w: %d after %d", errStaleToken, h.token, lastToken)
			}
			lastToken = h.token
		}
	}
	return nil
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"time"
)

const (
	// waitLimit is the p99 wait, in milliseconds, under which a rate is sustained.
	waitLimit = 50
	// collapseWait is the p99 wait after which a contender is started afresh, to spare its next step.
	collapseWait = 1000
	// firstRate is where a search starts. It tries only rates that are whole levels away.
	firstRate         = 1000
	levelsPerDoubling = 16
	// longestClimb bounds the steps of a climb, and searchSteps follow it.
	longestClimb = 16
	searchSteps  = 4
	// overloadFactor is how far past their best rate brokers are pushed, to see if they collapse.
	overloadFactor = 1.5
)

func rateAt(level int) float64 {
	return math.Round(firstRate * math.Exp2(float64(level)/levelsPerDoubling))
}

// shortfall says why a round of arrivals did not sustain its rate, if it did not.
func (r round) shortfall() string {
	switch {
	case r.p99 >= waitLimit:
		return "the waits were too long"
	case r.lag >= 2*waitLimit:
		return "releases fell behind"
	case r.unswept > sweepLeadIn.Seconds():
		return "the sweep fell behind"
	default:
		return ""
	}
}

func (r round) sustained() bool { return r.shortfall() == "" }

// levelsAbove is how many levels the round's offered rate is above another rate.
func (r round) levelsAbove(rate float64) float64 {
	return levelsPerDoubling * math.Log2(r.offered/rate)
}

// steps are the rounds of a search for the highest rate that is sustained.
type steps []round

// limit is the rate under which, with this probability, rounds begin to fail. It allows for a machine
// whose speed wanders, and whose stalls fail a round at any rate, so unlike a bisection it gets over a
// wrong answer.
func (s steps) limit(probability float64) float64 {
	const lowest, highest = -5 * levelsPerDoubling, 8 * levelsPerDoubling
	const wander, stalls = 1.5, 0.1 // in levels, and as a share of rounds
	var cumulative []float64
	total := 0.0
	for level := lowest; level <= highest; level++ {
		likelihood := 1.0
		for _, r := range s {
			chance := (1 - stalls) / (1 + math.Exp(r.levelsAbove(rateAt(level))/wander))
			if !r.sustained() {
				chance = 1 - chance
			}
			likelihood *= chance
		}
		total += likelihood
		cumulative = append(cumulative, total)
	}
	i, _ := slices.BinarySearch(cumulative, probability*total)
	return rateAt(lowest + i)
}

// next is the rate to try. It never more than doubles one that was sustained, so that backlogs stay
// short, or halves one that was tried.
func (s steps) next() float64 {
	least, most := float64(firstRate), float64(firstRate)
	for _, r := range s {
		least = min(least, r.offered/2)
		if r.sustained() {
			most = max(most, 2*r.offered)
		}
	}
	return min(max(least, s.limit(0.5)), most)
}

// doubt is the rates between which the limit lies, nine times in ten.
func (s steps) doubt() (low, high float64) { return s.limit(0.05), s.limit(0.95) }

// climbing is true until the limit is known to within a half, so one step that met a stall cannot end it.
func (s steps) climbing() bool {
	low, high := s.doubt()
	return high > 1.5*low && len(s) < longestClimb
}

// best is the sustained steps at the rate that is nearest to the limit.
func (s steps) best() []round {
	sustained := slices.DeleteFunc(slices.Clone(s), func(r round) bool { return !r.sustained() })
	if len(sustained) == 0 {
		return nil
	}
	limit := s.limit(0.5)
	nearest := slices.MinFunc(sustained, func(a, b round) int {
		return cmp.Compare(math.Abs(a.levelsAbove(limit)), math.Abs(b.levelsAbove(limit)))
	})
	return slices.DeleteFunc(sustained, func(r round) bool { return r.offered != nearest.offered })
}

// search finds each entry's best rate. All finish their climb first, so that the last steps are side by side.
func (h *heat) search(ctx context.Context, s *stage) {
	step := func(e *entry) {
		if r := e.step(ctx, s, fmt.Sprint("step", len(e.steps)+1), e.steps.next(), h.duration); e.err == nil {
			e.steps = append(e.steps, r)
		}
	}
	arrived := func(e *entry) bool { return e.err != nil || !e.steps.climbing() }
	for climbers := slices.Clone(h.entries); len(climbers) > 0; climbers = slices.DeleteFunc(climbers, arrived) {
		for _, e := range climbers {
			step(e)
		}
	}
	for range h.rounds {
		for _, e := range h.entries {
			step(e)
		}
	}
	for _, e := range h.entries {
		if e.err != nil {
			continue
		}
		if e.rounds = e.steps.best(); e.rounds == nil {
			e.fail(errors.New("no rate was sustained"))
		} else if e.hasBrokers() {
			e.overloaded = e.step(ctx, s, "overload", overloadFactor*e.median(offered), h.duration)
		}
	}
}

// step offers a rate until all of it is served. A contender that returns errors or cannot drain has
// not sustained the rate. Only a broken lock fails the entry.
func (e *entry) step(ctx context.Context, s *stage, what string, rate float64, duration time.Duration) round {
	if e.err != nil {
		return round{}
	}
	e.workload.rate = rate
	r, err := e.attempt(ctx, what, duration, s.profileDir)
	if errors.Is(err, errOverlap) || errors.Is(err, errStaleToken) || ctx.Err() != nil {
		e.fail(cmp.Or(err, context.Cause(ctx)))
		return round{}
	}
	if err != nil {
		err = fmt.Errorf("at %.0f/s: %w", rate, err)
		log.Printf("%s, %s: %v", e.workload, e.contender, err)
		r, e.stepErrs = round{offered: rate, p50: math.Inf(1), p99: math.Inf(1)}, append(e.stepErrs, err)
	}
	if r.p99 > collapseWait {
		e.scope.close()
		e.enter(ctx, s)
	}
	return r
}

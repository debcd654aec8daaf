package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// faultGap is the mean time from the start of one fault to that of the next.
const faultGap = 650 * time.Millisecond

// planFaults deals count faults from shuffled decks, and draws how long each lasts.
func planFaults(c *cluster, random *rand.Rand, count int) (plan []fault) {
	for len(plan) < count {
		deck := c.deck(random)
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for i := range deck {
			switch {
			case deck[i].span > 0:
			case i%6 == 0: // outlasts the session
				deck[i].span = shortSession + 500*time.Millisecond + upTo(random, shortSession)
			case i%3 == 0: // outlasts the shorter ttls
				deck[i].span = 600*time.Millisecond + upTo(random, time.Second)
			default:
				deck[i].span = 50*time.Millisecond + upTo(random, 450*time.Millisecond)
			}
		}
		plan = append(plan, deck...)
	}
	return plan[:count]
}

// injectFaults starts each fault of the plan once its parts are free, and returns when all are
// repaired. It stops early if the test has failed.
func injectFaults(r *recorder, plan []fault, random *rand.Rand) (timeline []string) {
	busy, repaired, running := map[string]bool{}, make(chan fault, len(plan)), 0
	note := func(event string, f fault) {
		timeline = append(timeline, fmt.Sprintf("%9.4fs %s %s: %s %v", r.now().Seconds(), time.Now().Format("15:04:05.000"), event, f.kind, f.parts))
	}
	gap := time.After(faultGap)
	for running > 0 || (len(plan) > 0 && !r.t.Failed()) {
		next := slices.IndexFunc(plan, func(f fault) bool {
			return !slices.ContainsFunc(f.parts, func(part string) bool { return busy[part] })
		})
		due := gap
		if next < 0 || r.t.Failed() {
			due = nil
		}
		select {
		case f := <-repaired:
			note("end", f)
			running--
			for _, part := range f.parts {
				busy[part] = false
			}
		case <-due:
			f := plan[next]
			plan, gap = slices.Delete(plan, next, next+1), time.After(upTo(random, 2*faultGap))
			note("start", f)
			r.countFault(f, running > 0)
			running++
			for _, part := range f.parts {
				busy[part] = true
			}
			go func() {
				if err := f.inject(f.span); err != nil {
					r.t.Errorf("%s: %v", f.kind, err)
				}
				repaired <- f
			}()
		}
	}
	return timeline
}

const faults = "faults"

func (r *recorder) countFault(f fault, overlapping bool) {
	r.count(faults)
	r.count(faults + ": " + f.kind)
	if overlapping {
		r.count("faults that began during another")
	}
}

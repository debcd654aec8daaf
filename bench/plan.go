package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// plan is what one run measures.
type plan struct {
	workloads  []workload
	contenders []contender
	// onlyTargets leaves a peer out of the workloads on which no target has it for a rival.
	onlyTargets bool
	// These three are 0 to leave them to the workload.
	rate     float64
	rounds   int
	duration time.Duration
	warmup   time.Duration
}

// entry is one contender on one workload, with its measured rounds or the reason that it has none.
type entry struct {
	workload  workload
	contender contender
	rounds    []round
	err       error

	// These are from a search, whose rounds are its steps at the best rate.
	steps      steps
	overloaded round
	stepErrs   []error

	scope      scope
	deployment *deployment
	clients    clients
}

func (e *entry) hasBrokers() bool { return strings.HasPrefix(e.contender.name, goSDK) }

// heat is the entries whose rounds alternate.
type heat struct {
	searches bool
	rounds   int
	duration time.Duration
	entries  []*entry
}

// heats gives every workload a heat, which it shares with those that are the same to the peers.
func (p plan) heats() []*heat {
	var heats []*heat
	byBase := map[string]*heat{}
	for _, w := range p.workloads {
		for _, c := range p.running(w) {
			base := w.forPeers()
			if byBase[base.name] == nil {
				byBase[base.name] = p.newHeat(base)
				heats = append(heats, byBase[base.name])
			}
			if h, load := byBase[base.name], w.runBy(c.name); find(h.entries, load, c.name) == nil {
				load.rate = cmp.Or(p.rate, load.rate)
				h.entries = append(h.entries, &entry{workload: load, contender: c})
			}
		}
	}
	return heats
}

// running is the chosen contenders that run a workload, in its order.
func (p plan) running(w workload) (running []contender) {
	for _, name := range w.contenders {
		isRival := slices.ContainsFunc(targets, func(t target) bool { return t.workload == w.name && slices.Contains(t.rivals, name) })
		if p.onlyTargets && slices.Contains(peers, name) && !isRival {
			continue
		}
		for _, c := range p.contenders {
			if c.role() == name {
				running = append(running, c)
			}
		}
	}
	return running
}

func (p plan) newHeat(w workload) *heat {
	searches := w.openLoop() && cmp.Or(p.rate, w.rate) == 0
	rounds, duration := 3, time.Second
	switch {
	case searches:
		rounds, duration = searchSteps, 2*time.Second
	case w.openLoop():
		rounds, duration = 5, 2*time.Second
	case w.target:
		rounds, duration = 5, 1500*time.Millisecond
	}
	return &heat{searches: searches, rounds: cmp.Or(p.rounds, rounds), duration: cmp.Or(p.duration, duration)}
}

// runBy is the workload that a contender runs for this one.
func (w workload) runBy(contender string) workload {
	if slices.Contains(peers, contender) {
		return w.forPeers()
	}
	return w
}

func find(entries []*entry, w workload, contender string) *entry {
	for _, e := range entries {
		if e.workload.name == w.name && e.contender.name == contender {
			return e
		}
	}
	return nil
}

// warmAll warms ZooKeeper's JVMs, under brokers and under a plain recipe, and then every client that
// compiles as it runs. A cold ZooKeeper would flatter the broker, which asks less of it.
func (p plan) warmAll(ctx context.Context, s *stage) []*entry {
	var failed []*entry
	zookeeperIsWarm := false
	for _, c := range p.contenders {
		needed := c.compiles || c.name == goSDK || c.name == goZooKeeper || !zookeeperIsWarm && !slices.Contains(offZooKeeper, c.name)
		used := slices.ContainsFunc(p.workloads, func(w workload) bool { return slices.Contains(w.contenders, c.role()) })
		if p.warmup == 0 || !needed || !used {
			continue
		}
		loads := []workload{own}
		if c.name == goSDK { // or ZooKeeper would still be compiling its code for directories during traffic
			loads = append(loads, workloadNamed("fresh"))
		}
		for _, load := range loads {
			e := &entry{workload: load, contender: c}
			e.workload.name = "warm-up"
			e.enter(ctx, s)
			e.warm(ctx, 2*time.Second, p.warmup)
			e.scope.close()
			if e.err != nil {
				failed = append(failed, e)
			} else {
				zookeeperIsWarm = true
			}
		}
	}
	return failed
}

// run has the entries take turns, so that a drift in the machine's speed affects all alike.
func (h *heat) run(ctx context.Context, s *stage, warm bool) {
	for _, e := range h.entries {
		defer e.scope.close()
		e.enter(ctx, s)
		// This warms the paths that only this workload takes.
		switch window := min(h.duration, time.Second); {
		case h.searches:
			if warm && !slices.Contains(offZooKeeper, e.contender.name) {
				e.warmForSearch(ctx, s, h.duration)
			}
		case warm && e.contender.compiles:
			e.warm(ctx, window, 0)
		default:
			e.round(ctx, "warming", window, "")
		}
	}
	if h.searches {
		h.search(ctx, s)
		return
	}
	for number := 1; number <= h.rounds; number++ {
		for _, e := range h.entries {
			if r := e.round(ctx, fmt.Sprint("round", number), h.duration, s.profileDir); e.err == nil {
				e.rounds = append(e.rounds, r)
			}
		}
	}
}

func (e *entry) enter(ctx context.Context, s *stage) {
	err := context.Cause(ctx)
	if err == nil {
		e.deployment, e.clients, err = e.contender.enter(ctx, s, &e.scope, e.workload)
	}
	if err != nil {
		e.fail(err)
	}
}

// fail takes the entry out of its heat. The others go on.
func (e *entry) fail(err error) {
	log.Printf("%s, %s: FAILED: %v", e.workload, e.contender, err)
	e.rounds, e.err = nil, err
	e.scope.close()
}

// round runs one, unless the entry has failed. An error fails it.
func (e *entry) round(ctx context.Context, what string, duration time.Duration, profileDir string) round {
	if e.err != nil {
		return round{}
	}
	r, err := e.attempt(ctx, what, duration, profileDir)
	if err != nil {
		e.fail(err)
	}
	return r
}

// attempt measures and logs a round. It profiles the brokers, unless profileDir is empty.
func (e *entry) attempt(ctx context.Context, what string, duration time.Duration, profileDir string) (r round, err error) {
	var profilePrefix string
	if profileDir != "" {
		profilePrefix = filepath.Join(profileDir, fmt.Sprintf("%s.%s.%s", e.workload, e.contender, what))
	}
	pprof.Do(ctx, pprof.Labels("contender", e.contender.name, "workload", e.workload.name), func(ctx context.Context) {
		r, err = e.measure(ctx, duration, profilePrefix)
	})
	if err == nil {
		log.Printf("%s, %s, %s: %s", e.workload, e.contender, what, r)
	}
	return r, err
}

// warm runs rounds for at least the given time, and until the rate stops rising.
func (e *entry) warm(ctx context.Context, window, least time.Duration) {
	var rates []float64
	for start := time.Now(); e.err == nil && (time.Since(start) < least || rising(rates)); {
		rates = append(rates, e.round(ctx, "warming", window, "").rate)
	}
}

// warmForSearch discards steps, which warm ZooKeeper and the client to names that have no directory.
func (e *entry) warmForSearch(ctx context.Context, s *stage, duration time.Duration) {
	count := 1
	if e.contender.compiles {
		count = 4
	}
	for range count {
		e.step(ctx, s, "warming", firstRate, duration)
	}
}

// rising reports whether either of the last two rates beat all earlier ones by 3%.
func rising(rates []float64) bool {
	earlier := len(rates) - 2
	return earlier < 1 || slices.Max(rates[earlier:]) > 1.03*slices.Max(rates[:earlier])
}

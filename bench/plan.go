package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"time"
)

// plan is what one run measures.
type plan struct {
	workloads  []workload
	contenders []contender
	// These two are 0 to leave them to the workload.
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

	scope      scope
	deployment *deployment
	clients    clients
}

// heat is the entries whose rounds alternate.
type heat struct {
	rounds   int
	duration time.Duration
	entries  []*entry
}

// heats gives every workload a heat, which it shares with those that are the same to the peers.
func (p plan) heats() []*heat {
	var heats []*heat
	byBase := map[string]*heat{}
	for _, w := range p.workloads {
		for _, name := range w.contenders {
			i := slices.Index(names(p.contenders), name)
			if i < 0 {
				continue
			}
			base := w.forPeers()
			if byBase[base.name] == nil {
				byBase[base.name] = p.newHeat(base)
				heats = append(heats, byBase[base.name])
			}
			if h, load := byBase[base.name], w.runBy(name); find(h.entries, load, name) == nil {
				h.entries = append(h.entries, &entry{workload: load, contender: p.contenders[i]})
			}
		}
	}
	return heats
}

func (p plan) newHeat(w workload) *heat {
	if w.target {
		return &heat{rounds: cmp.Or(p.rounds, 5), duration: cmp.Or(p.duration, 2*time.Second)}
	}
	return &heat{rounds: cmp.Or(p.rounds, 3), duration: cmp.Or(p.duration, time.Second)}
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
		needed := c.compiles || c.name == goSDK || c.name == goZooKeeper || !zookeeperIsWarm && c.name != etcd
		used := slices.ContainsFunc(p.workloads, func(w workload) bool { return slices.Contains(w.contenders, c.name) })
		if p.warmup == 0 || !needed || !used {
			continue
		}
		e := &entry{workload: own, contender: c}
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
	return failed
}

// run has the entries take turns, so that a drift in the machine's speed affects all alike.
func (h *heat) run(ctx context.Context, s *stage, warm bool) {
	for _, e := range h.entries {
		defer e.scope.close()
		e.enter(ctx, s)
		// This warms the paths that only this workload takes.
		if window := min(h.duration, time.Second); warm && e.contender.compiles {
			e.warm(ctx, window, 0)
		} else {
			e.measure(ctx, "warming", window, "")
		}
	}
	for number := 1; number <= h.rounds; number++ {
		for _, e := range h.entries {
			var profilePrefix string
			if s.profileDir != "" {
				profilePrefix = filepath.Join(s.profileDir, fmt.Sprintf("%s.%s.round%d", e.workload, e.contender, number))
			}
			if r := e.measure(ctx, fmt.Sprint("round ", number), h.duration, profilePrefix); e.err == nil {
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

// measure runs a round, unless the entry has failed.
func (e *entry) measure(ctx context.Context, what string, duration time.Duration, profilePrefix string) (r round) {
	if e.err != nil {
		return r
	}
	pprof.Do(ctx, pprof.Labels("contender", e.contender.name, "workload", e.workload.name), func(ctx context.Context) {
		var err error
		if r, err = measure(ctx, e.workload, e.deployment, e.clients, duration, profilePrefix); err != nil {
			e.fail(err)
		} else {
			log.Printf("%s, %s, %s: %.0f/s", e.workload, e.contender, what, r.rate)
		}
	})
	return r
}

// warm runs rounds for at least the given time, and until the rate stops rising.
func (e *entry) warm(ctx context.Context, window, least time.Duration) {
	var rates []float64
	for start := time.Now(); e.err == nil && (time.Since(start) < least || rising(rates)); {
		rates = append(rates, e.measure(ctx, "warming", window, "").rate)
	}
}

// rising reports whether either of the last two rates beat all earlier ones by 3%.
func rising(rates []float64) bool {
	earlier := len(rates) - 2
	return earlier < 1 || slices.Max(rates[earlier:]) > 1.03*slices.Max(rates[:earlier])
}

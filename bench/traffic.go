package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	rareNames    = 1_000_000
	popularNames = 200
	// popularShare is how many of the names drawn are popular.
	popularShare = 0.1
	// exactRate is the rate under which arrivals are worth a thread's sleep each.
	exactRate = 700
)

// arrival is a request that is planned for a time, whatever has become of the earlier ones.
type arrival struct {
	At    time.Duration `json:"at"`
	Hold  time.Duration `json:"hold"`
	Seat  int           `json:"seat"`
	Names []string      `json:"names"`
}

// arrivals is a Poisson process at the workload's rate, with exponential holds.
func (w workload) arrivals(duration time.Duration, random *rand.Rand) (arrivals []arrival) {
	around := func(mean float64) time.Duration { return time.Duration(random.ExpFloat64() * mean) }
	gap := float64(time.Second) / w.rate
	for at := around(gap); at < duration; at += around(gap) {
		arrivals = append(arrivals, arrival{at, around(float64(w.hold)), random.IntN(w.clients), w.drawNames(random)})
	}
	return arrivals
}

// drawNames sorts them, as a peer that takes one after another would otherwise deadlock.
func (w workload) drawNames(random *rand.Rand) (names []string) {
	for len(names) < max(1, w.namesAtOnce) {
		prefix, count := w.rarePrefix(), cmp.Or(w.rareNames, rareNames)
		if random.Float64() < popularShare {
			prefix, count = w.name+"-popular-", popularNames
		}
		if name := prefix + strconv.Itoa(random.IntN(count)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w workload) rarePrefix() string { return w.name + "-rare-" }

// offer starts each arrival at its time, and counts its wait from then even if it starts late. One
// that fails is left out of the journal, and the others go on.
func offer(ctx context.Context, acquires []acquireFunc, arrivals []arrival, exact bool) (journal, error) {
	cycles, errs := make([]cycle, len(arrivals)), make([]error, len(arrivals))
	// Goroutines are reused, as growing a new stack would cost more than the rest of the generator.
	idle := make(chan int)
	var running sync.WaitGroup
	cpu, start := ownCPU(), time.Now()
	serve := func(i int) {
		for more := true; more; i, more = <-idle {
			a := arrivals[i]
			cycles[i], errs[i] = cycleOnce(ctx, acquires[a.Seat], cycle{names: a.Names, asked: a.At}, a.Hold, start)
		}
	}
	for i, a := range arrivals {
		if ctx.Err() != nil {
			break
		}
		sleepUntil(start.Add(a.At), exact)
		select {
		case idle <- i:
		default:
			running.Go(func() { serve(i) })
		}
	}
	close(idle)
	if err := await(ctx, &running); err != nil {
		return journal{}, err
	}

	j := journal{time.Since(start), ownCPU() - cpu, make([][]cycle, len(acquires))}
	var failure error
	busy := 0
	for i, a := range arrivals {
		if errors.Is(errs[i], errBusy) {
			busy++
		} else if errs[i] != nil {
			failure = cmp.Or(failure, errs[i])
			continue
		}
		j.cycles[a.Seat] = append(j.cycles[a.Seat], cycles[i])
	}
	if failure == nil && busy > len(arrivals)/2 {
		failure = fmt.Errorf("%d tries of %d found the lock busy", busy, len(arrivals))
	}
	return j, failure
}

// sleepUntil can be exact, which Go's timers are not: an idle process wakes up to a millisecond
// late, and that is as long as a lone acquire takes.
func sleepUntil(deadline time.Time, exact bool) {
	if !exact {
		time.Sleep(time.Until(deadline))
		return
	}
	runtime.Gosched() // send the last arrival before this thread blocks
	for left := time.Until(deadline); left > 0; left = time.Until(deadline) {
		timeout := unix.NsecToTimeval(left.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // it fails only when a signal interrupts it
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/lockbroker/lockbroker/test/harness"
)

// patience is how long a contender may overrun a round before it has failed.
const patience = 30 * time.Second

// sweepLeadIn is the longest that a broker keeps an unused directory. A round of new names runs for
// so long before it counts, so that the broker is timed while it sweeps at its full rate.
const sweepLeadIn = 2 * time.Second

// round is the figures of one contender on one workload, in one stretch.
type round struct {
	rate     float64 // cycles a second
	p50, p99 float64 // milliseconds to acquire
	// Microseconds of CPU time for each cycle.
	storeCPU, brokerCPU, clientCPU float64
	// leastServed is the cycles of the client that had fewest, as a percentage of an equal share.
	leastServed float64
	sweep       float64 // seconds for which the broker went on sweeping
}

// measure runs one round. deployment.observe explains profilePrefix.
func measure(ctx context.Context, w workload, d *deployment, run clients, duration time.Duration, profilePrefix string) (round, error) {
	var leadIn time.Duration
	sweeps := w.naming == namePerCycle && d.awaitSweep != nil
	if sweeps {
		leadIn = sweepLeadIn
	}
	ctx, cancel := context.WithTimeoutCause(ctx, leadIn+duration+patience, fmt.Errorf("a client was still waiting %v after the round", patience))
	defer cancel()

	runtime.GC() // so that no contender collects another's garbage
	storeBefore, storeErr := cpuSeconds(d.store)
	brokersBefore, brokersErr := cpuSeconds(d.brokers)
	observed := make(chan error, 1)
	go func() { observed <- d.observe(ctx, leadIn+duration, profilePrefix) }()
	j, err := run(ctx, leadIn+duration)
	if err := errors.Join(err, storeErr, brokersErr); err != nil {
		return round{}, err
	}

	// Put-off work is charged to this round, and must not slow the next contender's.
	var sweep time.Duration
	if sweeps {
		start := time.Now()
		err = d.awaitSweep()
		sweep = time.Since(start)
	}
	store, storeErr := cpuSeconds(d.store)
	brokers, brokersErr := cpuSeconds(d.brokers)
	if err := errors.Join(err, storeErr, brokersErr, <-observed, j.verify(w)); err != nil {
		return round{}, err
	}
	r, err := summarize(j, leadIn, store-storeBefore, brokers-brokersBefore)
	r.sweep = sweep.Seconds()
	return r, err
}

// summarize leaves the cycles of the lead-in out of the rate and the times.
func summarize(j journal, leadIn time.Duration, storeSeconds, brokerSeconds float64) (round, error) {
	var acquires []float64
	all, fewest := 0.0, math.Inf(1)
	for _, cycles := range j.cycles {
		all, fewest = all+float64(len(cycles)), min(fewest, float64(len(cycles)))
		for _, c := range cycles {
			if c.granted >= leadIn {
				acquires = append(acquires, float64(c.granted-c.asked)/float64(time.Millisecond))
			}
		}
	}
	if len(acquires) == 0 {
		return round{}, errors.New("no cycle was completed")
	}
	slices.Sort(acquires)
	nearestRank := func(percent int) float64 { return acquires[(percent*len(acquires)+99)/100-1] }
	return round{
		rate: float64(len(acquires)) / (j.elapsed - leadIn).Seconds(),
		p50:  nearestRank(50), p99: nearestRank(99),
		storeCPU: storeSeconds * 1e6 / all, brokerCPU: brokerSeconds * 1e6 / all, clientCPU: j.cpu.Seconds() * 1e6 / all,
		leastServed: 100 * fewest * float64(len(j.cycles)) / all,
	}, nil
}

// cpuSeconds is the user and system time that the processes have had.
func cpuSeconds(processes []*harness.Process) (total float64, err error) {
	for _, p := range processes {
		times, err := (&process.Process{Pid: int32(p.Pid())}).Times()
		if err != nil {
			return 0, fmt.Errorf("reading the CPU time of process %d: %w", p.Pid(), err)
		}
		total += times.User + times.System
	}
	return total, nil
}

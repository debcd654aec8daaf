package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	// patience is how long a contender may overrun a round before it has failed.
	patience = 30 * time.Second
	// drainLimit takes its place for arrivals, which a search offers too fast on purpose.
	drainLimit = 10 * time.Second

	// sweepLeadIn is the longest that a broker keeps the directory of a name that was used once. A round of
	// new names runs for so long before it counts, so that the broker is timed while it sweeps at its full rate.
	sweepLeadIn = 2 * time.Second
	// wakeLeadIn lets any other contender get going before its arrivals count.
	wakeLeadIn = 250 * time.Millisecond
)

// round is the figures of one contender on one workload, in one stretch.
type round struct {
	offered  float64 // arrivals a second, in an open loop
	rate     float64 // cycles a second
	p50, p99 float64 // milliseconds to acquire
	lag      float64 // milliseconds from the end of the last hold until every release was answered
	// Microseconds of CPU time for each cycle.
	storeCPU, brokerCPU, clientCPU float64
	// leastServed is the cycles of the client that had fewest, as a percentage of an equal share.
	leastServed float64
	unswept     float64 // how many seconds' worth of arrivals still had directories when the round ended
	sweep       float64 // seconds for which the broker went on sweeping
}

func (r round) String() string {
	figures := fmt.Sprintf("%.0f/s, p50 %.2f ms, p99 %.2f ms, CPU %.0f+%.0f+%.0f µs", r.rate, r.p50, r.p99, r.storeCPU, r.brokerCPU, r.clientCPU)
	if r.offered == 0 {
		return figures
	}
	return fmt.Sprintf("offered %.0f/s, carried %s: %s", r.offered, figures, cmp.Or(r.shortfall(), "sustained"))
}

// measure runs one round. deployment.observe explains profilePrefix.
func (e *entry) measure(ctx context.Context, duration time.Duration, profilePrefix string) (round, error) {
	w, d := e.workload, e.deployment
	var leadIn time.Duration
	overrun, spared := patience, 0
	if w.openLoop() {
		// The popular names' directories stay for longer, and cost next to nothing.
		leadIn, overrun, spared = wakeLeadIn, drainLimit, 2*popularNames
	}
	sweeps := (w.openLoop() || w.naming == namePerCycle) && d.awaitSweep != nil
	if sweeps {
		leadIn = sweepLeadIn
	}
	var arrivals []arrival
	if w.openLoop() {
		if arrivals = w.arrivals(leadIn+duration, rand.New(rand.NewPCG(rand.Uint64(), 0))); arrivals == nil {
			return round{}, errors.New("the round is too short for any arrival")
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, leadIn+duration+overrun, fmt.Errorf("a client was still waiting %v after the round", overrun))
	defer cancel()

	runtime.GC() // so that no contender collects another's garbage
	storeBefore, storeErr := cpuSeconds(d.store)
	brokersBefore, brokersErr := cpuSeconds(d.brokers)
	observed := make(chan error, 1)
	go func() { observed <- d.observe(ctx, leadIn+duration, profilePrefix) }()
	j, err := e.clients(ctx, leadIn+duration, arrivals)
	if err := errors.Join(err, storeErr, brokersErr); err != nil {
		return round{}, errors.Join(e.verify(j), err)
	}

	// Put-off work is charged to this round, and must not slow the next contender's.
	var sweep time.Duration
	var unswept int
	if sweeps {
		start := time.Now()
		unswept, err = d.awaitSweep(spared)
		sweep = time.Since(start)
	}
	store, storeErr := cpuSeconds(d.store)
	brokers, brokersErr := cpuSeconds(d.brokers)
	if d.tidy != nil {
		err = d.tidy()
	}
	if err := errors.Join(e.verify(j), err, storeErr, brokersErr, <-observed); err != nil {
		return round{}, err
	}
	r, err := summarize(j, leadIn, store-storeBefore, brokers-brokersBefore)
	r.sweep = sweep.Seconds()
	if w.openLoop() {
		r.offered, r.unswept = w.rate, float64(unswept-spared)/w.rate/float64(max(1, w.namesAtOnce))
	}
	return r, err
}

// verify spares the bound, which excludes nobody.
func (e *entry) verify(j journal) error {
	if e.contender.name == bound {
		return nil
	}
	return j.verify(e.workload)
}

// summarize leaves the cycles of the lead-in out of the rate and the times.
func summarize(j journal, leadIn time.Duration, storeSeconds, brokerSeconds float64) (round, error) {
	var acquires []float64
	var lastDone time.Duration
	all, fewest := 0.0, math.Inf(1)
	for _, cycles := range j.cycles {
		all, fewest = all+float64(len(cycles)), min(fewest, float64(len(cycles)))
		for _, c := range cycles {
			lastDone = max(lastDone, c.done)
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
		p50:  nearestRank(50), p99: nearestRank(99), lag: float64(j.elapsed-lastDone) / float64(time.Millisecond),
		storeCPU: storeSeconds * 1e6 / all, brokerCPU: brokerSeconds * 1e6 / all, clientCPU: j.cpu.Seconds() * 1e6 / all,
		leastServed: 100 * fewest * float64(len(j.cycles)) / all,
	}, nil
}

// cpuSeconds is the user and system time that the processes and their living children have had.
func cpuSeconds(processes []*harness.Process) (total float64, err error) {
	for _, p := range processes {
		parent := &process.Process{Pid: int32(p.Pid())}
		children, _ := parent.Children() // some systems call it an error to have none
		for _, member := range append(children, parent) {
			if times, err := member.Times(); err == nil {
				total += times.User + times.System
			} else if member == parent {
				return 0, fmt.Errorf("reading the CPU time of process %d: %w", p.Pid(), err)
			}
		}
	}
	return total, nil
}

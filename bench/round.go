package main

import (
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/lockbroker/lockbroker/test/harness"
)

// round is what one contender did on one workload, in one stretch.
type round struct {
	elapsed     time.Duration
	acquires    []time.Duration // sorted
	fewest      int             // cycles of the least served client
	cpu         cpuTimes
	cleanUpTime time.Duration
}

func (r round) cycles() float64 { return float64(len(r.acquires)) }
func (r round) rate() float64   { return r.cycles() / r.elapsed.Seconds() }

// measure runs one round.
func measure(ctx context.Context, c contender, w workload, duration time.Duration) (r round, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s on %s: %w", c.name, w, err)
		}
	}()
	clients := make([]acquireFunc, w.clients)
	for i := range clients {
		if clients[i], err = c.client(w, i); err != nil {
			return r, err
		}
	}
	before, err := readCPU(c)
	if err != nil {
		return r, err
	}

	var acquires [][]time.Duration
	start := time.Now()
	pprof.Do(ctx, pprof.Labels("contender", c.name, "workload", w.name), func(ctx context.Context) {
		acquires, err = drive(ctx, clients, w.picker(), start.Add(duration))
	})
	if err != nil {
		return r, err
	}
	r.elapsed = time.Since(start)
	r.acquires = slices.Concat(acquires...)

	// Put-off work is charged to this round, and must not slow the next contender's.
	if w.naming == namePerCycle {
		if err := c.awaitCleanUp(); err != nil {
			return r, err
		}
		r.cleanUpTime = time.Since(start) - r.elapsed
	}
	after, err := readCPU(c)
	r.cpu = cpuTimes{after.store - before.store, after.brokers - before.brokers, after.clients - before.clients}

	slices.Sort(r.acquires)
	r.fewest = len(r.acquires)
	for _, mine := range acquires {
		r.fewest = min(r.fewest, len(mine))
	}
	return r, err
}

// drive has every client cycle until end, and returns each one's acquire times.
func drive(ctx context.Context, clients []acquireFunc, pick func(int) *resource, end time.Time) ([][]time.Duration, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	acquires := make([][]time.Duration, len(clients))
	var running sync.WaitGroup
	for i, acquire := range clients {
		running.Go(func() {
			for more := true; more; more = time.Now().Before(end) && ctx.Err() == nil {
				took, err := cycle(ctx, acquire, pick(i))
				if err != nil {
					fail(err)
					return
				}
				acquires[i] = append(acquires[i], took)
			}
		})
	}

	// Not every lock can be cancelled, so a failed round leaves its clients behind.
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(time.Until(end) + harness.Patience):
		fail(fmt.Errorf("a client was still waiting %v after the round", harness.Patience))
	}
	return acquires, context.Cause(ctx)
}

// cycle acquires, uses and releases r, and returns how long acquiring took.
func cycle(ctx context.Context, acquire acquireFunc, r *resource) (time.Duration, error) {
	start := time.Now()
	token, release, err := acquire(ctx, r.name)
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	if err := r.use(token); err != nil {
		return 0, err
	}
	return took, release()
}

// cpuTimes are seconds of user and system time.
type cpuTimes struct{ store, brokers, clients float64 }

func readCPU(c contender) (times cpuTimes, err error) {
	read := func(pid int) float64 {
		t, readErr := (&process.Process{Pid: int32(pid)}).Times()
		if readErr != nil {
			err = fmt.Errorf("reading the CPU time of process %d: %w", pid, readErr)
			return 0
		}
		return t.User + t.System
	}
	store, brokers := c.servers()
	for _, p := range store {
		times.store += read(p.Pid())
	}
	for _, p := range brokers {
		times.brokers += read(p.Pid())
	}
	times.clients = read(os.Getpid())
	return times, err
}

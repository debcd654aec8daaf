package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbroker/lockbroker/test/harness"
)

// errBusy is the answer to a try for a lock that is held.
var errBusy = errors.New("the lock was busy")

// acquireFunc waits for a lock, or tries it. The token is 0 if the lock has none. In an open loop
// it is called concurrently.
type acquireFunc func(ctx context.Context, names []string) (token int64, release func() error, err error)

// clientMaker prepares one client, before the clock starts. It is called concurrently.
type clientMaker func(seat) (acquireFunc, error)

// goClients runs a workload's clients in this process.
func goClients(w workload, newClient clientMaker) (clients, error) {
	seats := w.seats()
	acquires, pickers := make([]acquireFunc, len(seats)), make([]func() []string, len(seats))
	err := inParallel(len(seats), func(i int) (err error) {
		pickers[i] = w.picker(i, seats[i])
		acquires[i], err = newClient(seats[i])
		return err
	})
	return func(ctx context.Context, duration time.Duration, arrivals []arrival) (journal, error) {
		if w.openLoop() {
			return offer(ctx, acquires, arrivals, float64(len(arrivals))/duration.Seconds() < exactRate)
		}
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		cycles := make([][]cycle, len(seats))
		cpu, start := ownCPU(), time.Now()
		var running sync.WaitGroup
		for i := range seats {
			running.Go(func() {
				for more := true; more; more = time.Since(start) < duration && ctx.Err() == nil {
					c, err := cycleOnce(ctx, acquires[i], cycle{names: pickers[i](), asked: time.Since(start)}, w.hold, start)
					if err != nil {
						fail(err)
						return
					}
					cycles[i] = append(cycles[i], c)
				}
			})
		}
		if err := await(ctx, &running); err != nil {
			return journal{}, err
		}
		return journal{time.Since(start), ownCPU() - cpu, cycles}, nil
	}, err
}

// await leaves the clients behind if ctx ends, since not every lock can be cancelled.
func await(ctx context.Context, running *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// cycleOnce completes a cycle that has been asked for. If it gets no lock, the cycle has no names.
func cycleOnce(ctx context.Context, acquire acquireFunc, c cycle, hold time.Duration, start time.Time) (cycle, error) {
	token, release, err := acquire(ctx, c.names)
	c.granted, c.token = time.Since(start), token
	if err != nil {
		c.names, c.done = nil, c.granted
		return c, err
	}
	time.Sleep(hold)
	runtime.Gosched() // let a second holder in, if there is one
	c.done = time.Since(start)
	return c, release()
}

// ownCPU includes the commands that this process has run.
func ownCPU() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only on a wrong argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// query times an operation that leaves nothing to release.
func query(ask func(context.Context) error) acquireFunc {
	return func(ctx context.Context, _ []string) (int64, func() error, error) {
		return 0, func() error { return nil }, ask(ctx)
	}
}

// command times a program from its start to its exit, with one more variable in its environment.
func command(variable, path string, args ...string) clientMaker {
	env := append(harness.Environ(), variable)
	return func(seat) (acquireFunc, error) {
		return query(func(ctx context.Context) error {
			cmd := exec.CommandContext(ctx, path, args...)
			cmd.Env = env
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w: %s", cmd, err, output)
			}
			return nil
		}), nil
	}
}

// asBusy turns a library's own error for a busy lock into errBusy.
func asBusy(err, busy error) error {
	if errors.Is(err, busy) {
		return errBusy
	}
	return err
}

// mustBeBusy judges the outcome of a try on a lock that is held.
func mustBeBusy(err error) error {
	switch {
	case err == nil:
		return errOverlap
	case errors.Is(err, errBusy):
		return nil
	default:
		return err
	}
}

func dialAll[T any](addrs []string, dial func(string) (T, error)) (conns []T, err error) {
	conns = make([]T, len(addrs))
	for i, addr := range addrs {
		if conns[i], err = dial(addr); err != nil {
			return nil, err
		}
	}
	return conns, nil
}

func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(256)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

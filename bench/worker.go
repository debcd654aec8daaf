package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// worker is a process that runs the clients of a library in another language. It lasts for the whole
// run, so that it stays warm. It prints {} when it has started, and then answers each line of JSON
// with one:
//
//	a job           connect, and answer {}
//	nanoseconds     run a round of the job for so long, and answer with a workerReply
//	arrivals        start each at its time, and answer with a workerReply once all are released
//	0               disconnect, and answer {}
//
// On any failure it says why on standard error, and exits.
type worker struct {
	commands *json.Encoder
	replies  *json.Decoder
	kill     func()
	failed   bool
}

type job struct {
	Addresses []string `json:"addresses"`
	Seats     []seat   `json:"seats"`
	// Fresh adds a new number to the name in every cycle.
	Fresh   bool `json:"fresh"`
	Permits int  `json:"permits"`
	// Threads is the most to start for arrivals. Later ones wait for a thread, and the wait counts.
	Threads int `json:"threads"`
}

type workerReply struct {
	Elapsed, CPU time.Duration
	// Cycles has for each seat the asked, granted, done and token of every cycle. For arrivals it has
	// one list, in their order.
	Cycles [][][4]int64
}

// worker returns the library's worker, which it starts if there is none in working order.
func (s *stage) worker(ctx context.Context, library string) (*worker, error) {
	if w := s.workers[library]; w != nil && !w.failed {
		return w, nil
	}
	w, err := startWorker(ctx, filepath.Join(harness.RepoRoot(), "bench", "workers", "run.sh"), library)
	if err == nil {
		s.workers[library] = w
		s.onClose(w.kill)
	}
	return w, err
}

func startWorker(ctx context.Context, path string, args ...string) (*worker, error) {
	cmd := exec.Command(path, args...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = harness.Environ(), os.Stderr, harness.DieWithParent(syscall.SIGKILL)
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, cmd.Start()); err != nil {
		return nil, err
	}
	w := &worker{commands: json.NewEncoder(stdin), replies: json.NewDecoder(stdout)}
	w.kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // its group, which has a build in it at first
		_ = cmd.Wait()
	})
	_, err := w.ask(ctx, nil)
	return w, err
}

// ask sends a command unless that is nil, and waits for a reply. A worker that gives none is killed.
func (w *worker) ask(ctx context.Context, command any) (reply workerReply, err error) {
	defer context.AfterFunc(ctx, w.kill)()
	if command != nil {
		err = w.commands.Encode(command)
	}
	if err == nil {
		err = w.replies.Decode(&reply)
	}
	if err != nil {
		w.failed = true
		w.kill()
		return reply, errors.Join(context.Cause(ctx), fmt.Errorf("the worker ended: %w", err))
	}
	return reply, nil
}

// take has the worker connect for a workload, until the scope closes.
func (w *worker) take(ctx context.Context, sc *scope, load workload, addrs []string) (clients, error) {
	askBriefly := func(command any) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err := w.ask(ctx, command)
		return err
	}
	seats := load.seats()
	if err := askBriefly(job{addrs, seats, load.naming == namePerCycle, load.permits, load.mostInFlight()}); err != nil {
		return nil, err
	}
	sc.onClose(func() { _ = askBriefly(0) })

	return func(ctx context.Context, duration time.Duration, arrivals []arrival) (journal, error) {
		var command any = duration
		if load.openLoop() {
			command = arrivals
		}
		reply, err := w.ask(ctx, command)
		j := journal{reply.Elapsed, reply.CPU, make([][]cycle, len(seats))}
		for list, cycles := range reply.Cycles {
			for i, c := range cycles {
				seat, names := list, seats[list].Names
				if load.openLoop() {
					seat, names = arrivals[i].Seat, arrivals[i].Names
				}
				j.cycles[seat] = append(j.cycles[seat], cycle{names, time.Duration(c[0]), time.Duration(c[1]), time.Duration(c[2]), c[3]})
			}
		}
		return j, err
	}, nil
}

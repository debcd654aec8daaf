package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/supervise"
)

// wait is one request for a lock, as the user sees it.
type wait struct {
	*lockFlags
	client  *lockbroker.Client
	names   []string
	signals <-chan os.Signal
	// announce has it say once that it waits, where no line shows its place.
	announce bool
}

// announceAfter keeps the usual short wait out of logs.
const announceAfter = time.Second

// await calls acquire with a context that a signal ends, and undo if the grant and the signal crossed.
func (w wait) await(acquire func(context.Context) error, undo func()) error {
	ctx, cancel := context.WithCancel(context.Background())
	caught := make(chan os.Signal)
	go func() {
		defer close(caught)
		select {
		case signal := <-w.signals:
			cancel()
			caught <- signal
		case <-ctx.Done():
		}
	}()
	announced := make(chan struct{})
	go func() {
		defer close(announced)
		w.announceWait(ctx)
	}()

	err := acquire(ctx)
	cancel()
	<-announced
	if signal := <-caught; signal != nil {
		if err == nil {
			undo()
		}
		return exitError{code: supervise.SignalCode(signal)}
	}
	return w.explain(err)
}

func (w wait) announceWait(ctx context.Context) {
	if !w.announce || w.Quiet || w.Wait != nil && *w.Wait == 0 {
		return
	}
	select {
	case <-time.After(announceAfter):
	case <-ctx.Done():
		return
	}
	if holders := w.holdersInTheWay(ctx); ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "lockbroker:", display.Waiting(w.names, holders))
	}
}

// holdersInTheWay finds none if the caller may not read the names, or no broker answers.
func (w wait) holdersInTheWay(ctx context.Context) (holders []*lockbroker.Contender) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, name := range w.names {
		lock, _ := w.client.Inspect(ctx, name)
		for _, holder := range lock.GetHolders() {
			// A request for several names shows as a holder of those that are free.
			if len(holders) < 3 && (len(w.names) == 1 || holder.GetOwner() != w.Owner) {
				holders = append(holders, holder)
			}
		}
	}
	return holders
}

func (w wait) explain(err error) error {
	busy, ok := errors.AsType[*lockbroker.Error](err)
	switch {
	case !ok || !errors.Is(err, lockbroker.ErrBusy):
		return err
	case errors.Is(err, lockbroker.ErrDeadlock): // Nobody else is doing the job, so it is no success.
		return exitError{cmp.Or(w.ConflictExitCode, exitBusy), errors.New(busy.Message)}
	case w.Quiet:
		return exitError{code: w.ConflictExitCode}
	default:
		return exitError{w.ConflictExitCode, errors.New(display.Busy(w.names, busy.Holders))}
	}
}

package survey

import (
	"context"
	"time"
)

// turn lets one caller work at a time, with a rest between them.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

// take waits for the turn. Its holder calls leave with the rest that its work has earned.
func (t turn) take(ctx context.Context) (leave func(rest time.Duration), err error) {
	select {
	case t <- struct{}{}:
		return func(rest time.Duration) { time.AfterFunc(rest, func() { <-t }) }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func sleep(ctx context.Context, span time.Duration) {
	select {
	case <-time.After(span):
	case <-ctx.Done():
	}
}

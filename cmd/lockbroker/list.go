package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
)

type listCmd struct {
	queryFlags

	Awaited bool   `help:"Only names that somebody waits for."`
	Sort    order  `default:"name" help:"name, age (the oldest holder first) or waiters (the most first)."`
	Prefix  string `arg:"" help:"Only names that start with this." optional:""`
}

// order gives each lock a weight. The heaviest come first, and equals by name.
type order struct {
	weight func(*lockbroker.LockState) int64
}

func (o *order) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "name":
		o.weight = func(*lockbroker.LockState) int64 { return 0 }
	case "waiters":
		o.weight = func(lock *lockbroker.LockState) int64 { return int64(lock.GetWaiterCount()) }
	case "age":
		o.weight = func(lock *lockbroker.LockState) int64 {
			if len(lock.GetHolders()) == 0 {
				return math.MinInt64
			}
			// Not by its age, which grows from one page to the next.
			return -lock.GetHolders()[0].GetSince().AsTime().UnixNano()
		}
	default:
		return fmt.Errorf("expected name, age or waiters, but got %q", text)
	}
	return nil
}

func (c *listCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		locks, err := c.fetch(ctx, q)
		if err != nil {
			return err
		}
		slices.SortFunc(locks, func(a, b *lockbroker.LockState) int {
			return cmp.Or(cmp.Compare(c.Sort.weight(b), c.Sort.weight(a)), strings.Compare(a.GetName(), b.GetName()))
		})
		q.out.List(locks)
		return nil
	})
}

func (c *listCmd) fetch(ctx context.Context, q query) (locks []*lockbroker.LockState, _ error) {
	progress := display.NewProgress(os.Stderr)
	defer progress.Clear()
	seen := 0
	for lock, err := range q.client.List(ctx, c.Prefix) {
		if err != nil {
			return nil, err
		}
		q.timeout.Reset(c.patience())
		if seen++; seen%500 == 0 {
			progress.Listed(seen)
		}
		if !c.Awaited || lock.GetWaiterCount() > 0 {
			locks = append(locks, lock)
		}
	}
	return locks, nil
}

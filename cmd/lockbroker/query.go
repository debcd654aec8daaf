package main

import (
	"context"
	"fmt"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

type healthCmd struct {
	queryFlags

	Live bool `help:"Exit 0 if a broker answers at all, even without ZooKeeper. It prints nothing. For liveness probes."`
}

func (c *healthCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		if c.Live {
			return q.client.Ping(ctx)
		}
		err := q.client.Health(ctx)
		q.out.Health(err == nil)
		return err
	})
}

type inspectCmd struct {
	queryFlags

	Name string `arg:"" help:"The lock."`
}

func (c *inspectCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		lock, err := q.client.Inspect(ctx, c.Name)
		if err == nil {
			q.out.Lock(lock, chainFrom(ctx, q.client, lock))
		}
		return err
	})
}

// chainFrom returns the locks that a lock's holders wait for, those that their holders do, and so on.
// The chain ends where a name cannot be read.
func chainFrom(ctx context.Context, client *lockbroker.Client, first *lockbroker.LockState) []*lockbroker.LockState {
	const longest = 64
	locks, asked := []*lockbroker.LockState{first}, map[string]bool{"": true, first.GetName(): true}
	for i := 0; i < len(locks); i++ {
		for _, holder := range locks[i].GetHolders() {
			for _, wait := range holder.GetWaitsFor() {
				if asked[wait.GetName()] || len(asked) > longest {
					continue
				}
				asked[wait.GetName()] = true
				if next, err := client.Inspect(ctx, wait.GetName()); err == nil {
					locks = append(locks, next)
				}
			}
		}
	}
	return locks[1:]
}

type watchCmd struct {
	queryFlags

	Name string `arg:"" help:"The lock."`
}

func (c *watchCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		for lock, err := range q.client.Watch(ctx, c.Name) {
			if err != nil || q.out.Err() != nil {
				return err
			}
			q.timeout.Stop()
			q.out.Change(time.Now(), lock)
		}
		return nil
	})
}

type checkCmd struct {
	queryFlags

	Name  string `arg:"" help:"The lock."`
	Token token  `arg:"" help:"The fencing token."`
}

func (c *checkCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		current, err := q.client.Check(ctx, c.Name, int64(c.Token))
		if err != nil {
			return err
		}
		q.out.Check(c.Name, int64(c.Token), current)
		if !current {
			return errNo
		}
		return nil
	})
}

type revokeCmd struct {
	queryFlags

	Name  string `arg:"" help:"The lock."`
	Token token  `help:"Only the holder with this fencing token."`
}

func (c *revokeCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		revoked, err := q.client.Revoke(ctx, c.Name, int64(c.Token))
		if err != nil {
			return err
		}
		q.out.Revoked(c.Name, revoked)
		switch {
		case len(revoked) > 0:
			return nil
		case c.Token != 0:
			return exitError{exitFailure, fmt.Errorf("nobody holds %q with token %d", c.Name, c.Token)}
		default:
			return exitError{exitFailure, fmt.Errorf("nobody holds %q", c.Name)}
		}
	})
}

type leaderCmd struct {
	queryFlags

	Name   string `arg:"" help:"The election."`
	Follow bool   `help:"Print a line at each change, an empty one for no leader." short:"f"`
}

func (c *leaderCmd) Run() error {
	return c.ask(func(ctx context.Context, q query) error {
		for leader, err := range q.client.FollowLeader(ctx, c.Name) {
			if err != nil || q.out.Err() != nil {
				return err
			}
			q.timeout.Stop()
			if leader != nil || c.Follow || c.JSON {
				q.out.Leader(c.Name, leader)
			}
			switch {
			case c.Follow:
			case leader == nil:
				return exitError{exitFailure, fmt.Errorf("%q has no leader", c.Name)}
			default:
				return nil
			}
		}
		return nil
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
)

type call struct{ message.Request }

func (c call) run(ctx context.Context) (reply message.Response, err error) {
	client, lease := find[*lockbroker.Client](&clients, c.Client), find[*lockbroker.Lease](&leases, c.Lease)
	name := orZero(c.Name)
	switch c.Op {
	case "open":
		err = c.open()
	case "close":
		err = client.Close()
	case "acquire":
		reply.Tokens, err = c.acquire(ctx, client)
	case "cancel":
		if cancel := find[context.CancelFunc](&cancels, c.Target); cancel != nil {
			cancel()
		}
	case "held":
		reply.Held = lease.Held()
	case "release":
		err = lease.Release()
	case "downgrade":
		err = lease.Downgrade(ctx)
	case "guard":
		err = client.Do(ctx, name, c.awaitLoss, c.options()...)
	case "count":
		for i := 0; i < c.Times && err == nil; i++ {
			err = client.Do(ctx, name, c.increment, c.options()...)
		}
	case "inspect":
		state, err := client.Inspect(ctx, name)
		return message.Response{Lock: toLock(state)}, err
	case "list":
		for state, err := range client.List(ctx, c.Prefix) {
			if err != nil {
				return reply, err
			}
			reply.Locks = append(reply.Locks, toLock(state))
		}
	case "check":
		reply.Current, err = client.Check(ctx, name, int64(c.Token))
	case "revoke":
		tokens, err := client.Revoke(ctx, name, int64(c.Token))
		return message.Response{Tokens: toTokens(tokens)}, err
	case "watch":
		for state, err := range client.Watch(ctx, name) {
			if err != nil {
				return reply, err
			}
			c.send(message.Response{Event: "state", Lock: toLock(state)})
		}
	case "follow":
		for leader, err := range client.FollowLeader(ctx, name) {
			if err != nil {
				return reply, err
			}
			event := message.Response{Event: "leader"}
			if leader != nil {
				event.Leader = new(toContender(leader))
			}
			c.send(event)
		}
	default:
		err = fmt.Errorf("unknown op %q", c.Op)
	}
	return reply, err
}

func (c call) open() error {
	client, err := lockbroker.New(lockbroker.Options{
		Address: c.Address, TTL: milliseconds(c.TTLMS), Owner: c.Owner,
		TLS: c.TLS, CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile, TokenFile: c.TokenFile,
	})
	clients.Store(c.ID, client)
	return err
}

func (c call) acquire(ctx context.Context, client *lockbroker.Client) (_ []message.Token, err error) {
	options := append(c.options(), lockbroker.OnPosition(func(position int) {
		c.send(message.Response{Event: "queued", Position: position})
	}))
	var lease *lockbroker.Lease
	switch {
	case c.Names != nil:
		lease, err = client.AcquireAll(ctx, c.Names, options...)
	case c.Campaign != nil:
		lease, err = client.Campaign(ctx, *c.Name, *c.Campaign, options...)
	default:
		lease, err = client.Acquire(ctx, *c.Name, options...)
	}
	if err != nil {
		return nil, err
	}
	leases.Store(c.ID, lease)
	context.AfterFunc(lease.Context(), func() {
		if errors.Is(lease.Err(), lockbroker.ErrLost) {
			c.send(message.Response{Event: "lost", Error: toError(lease.Err())})
		}
	})
	return toTokens(lease.Tokens()), nil
}

func (c call) options() (options []lockbroker.Option) {
	addIf := func(given bool, option lockbroker.Option) {
		if given {
			options = append(options, option)
		}
	}
	addIf(c.WaitMS != nil, lockbroker.WithWait(milliseconds(c.WaitMS)))
	addIf(c.TTLMS != nil, lockbroker.WithTTL(milliseconds(c.TTLMS)))
	addIf(c.Owner != "", lockbroker.WithOwner(c.Owner))
	addIf(c.Unfair, lockbroker.Unfair())
	addIf(c.Shared, lockbroker.Shared())
	addIf(c.Permits != nil, lockbroker.WithPermits(uint32(orZero(c.Permits))))
	return options
}

func (c call) awaitLoss(ctx context.Context, _ *lockbroker.Lease) error {
	c.send(message.Response{Event: "entered"})
	<-ctx.Done()
	return nil
}

func (c call) increment(context.Context, *lockbroker.Lease) error {
	text, err := os.ReadFile(c.File)
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	time.Sleep(time.Millisecond)
	return os.WriteFile(c.File, []byte(strconv.Itoa(n+1)), 0o600)
}

func milliseconds(ms *int) time.Duration { return time.Duration(orZero(ms)) * time.Millisecond }

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

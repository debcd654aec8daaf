package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
)

type call struct{ message.Request }

func (c call) run(ctx context.Context) (reply message.Response, err error) {
	client, lease := find[*lockbroker.Client](&clients, c.Client), find[*lockbroker.Lease](&leases, c.Lease)
	name := orZero(c.Name)
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": c.Traceparent, "tracestate": c.Tracestate})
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
	case "nest":
		err = c.nest(ctx, client)
	case "proceed":
		close(gateOf(c.Target))
	case "take", "renew", "give_back":
		return c.useHandle(ctx, client)
	case "lead":
		err = c.lead(ctx, client)
	case "exit":
		c.exit()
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
		InjectTrace: func(ctx context.Context, headers map[string]string) {
			propagation.TraceContext{}.Inject(ctx, propagation.MapCarrier(headers))
		},
	})
	if err == nil {
		clients.Store(c.ID, client)
	}
	return err
}

func (c call) request(ctx context.Context, client *lockbroker.Client) (*lockbroker.Lease, error) {
	options := append(c.options(), lockbroker.OnPosition(func(position int) {
		c.send(message.Response{Event: "queued", Position: position})
	}))
	switch {
	case c.Names != nil:
		return client.AcquireAll(ctx, c.Names, options...)
	case c.Campaign != nil:
		return client.Campaign(ctx, *c.Name, *c.Campaign, options...)
	default:
		return client.Acquire(ctx, *c.Name, options...)
	}
}

func (c call) acquire(ctx context.Context, client *lockbroker.Client) ([]message.Token, error) {
	lease, err := c.request(ctx, client)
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
	addIf(c.MinHoldMS != nil, lockbroker.WithMinHold(milliseconds(c.MinHoldMS)))
	addIf(c.MaxHoldMS != nil, lockbroker.WithMaxHold(milliseconds(c.MaxHoldMS)))
	addIf(c.FailOnDeadlock, lockbroker.FailOnDeadlock())
	return options
}

func (c call) awaitLoss(ctx context.Context, _ *lockbroker.Lease) error {
	c.send(message.Response{Event: "entered"})
	<-ctx.Done()
	c.linger("leaving")
	return nil
}

// linger stands for work that takes its time to end.
func (c call) linger(event string) {
	time.Sleep(milliseconds(&c.MS))
	c.send(message.Response{Event: event})
}

func (c call) lead(ctx context.Context, client *lockbroker.Client) error {
	terms := 0
	started := func(ctx context.Context, lease *lockbroker.Lease) error {
		c.send(message.Response{Event: "started", Tokens: toTokens(lease.Tokens())})
		if terms++; terms <= c.Times {
			c.send(message.Response{Event: "returned"})
			return errors.New("the work has failed")
		}
		if c.Work {
			<-ctx.Done()
		}
		c.linger("returned")
		return nil
	}
	stopped := func(cause error) {
		c.send(message.Response{Event: "stopping", Error: toError(cause)})
		c.linger("stopped")
	}
	return client.Lead(ctx, *c.Name, *c.Campaign, started, stopped, c.options()...)
}

// exit does what a program's deferred calls would, as Go has no hook for its end.
func (c call) exit() {
	for _, client := range clients.Range {
		_ = client.(*lockbroker.Client).Close()
	}
	c.linger("leaving")
	os.Exit(0)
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

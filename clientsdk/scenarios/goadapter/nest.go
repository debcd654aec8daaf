package main

import (
	"cmp"
	"context"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
)

func (c call) nest(ctx context.Context, client *lockbroker.Client) error {
	inner := call{*c.Inner}
	inner.ID = c.ID
	takeInner := func(ctx context.Context) error {
		lease, err := inner.request(ctx, client)
		if err != nil {
			return err
		}
		return lease.Release()
	}
	if c.How == "bare" {
		lease, err := c.request(ctx, client)
		if err != nil {
			return err
		}
		c.awaitProceed(lease)
		time.AfterFunc(milliseconds(&c.MS), func() { _ = lease.Release() })
		return takeInner(context.WithoutCancel(lease.Context()))
	}

	result := make(chan error, 1)
	work := func(ctx context.Context, lease *lockbroker.Lease) error {
		if c.awaitProceed(lease); c.How == "spawned" {
			go func() { result <- takeInner(context.WithoutCancel(ctx)) }()
			time.Sleep(milliseconds(&c.MS))
		} else {
			result <- takeInner(ctx)
		}
		return nil
	}
	var err error
	if c.Names != nil {
		err = client.DoAll(ctx, c.Names, work, c.options()...)
	} else {
		err = client.Do(ctx, *c.Name, work, c.options()...)
	}
	select {
	case <-gateOf(c.ID):
		return cmp.Or(<-result, err)
	default:
		return err
	}
}

func (c call) awaitProceed(lease *lockbroker.Lease) {
	c.send(message.Response{Event: "entered", Tokens: toTokens(lease.Tokens())})
	<-gateOf(c.ID)
}

// gateOf returns the channel that proceed closes.
func gateOf(id int) chan struct{} {
	gates.LoadOrStore(id, make(chan struct{}))
	return find[chan struct{}](&gates, id)
}

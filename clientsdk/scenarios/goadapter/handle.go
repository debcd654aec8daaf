package main

import (
	"context"
	"fmt"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
)

func (c call) useHandle(ctx context.Context, client *lockbroker.Client) (reply message.Response, err error) {
	var h *lockbroker.Handle
	switch ttl := milliseconds(c.TTLMS); {
	case c.Op != "take":
		h, err = client.Handle(*c.Text)
	case c.Names != nil:
		h, err = client.AcquireLeaseAll(ctx, c.Names, ttl, c.options()...)
	case c.Campaign != nil:
		h, err = client.CampaignLease(ctx, *c.Name, *c.Campaign, ttl, c.options()...)
	default:
		h, err = client.AcquireLease(ctx, *c.Name, ttl, c.options()...)
	}
	switch {
	case err != nil:
		return reply, err
	case c.Op == "renew":
		err = h.Renew(ctx)
	case c.Op == "give_back":
		reply.Held, err = h.Release(ctx)
	}
	reply.Tokens, reply.LeftMS = toTokens(h.Tokens()), int(time.Until(h.Deadline()).Milliseconds())
	reply.Text, reply.Shown = h.Text(), fmt.Sprintf("%v %+v %#v", h, h, h)
	return reply, err
}

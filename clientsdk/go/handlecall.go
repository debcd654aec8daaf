package lockbroker

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// undoGrace is how long a caller that has given up waits for its request to be undone.
const undoGrace = 2 * time.Second

// AcquireLease waits for a lock that outlives this process: see Handle. It waits and fails as Acquire
// does, but is always fair and reports no position.
func (c *Client) AcquireLease(ctx context.Context, name string, ttl time.Duration, options ...Option) (*Handle, error) {
	call := c.newHandleCall(ttl, options)
	call.message.Name = name
	return call.acquire(ctx)
}

// TryAcquireLease is AcquireLease with no wait.
func (c *Client) TryAcquireLease(ctx context.Context, name string, ttl time.Duration, options ...Option) (*Handle, error) {
	return c.AcquireLease(ctx, name, ttl, append(slices.Clip(options), WithWait(0))...)
}

// AcquireLeaseAll is AcquireLease for the locks of AcquireAll.
func (c *Client) AcquireLeaseAll(ctx context.Context, names []string, ttl time.Duration, options ...Option) (*Handle, error) {
	call := c.newHandleCall(ttl, options)
	call.setNames(names)
	return call.acquire(ctx)
}

// CampaignLease is AcquireLease for the lead of an election, as in Campaign.
func (c *Client) CampaignLease(ctx context.Context, name, value string, ttl time.Duration, options ...Option) (*Handle, error) {
	call := c.newHandleCall(ttl, options)
	call.message.Name, call.message.Campaign = name, &pb.Campaign{Value: value}
	return call.acquire(ctx)
}

// handleCall is one AcquireLease, with all of its repeats.
type handleCall struct {
	request
	client  *Client
	started protocol.Time

	leaseID string
	sent    bool // with this lease id
	inDoubt bool // a broker may have granted it

	sentAt   protocol.Time
	response *pb.AcquireLeaseResponse
}

func (c *Client) newHandleCall(ttl time.Duration, options []Option) *handleCall {
	call := &handleCall{client: c, started: now(), leaseID: cryptorand.Text()}
	call.init(c, options)
	WithTTL(ttl)(&call.request)
	return call
}

func (c *handleCall) acquire(ctx context.Context) (*Handle, error) {
	if err := c.prepare(ctx, c.client); err != nil {
		return nil, err
	}
	if !c.client.leases.addCall() {
		return nil, ErrClosed
	}
	handle, err := c.await(ctx)
	if err != nil && c.inDoubt {
		c.undo(ctx)
	} else {
		c.client.leases.removeCall()
	}
	return handle, err
}

// await follows a waiter's rules for retries, as in package protocol.
func (c *handleCall) await(ctx context.Context) (*Handle, error) {
	errand := c.errand()
	errand.patience = func() time.Duration { return min(c.waitLeft(), protocol.Never-handlePatience) + handlePatience }
	for rounds := 0; ; rounds++ {
		var handle *Handle
		err := errand.round(ctx, c.attempt)
		if err == nil {
			if handle, err = c.confirm(ctx); err == nil {
				return handle, nil
			}
		}
		if loss := asLoss(errand.name, err); loss != nil {
			if loss.Reason == pb.Reason_REASON_REVOKED {
				return nil, loss
			}
			c.leaseID, c.sent, c.inDoubt = cryptorand.Text(), false, false
			err = &Error{Kind: ErrUnavailable, Reason: loss.Reason, Message: errDropped.Message}
		}
		random, delay, left := rand.Float64(), retryDelay(err), c.waitLeft()
		hopeless := left == protocol.Never && !c.client.brokers.reached.Load()
		if !mayPass(err) || left == 0 || delay > left || hopeless {
			return nil, err
		}
		c.client.warn(&c.client.topics.retrying, "a request has failed, and will be tried again", errand.name, err)
		if err := c.client.sleep(ctx, min(max(protocol.Backoff(rounds, random), protocol.Jittered(delay, random)), left)); err != nil {
			return nil, err
		}
	}
}

func mayPass(err error) bool { return errors.Is(err, ErrUnavailable) || retryDelay(err) > 0 }

func (c *handleCall) errand() errand { return c.client.errand(slices.Min(c.names())) }

func (c *handleCall) waitLeft() time.Duration {
	if wait := c.message.GetWait(); wait != nil {
		return c.leftOf(wait).AsDuration()
	}
	return protocol.Never
}

func (c *handleCall) leftOf(span *durationpb.Duration) *durationpb.Duration {
	if span == nil {
		return nil
	}
	return durationpb.New(max(span.AsDuration()-(now()-c.started), 0))
}

func (c *handleCall) attempt(ctx context.Context, conn *grpc.ClientConn, _ func()) (final bool, err error) {
	m := &c.message
	request := &pb.AcquireLeaseRequest{
		Name: m.GetName(), Names: m.GetNames(), Ttl: m.GetTtl(), Wait: c.leftOf(m.GetWait()), Owner: m.GetOwner(),
		Mode: m.GetMode(), Permits: m.GetPermits(), Campaign: m.GetCampaign(), MinHold: m.GetMinHold(), MaxHold: m.GetMaxHold(),
		LeaseId: c.leaseID, FirstAttempt: !c.sent,
	}
	if scope := m.GetScope(); scope != nil {
		request.Scope = &pb.Scope{Holds: scope.GetHolds(), Blocked: scope.GetBlocked(), GivesUpIn: c.leftOf(scope.GetGivesUpIn())}
	}
	var receiver peer.Peer
	c.sent, c.sentAt = true, now()
	c.response, err = pb.NewLockServiceClient(conn).AcquireLease(ctx, request, grpc.Peer(&receiver))
	if err = unlessUnknownCall(err); err == nil {
		c.inDoubt = true // until the caller has it
	} else if failure := fromStatus(err); failure.Reason == pb.Reason_REASON_BUSY {
		c.inDoubt = false
	} else if receiver.Addr != nil && errors.Is(failure, ErrUnavailable) {
		c.inDoubt = true
	}
	return false, err
}

// confirm renews a grant of which a long wait has left too little.
func (c *handleCall) confirm(ctx context.Context) (*Handle, error) {
	granted := c.response
	h := &Handle{
		client: c.client, names: c.names(), text: granted.GetLease, tokens: granted.GetFencingTokens(),
		deadline: c.sentAt + granted.GetWaited().AsDuration() + granted.GetValidFor().AsDuration(),
	}
	if len(h.tokens) == 0 {
		h.tokens = []int64{granted.GetFencingToken()}
	}
	ttl := c.ttl.AsDuration()
	if h.left() >= min(ttl, cmp.Or(c.message.GetMaxHold().AsDuration(), ttl))/2 {
		return h, nil
	}
	return h, h.Renew(ctx)
}

// undo frees a lock that may have been granted, and would otherwise stay taken for its ttl. It goes on
// in the background for that long, and has one round even after Close.
func (c *handleCall) undo(ctx context.Context) {
	// If it is only now that the lock is granted, no minimum must keep it.
	c.message.Wait, c.message.MinHold, c.message.Scope = durationpb.New(0), nil, nil
	errand := c.errand()
	errand.until, errand.patience = c.client.brokers.life, func() time.Duration { return minHandlePatience }
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), c.ttl.AsDuration())
	go func() {
		defer done()
		defer c.client.leases.removeCall()
		for {
			err := errand.round(ctx, c.attempt)
			if err == nil {
				_, err = errand.releaseLease(ctx, c.response.GetLease())
			}
			if !mayPass(err) || c.client.sleep(ctx, protocol.Jittered(max(retryDelay(err), time.Second), rand.Float64())) != nil {
				return
			}
			errand.patience = func() time.Duration { return handlePatience }
		}
	}()
	select {
	case <-ctx.Done():
	case <-time.After(undoGrace):
	}
}

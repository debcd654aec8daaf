package lockbroker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// The pause between campaigns doubles between these, less a random part of up to half. A term as
// long as the longest starts it afresh.
const (
	minCampaignPause = 100 * time.Millisecond
	maxCampaignPause = 5 * time.Second
)

// Lead campaigns in an election until ctx ends, and again after each loss or outage.
//
// For each term it calls started, which may return at once or work until its context ends. The
// term lasts until the lead is lost, ctx ends, or started returns an error. Then started's context
// ends, Lead waits for it to return, calls stopped with the cause, and only then releases. stopped
// may be nil.
//
// Lead returns ctx's error, or what no later campaign could mend: ErrInvalid, ErrDenied,
// ErrMismatch, ErrDeadlock or ErrClosed.
func (c *Client) Lead(
	ctx context.Context, name, value string,
	started func(context.Context, *Lease) error, stopped func(cause error), options ...Option,
) error {
	for pause := minCampaignPause; ; pause = min(2*pause, maxCampaignPause) {
		lease, err := c.Campaign(ctx, name, value, options...)
		switch {
		case err == nil:
			since := now()
			if c.serveTerm(ctx, lease, started, stopped); now()-since >= maxCampaignPause {
				pause = minCampaignPause
			}
		case errors.Is(err, ErrInvalid), errors.Is(err, ErrDenied), errors.Is(err, ErrMismatch),
			errors.Is(err, ErrDeadlock), errors.Is(err, ErrClosed):
			return err
		case ctx.Err() == nil && !errors.Is(err, ErrBusy):
			c.warn(&c.topics.retrying, "a campaign has failed, and will be tried again", name, err)
		}
		if err := c.sleep(ctx, pause-rand.N(pause/2)); err != nil {
			return err
		}
	}
}

var errPanicked = errors.New("the leader's work has panicked")

func (c *Client) serveTerm(ctx context.Context, lease *Lease, started func(context.Context, *Lease) error, stopped func(error)) {
	defer lease.Release() //nolint:errcheck // a loss has been reported, and an unconfirmed release logged
	ctx, stepDown := context.WithCancelCause(ctx)
	term := lease.bind(ctx)
	defer func() {
		stepDown(errPanicked) // In any other case the term has its cause by now.
		if stopped != nil {
			stopped(context.Cause(term))
		}
	}()
	if err := enclose(term, [2]*Lease{lease}, started); err != nil && term.Err() == nil {
		c.warn(&c.topics.steppedDown, "the leader's work has failed, so it steps down", lease.Name(), err)
		stepDown(err)
	}
	<-term.Done()
}

package lockbroker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// How long one broker has to answer a call, or to send the first state of a watch. It is also how
// long a call waits for overloaded brokers.
const answerTimeout = 10 * time.Second

// attempt is one call on one broker. It may take any time once it has called answered. If
// final, its failure is not tried again elsewhere.
type attempt func(ctx context.Context, conn *grpc.ClientConn, answered func()) (final bool, err error)

// errand is a call that goes round the brokers.
type errand struct {
	*Client
	name string
	// until is Client.life, unless the errand must outlast Close.
	until context.Context
	// patience gives the time that the next broker has to answer.
	patience func() time.Duration
}

func (c *Client) errand(name string) errand {
	return errand{Client: c, name: name, until: c.life, patience: func() time.Duration { return answerTimeout }}
}

// call makes a unary call that is safe to repeat.
func call[Request, Response any](
	ctx context.Context, c *Client, name string,
	method func(pb.LockServiceClient, context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (response *Response, err error) {
	err = c.errand(name).ask(ctx, func(ctx context.Context, conn *grpc.ClientConn, _ func()) (final bool, err error) {
		response, err = method(pb.NewLockServiceClient(conn), ctx, request)
		return false, err
	})
	return response, err
}

// ask makes a round of the brokers, and more only while they give a retry delay that it can cover.
func (c errand) ask(ctx context.Context, try attempt) error {
	giveUpAt := time.Now().Add(answerTimeout)
	if deadline, limited := ctx.Deadline(); limited && deadline.Before(giveUpAt) {
		giveUpAt = deadline
	}
	for {
		err := c.round(ctx, try)
		delay, left := retryDelay(err), time.Until(giveUpAt)
		if delay == 0 || delay > left {
			return err
		}
		c.warn(&c.topics.retrying, "a call has failed, and will be tried again", c.name, err)
		// Half of the time to spare is kept for the next round.
		if err := c.sleep(ctx, min(protocol.Jittered(delay, rand.Float64()), (delay+left)/2)); err != nil {
			return err
		}
	}
}

// round tries each broker once, in the name's order, until one answers.
func (c errand) round(ctx context.Context, try attempt) error {
	if err := c.brokers.await(ctx, c.until); err != nil {
		return err
	}
	key := c.brokers.ownKey
	if c.name != "" {
		key = address.KeyOf(c.name)
	}
	ctx = c.traceOf(ctx).asHeaders(ctx)
	var tried failures
	for range c.brokers.list() {
		e := c.brokers.pick(key, tried)
		final, err := c.callBroker(ctx, e, try)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case c.until.Err() != nil:
			return ErrClosed
		case err == errNoLeaseCalls: // The broker is none the worse for other calls.
			tried.add(e, err)
			continue
		}
		e.noteEnd(err)
		if err.RetryAfter == 0 && !protocol.Retryable(err.Reason) {
			return err
		}
		tried.add(e, err)
		if err.RetryAfter == 0 && final {
			return tried.unavailable()
		}
		c.brokers.refresh(afterFailure)
	}
	return tried.verdict()
}

func (c errand) callBroker(ctx context.Context, e *endpoint, try attempt) (final bool, failure *Error) {
	conn, err := e.use(false)
	if err != nil {
		return false, fromStatus(err)
	}
	// The caller's deadline is not sent along, so that only ctx itself reports it.
	callCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(nil) })()
	defer context.AfterFunc(c.until, func() { cancel(nil) })()
	timeout := time.AfterFunc(c.patience(), func() { cancel(errSilent) })
	defer timeout.Stop()
	silent := func() bool { return errors.Is(context.Cause(callCtx), errSilent) }
	defer func() { conn.done(silent()) }()

	answered := func() {
		if timeout.Stop() {
			e.noteAnswer()
		}
	}
	final, err = try(callCtx, conn.ClientConn, answered)
	switch {
	case err == nil:
		answered()
		return final, nil
	case silent():
		return final, errSilent
	}
	return final, fromStatus(err)
}

// sleep returns an error if ctx ends or the client is closed first.
func (c *Client) sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.life.Done():
		return ErrClosed
	}
}

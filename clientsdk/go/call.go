package lockbroker

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// How long one broker has to answer a call, or to send the first state of a watch.
const answerTimeout = 10 * time.Second

var errNotServing = errors.New("it is running but cannot grant: it has no ZooKeeper, or is stopping")

// attempt is one call on one broker. If final, its failure is not tried again elsewhere.
type attempt func(ctx context.Context, conn *grpc.ClientConn) (final bool, err error)

// call makes a unary call that is safe to repeat.
func call[Request, Response any](
	ctx context.Context, c *Client,
	method func(pb.LockServiceClient, context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (response *Response, err error) {
	err = c.round(ctx, func(ctx context.Context, conn *grpc.ClientConn) (final bool, err error) {
		response, err = method(pb.NewLockServiceClient(conn), ctx, request)
		return false, err
	})
	return response, err
}

// round tries each broker once, until one answers.
func (c *Client) round(ctx context.Context, try attempt) error {
	return c.eachBroker(ctx, func(ctx context.Context, conn *grpc.ClientConn, _ func()) (bool, error) {
		return try(ctx, conn)
	})
}

// longAttempt is an attempt that may outlast answerTimeout, once it has called answered.
type longAttempt func(ctx context.Context, conn *grpc.ClientConn, answered func()) (final bool, err error)

func (c *Client) eachBroker(ctx context.Context, try longAttempt) error {
	if err := c.brokers.await(ctx); err != nil {
		return err
	}
	var failed failures
	endpoints, first := c.brokers.list()
	for i := range endpoints {
		e := endpoints[(first+i)%len(endpoints)]
		final, err := c.callBroker(ctx, e, try)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case c.brokers.life.Err() != nil:
			return ErrClosed
		case !protocol.Retryable(err.Reason):
			return err
		}
		failed.add(e.String(), err)
		c.brokers.refresh()
		if final {
			break
		}
	}
	return failed.unavailable()
}

func (c *Client) callBroker(ctx context.Context, e *endpoint, try longAttempt) (final bool, failure *Error) {
	conn, err := e.use(false)
	if err != nil {
		return false, fromStatus(err)
	}
	// The caller's deadline is not sent along, so that only ctx itself reports it.
	callCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(nil) })()
	defer context.AfterFunc(c.brokers.life, func() { cancel(nil) })()
	timeout := time.AfterFunc(answerTimeout, func() { cancel(errSilent) })
	defer timeout.Stop()
	silent := func() bool { return errors.Is(context.Cause(callCtx), errSilent) }
	defer func() { conn.done(silent()) }()

	answered := func() {
		if timeout.Stop() {
			c.brokers.prefer(e)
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

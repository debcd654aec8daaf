package lockbroker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
)

// A failed broker that requests would prefer is asked this often whether it works again.
const probeInterval = time.Second

var errNotServing = errors.New("it is running but cannot grant: it has no ZooKeeper, or is stopping")

// health is what a client has last seen of a broker.
type health = int32

const (
	untried health = iota
	working
	failed
)

// Health returns nil if one of the client's brokers can grant locks.
func (c *Client) Health(ctx context.Context) error { return c.checkHealth(ctx, true) }

// Ping returns nil if one of the client's brokers answers, even if it has no ZooKeeper.
func (c *Client) Ping(ctx context.Context) error { return c.checkHealth(ctx, false) }

func (c *Client) checkHealth(ctx context.Context, mustServe bool) error {
	return c.errand("").ask(ctx, func(ctx context.Context, conn *grpc.ClientConn, _ func()) (bool, error) {
		return false, askHealth(ctx, conn, mustServe)
	})
}

func askHealth(ctx context.Context, conn *grpc.ClientConn, mustServe bool) error {
	response, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err == nil && mustServe && response.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return errNotServing
	}
	return err
}

// noteEnd takes the error that a call has ended with. A refusal shows that the broker works.
func (e *endpoint) noteEnd(err *Error) {
	if protocol.Retryable(err.Reason) {
		e.noteFailure(err)
	} else {
		e.noteAnswer()
	}
}

// noteFailure sends the broker to the end of every ranking.
func (e *endpoint) noteFailure(err *Error) {
	before := e.health.Swap(failed)
	if before == failed || e.brokers.life.Err() != nil {
		return
	}
	e.probeAt.Store(int64(now() + probeInterval))
	level := slog.LevelWarn
	if before == untried && e.target != e.address.Target {
		level = slog.LevelDebug // A name like localhost may have addresses on which nothing ever listens.
	}
	e.failures.log(e.brokers.logger, level, "a broker has failed, and its requests move on", "broker", e.String(), "error", err.Message)
}

func (e *endpoint) noteAnswer() {
	if e.health.Load() == working {
		return
	}
	e.brokers.reached.Store(true)
	if e.health.Swap(working) == failed {
		e.recoveries.log(e.brokers.logger, slog.LevelInfo, "a broker works again", "broker", e.String())
	}
}

// probeIfDue finds out in the background whether a failed broker works again.
func (e *endpoint) probeIfDue() {
	at := e.probeAt.Load()
	if int64(now()) < at || !e.probeAt.CompareAndSwap(at, int64(protocol.Never)) {
		return
	}
	go func() {
		defer func() { e.probeAt.Store(int64(now() + probeInterval)) }()
		conn, err := e.use(false)
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(e.brokers.life, connectTimeout)
		defer cancel()
		err = askHealth(ctx, conn.ClientConn, true)
		conn.done(ctx.Err() != nil)
		if err == nil || status.Code(err) == codes.Unimplemented { // a proxy may pass only the lock service
			e.noteAnswer()
		}
	}()
}

package lockbroker

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
)

const (
	connectTimeout = 3 * time.Second
	// Fixed windows turn off gRPC's bandwidth probing, which costs a ping for most messages.
	streamWindow     = 1 << 20
	connectionWindow = 16 << 20
	// A page of List can pass gRPC's default of 4 MiB.
	maxResponseSize = 64 << 20
)

// Leases have heartbeats. This finds the dead connection under a watch.
var tcpKeepalive = keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}

// dialer makes connections.
type dialer struct {
	dial    func(ctx context.Context, network, target string) (net.Conn, error)
	options []grpc.DialOption
	leases  func() []*Lease
}

func (d *dialer) connect(a address.Address, target string) (*grpc.ClientConn, error) {
	options := []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := d.dial(ctx, a.Network, target)
			if err != nil || !a.IsUnix() {
				return conn, err
			}
			return &lockSocket{Conn: conn, leases: d.leases}, nil
		}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: connectTimeout}),
		grpc.WithIdleTimeout(0),
		grpc.WithDisableRetry(),
		grpc.WithInitialWindowSize(streamWindow),
		grpc.WithInitialConnWindowSize(connectionWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseSize)),
	}
	options = append(options, d.options...)
	if a.IsUnix() { // a broker speaks TLS over TCP only
		options = append(options, grpc.WithAuthority("localhost"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	} else {
		options = append(options, grpc.WithAuthority(a.Target), grpc.WithKeepaliveParams(tcpKeepalive))
	}
	return grpc.NewClient("passthrough:///lockbroker", options...)
}

// lockSocket is a Unix socket whose closing frees locks. gRPC closes connections for reasons of
// its own, such as a GOAWAY, so the real close waits for every lease that may have used it.
type lockSocket struct {
	net.Conn
	leases func() []*Lease

	answered atomic.Bool // Until the broker has spoken, no request is sent.
	hungUp   atomic.Bool // The broker has closed its end, so ours tells it nothing.
	closing  atomic.Bool
	closer   sync.Once
}

func (s *lockSocket) Read(p []byte) (int, error) {
	if s.closing.Load() {
		return 0, net.ErrClosed
	}
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.answered.Store(true)
	}
	if err != nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		s.hungUp.Store(true)
	}
	return n, err
}

func (s *lockSocket) Close() error {
	s.closer.Do(func() {
		s.closing.Store(true)
		_ = s.SetDeadline(time.Now()) // Ends a Read or Write, as closing would.
		var leases []*Lease
		if s.answered.Load() && !s.hungUp.Load() {
			leases = s.leases()
		}
		go func() {
			for _, lease := range leases {
				_ = lease.await(context.Background(), lease.isDone)
			}
			_ = s.Conn.Close()
		}()
	})
	return nil
}

package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// connection is what the broker knows of one client connection. It travels as the AuthInfo, which
// is the one thing that gRPC hands from a connection to its streams at no cost.
type connection struct {
	credentials.AuthInfo
	streams atomic.Int64
	// closedByPeer is set when the other end of a Unix socket has been closed.
	closedByPeer atomic.Bool
}

func connectionOf(ctx context.Context) *connection {
	p, _ := peer.FromContext(ctx)
	return p.AuthInfo.(*connection) //nolint:forcetypeassert // connectionCredentials sees every connection
}

// connectionCredentials uses TLS, if there is any, over TCP. A Unix socket has its file mode.
type connectionCredentials struct {
	credentials.TransportCredentials
}

func newConnectionCredentials(config *tls.Config) connectionCredentials {
	if config == nil {
		return connectionCredentials{insecure.NewCredentials()}
	}
	return connectionCredentials{credentials.NewTLS(config)}
}

func (c connectionCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	info, security := &connection{}, c.TransportCredentials
	if _, unix := conn.(*net.UnixConn); unix {
		conn, security = &unixConn{Conn: conn, info: info}, insecure.NewCredentials()
	}
	var err error
	conn, info.AuthInfo, err = security.ServerHandshake(conn)
	return conn, info, err
}

// unixConn tells a close by the client from one by the broker, as after unanswered pings.
type unixConn struct {
	net.Conn
	info *connection
}

func (c *unixConn) Read(p []byte) (int, error)  { return c.note(c.Conn.Read(p)) }
func (c *unixConn) Write(p []byte) (int, error) { return c.note(c.Conn.Write(p)) }

func (c *unixConn) note(n int, err error) (int, error) {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		c.info.closedByPeer.Store(true)
	}
	return n, err
}

// streamLimits refuses streams past a limit. HTTP/2's own limit would make clients wait in silence.
type streamLimits struct {
	inAll, perConnection int64
	open                 atomic.Int64
}

// admit counts a stream, which must then leave.
func (l *streamLimits) admit(conn *connection) *wire.Error {
	inAll, onConnection := l.open.Add(1), conn.streams.Add(1)
	if inAll <= l.inAll && onConnection <= l.perConnection {
		return nil
	}
	l.leave(conn)
	if onConnection > l.perConnection {
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED,
			"this connection has %d open streams (--max-streams-per-connection)", l.perConnection)
	}
	return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "the broker has %d open streams (--max-streams)", l.inAll)
}

func (l *streamLimits) leave(conn *connection) {
	l.open.Add(-1)
	conn.streams.Add(-1)
}

func (l *streamLimits) intercept(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	conn := connectionOf(stream.Context())
	if refusal := l.admit(conn); refusal != nil {
		return refusal
	}
	defer l.leave(conn)
	return next(service, stream)
}

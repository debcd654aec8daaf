package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"

	"github.com/lockbroker/lockbroker/server/access"
)

// connection is what the broker knows of one client connection. It travels as the AuthInfo, which
// is the one thing that gRPC hands from a connection to its streams at no cost.
type connection struct {
	credentials.AuthInfo
	// tenant is whose quota its calls count towards, where they have no identity.
	tenant         string
	streams, calls atomic.Int64
	turn           sync.Mutex
	// closedByPeer is set when the other end of a Unix socket has been closed.
	closedByPeer atomic.Bool
	// https is nil but for JSON over TLS.
	https *tls.Conn
}

var connections atomic.Uint64

func newConnection() *connection { return &connection{tenant: fmt.Sprint(" ", connections.Add(1))} }

func newHTTPConnection(conn net.Conn) *connection {
	c := newConnection()
	c.https, _ = conn.(*tls.Conn)
	return c
}

// inTurn runs a task for one of a connection's calls. Those wait for each other first, so that thousands
// of them do not stand between another connection and the loop.
func (s *Server) inTurn(c *connection, task func()) {
	c.turn.Lock()
	defer c.turn.Unlock()
	s.loop.Do(task)
}

// tlsState is nil in plain text.
func (c *connection) tlsState() *tls.ConnectionState {
	if info, secure := c.AuthInfo.(credentials.TLSInfo); secure {
		return &info.State
	} else if c.https != nil {
		return new(c.https.ConnectionState())
	}
	return nil
}

func connectionOf(ctx context.Context) *connection {
	p, _ := peer.FromContext(ctx)
	return p.AuthInfo.(*connection) //nolint:forcetypeassert // every listener attaches one
}

// tenantOf names the client of a call. All callers of the admin listener that have no identity are one.
func tenantOf(ctx context.Context) string {
	if _, ofAPI := peer.FromContext(ctx); ofAPI {
		return cmp.Or(access.CallerOf(ctx).Identity(), connectionOf(ctx).tenant)
	}
	return access.CallerOf(ctx).Identity()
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
	info, security := newConnection(), c.TransportCredentials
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

package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/peer"

	"github.com/lockbroker/lockbroker/server/httpapi"
)

// HTTP serves a broker's unary calls as JSON, on one listener.
type HTTP struct {
	server   *http.Server
	listener net.Listener
}

// NewHTTP prepares a listener. Over TCP it has the guard's certificate.
func (s *Server) NewHTTP(listener net.Listener) *HTTP {
	config := httpapi.Config{Service: s, MaxBodyBytes: cmp.Or(s.config.MaxMessageBytes, DefaultMaxMessageBytes)}
	config.Interceptors, _ = s.chains()
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		if secure := s.guard.TLS("h2", "http/1.1"); secure != nil {
			listener = tls.NewListener(listener, secure)
		} else {
			config.LocalHostsOnly = tcp.IP.IsLoopback() && !s.guard.Authenticates()
		}
	}
	// A TCP probe of a TLS port is a failed handshake, which is no news.
	errorLog, _ := zap.NewStdLogAt(s.log, zap.DebugLevel) // only an unknown level fails
	return &HTTP{listener: listener, server: &http.Server{
		Handler: httpapi.New(config),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return peer.NewContext(ctx, &peer.Peer{Addr: conn.RemoteAddr(), AuthInfo: newHTTPConnection(conn)})
		},
		ErrorLog:       errorLog,
		MaxHeaderBytes: 32 << 10,
		ReadTimeout:    10 * time.Second, // for the request, not its wait
		IdleTimeout:    2 * time.Minute,
		// Past HTTP/2's own limit clients would wait in silence, so let the broker's come first.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 2 * int(s.streams.perConnection), SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}}
}

// Serve accepts connections until Stop, after which it returns nil.
func (h *HTTP) Serve() error {
	if err := h.server.Serve(h.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Stop follows the broker's own, which has ended every wait.
func (h *HTTP) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	_ = h.server.Shutdown(ctx) // Close deals with what is left
	_ = h.server.Close()
}

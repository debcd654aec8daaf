// Package admin serves a broker's probes, metrics, profiles and status page over HTTP.
package admin

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/survey"
	"github.com/lockbroker/lockbroker/server/wire"
)

// Broker is the broker as this package sees it.
type Broker interface {
	// Health says why the broker cannot grant now, or nil.
	Health() *wire.Error
	NewSurvey() *survey.Survey
}

// Config sets the listener up. Only the switches are optional.
type Config struct {
	Broker  Broker
	Version string
	Metrics http.Handler
	Guard   *access.Guard
	Logger  *zap.Logger
	// Local says that only this machine can reach the listener.
	Local bool
	Pprof bool
}

// Serve answers requests until the listener is closed. Over TCP it uses the guard's certificate.
func Serve(listener net.Listener, config Config) error {
	g := gate{guard: config.Guard, log: config.Logger}
	if listener.Addr().Network() == "tcp" {
		if secure := config.Guard.TLS("http/1.1"); secure != nil {
			listener = tls.NewListener(listener, secure)
		} else {
			g.localHostsOnly = config.Local && !config.Guard.Authenticates()
		}
	}
	// A TCP probe of a TLS port is a failed handshake, which is no news.
	errorLog, err := zap.NewStdLogAt(config.Logger, zap.DebugLevel)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           withSafeHeaders(routes(config, g)),
		ErrorLog:          errorLog,
		MaxHeaderBytes:    32 << 10,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      30 * time.Second, // pprof adds the length of a profile
		IdleTimeout:       2 * time.Minute,
	}
	return fmt.Errorf("admin listener: %w", server.Serve(listener))
}

func routes(config Config, g gate) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) {
		_ = config.Broker.Health() // whatever it says, it returns only if the broker's loop still runs
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := config.Broker.Health(); err != nil {
			// Anyone may ask, and the message would name ZooKeeper's hosts.
			http.Error(w, "not ready: "+err.Reason.String(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", g.require(access.Monitor, config.Metrics))
	for path, handler := range statusRoutes(config.Broker.NewSurvey(), config.Version) {
		mux.Handle("GET "+path, g.require(access.Read, handler))
	}
	if config.Pprof {
		for name, handler := range map[string]http.HandlerFunc{
			"": pprof.Index, "cmdline": pprof.Cmdline, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace,
		} {
			mux.Handle("GET /debug/pprof/"+name, g.require(access.Monitor, handler))
		}
	}
	return mux
}

const strictPolicy = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", strictPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// Package zkstore implements store.Store on ZooKeeper, through go-zookeeper/zk.
//
// That library blocks without deadlines, opens a new session by itself after an expiry, and hides
// the timeout that was granted. So each session has its own zk.Conn, and this package owns all that
// is around it: whom to dial and when (dial.go), the socket (socket.go), the goroutines that make
// the blocking calls (lane.go) and the decision to give up on a connection (watchdog.go).
//
// What the library cannot say at all is said before it gets a connection (greet.go), or on a session
// that it never sees (survey.go, examine.go).
package zkstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/lockbroker/lockbroker/lockengine/store/zkstore/sasl"
)

// Config says how to reach an ensemble.
type Config struct {
	// Servers are host:port addresses, as from ParseConnectString.
	Servers []string
	// SessionTimeout is what to ask for. The server may grant another.
	SessionTimeout time.Duration
	// Logger gets little but debug lines, as the session's listener hears of every failure. It may be nil.
	Logger *zap.Logger
	// TLS, if set, secures each connection. An empty ServerName means the server's host.
	TLS *tls.Config
	// Digest, as "user:password", and SASL are credentials. With either, only their identity may touch
	// what the store makes in Private.
	Digest string
	SASL   sasl.Mechanism
	// Private is the subtree that credentials protect, or "" for all. What the store makes outside it,
	// its own parents too, is open, as other programs may need the same znodes. If Private exists and is
	// open to all, as when it was made without credentials, the store does not connect.
	Private string

	lookupHost func(ctx context.Context, host string) ([]string, error)
}

// Store implements store.Store. It holds no connection of its own.
type Store struct {
	config Config
	// seldom logs each message once a minute.
	seldom     *zap.Logger
	lastSurvey atomic.Pointer[survey]
	churn      churn
}

// New checks config. It does not connect.
func New(config Config) (*Store, error) {
	if len(config.Servers) == 0 {
		return nil, errors.New("no ZooKeeper server is given")
	}
	servers := make([]string, len(config.Servers))
	for i, server := range config.Servers {
		var err error
		if servers[i], err = parseServer(server); err != nil {
			return nil, err
		}
	}
	config.Servers = servers
	if ms := config.SessionTimeout.Milliseconds(); ms < 1 || ms > math.MaxInt32 {
		return nil, fmt.Errorf("the session timeout %v is not between 1ms and 24 days", config.SessionTimeout)
	}
	user, password, _ := strings.Cut(config.Digest, ":")
	if config.Digest != "" && (user == "" || password == "" || strings.Contains(config.Digest, "\n")) {
		return nil, errors.New("the ZooKeeper digest must be one line of USER:PASSWORD")
	}
	if config.Logger == nil {
		config.Logger = zap.NewNop()
	}
	config.lookupHost = net.DefaultResolver.LookupHost
	seldom := zap.New(zapcore.NewSamplerWithOptions(config.Logger.Core(), time.Minute, 1, 0))
	return &Store{config: config, seldom: seldom}, nil
}

// Servers are the host:port addresses that it connects to.
func (z *Store) Servers() []string { return z.config.Servers }

// Renew keeps Kerberos tickets fresh, if there are any, until ctx ends.
func (z *Store) Renew(ctx context.Context) {
	if kerberos, ok := z.config.SASL.(*sasl.Kerberos); ok {
		hosts := make([]string, len(z.config.Servers))
		for i, server := range z.config.Servers {
			hosts[i], _, _ = net.SplitHostPort(server)
		}
		kerberos.Renew(ctx, hosts, z.config.Logger)
	}
}

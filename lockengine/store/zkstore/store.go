// Package zkstore implements store.Store on ZooKeeper, through go-zookeeper/zk.
//
// That library blocks without deadlines, opens a new session by itself after an expiry, and hides
// the timeout that was granted. So each session has its own zk.Conn, and this package owns all that
// is around it: whom to dial and when (dial.go), the socket (socket.go), the goroutines that make
// the blocking calls (lane.go) and the decision to give up on a connection (watchdog.go).
package zkstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/zap"
)

// Config says how to reach an ensemble.
type Config struct {
	// Servers are host:port addresses, as from ParseConnectString.
	Servers []string
	// SessionTimeout is what to ask for. The server may grant another.
	SessionTimeout time.Duration
	// Logger gets debug lines only, as the session's listener hears of every failure. It may be nil.
	Logger *zap.Logger
	// TLS, if set, secures each connection. An empty ServerName means the server's host.
	TLS *tls.Config
	// Digest is "user:password". If set, only that user may touch what the store makes in Private.
	Digest string
	// Private is the subtree that Digest protects, or "" for all. What the store makes outside it, its
	// own parents too, is open, as other programs may need the same znodes. If Private exists and is
	// open to all, as when it was made without a digest, the store does not connect.
	Private string

	digestACL  []zk.ACL
	lookupHost func(ctx context.Context, host string) ([]string, error)
}

// Store implements store.Store. It holds no connection of its own.
type Store struct {
	config Config
}

var openACL = zk.WorldACL(zk.PermAll)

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
	// The "auth" scheme would also admit whoever has the session's TLS certificate.
	config.digestACL = zk.DigestACL(zk.PermAll, user, password)
	if config.Logger == nil {
		config.Logger = zap.NewNop()
	}
	config.lookupHost = net.DefaultResolver.LookupHost
	return &Store{config: config}, nil
}

func (c *Config) aclFor(path string) []zk.ACL {
	if rest, ok := strings.CutPrefix(path, c.Private); c.Digest != "" && ok && (rest == "" || rest[0] == '/') {
		return c.digestACL
	}
	return openACL
}

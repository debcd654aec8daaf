package zkstore

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = time.Second
	// minAttempt is the least time that one address gets for its connection and handshakes.
	minAttempt = time.Second
	// closeHeadStart lets Conn.Close queue its request before the library empties that queue for the
	// last time. If it is too short, a goroutine lingers for one second.
	closeHeadStart = 10 * time.Millisecond
)

// dialer is the library's host provider and dialer in one, and runs on the library's goroutine. It
// goes round every address of every server, looks each name up anew, and pauses between rounds.
type dialer struct {
	session *session
	servers []string
	current int
	// addresses are those of the current server that are yet to be tried.
	addresses []string
	// untried counts the servers that are left in this round.
	untried int
	// backoff is the longest that the next pause may be.
	backoff               time.Duration
	connected, hadSession bool
	limit                 time.Duration
}

func newDialer(s *session) *dialer {
	servers := shuffled(slices.Clone(s.config.Servers))
	return &dialer{session: s, servers: servers, untried: len(servers), backoff: firstPause, limit: s.patience()}
}

func (d *dialer) Init([]string) error { return nil }

func (d *dialer) Len() int { return len(d.servers) }

func (d *dialer) Connected() { d.connected, d.hadSession = true, true }

// Next names no server, as dial chooses. The library takes retryStart as a cue to sleep for a second,
// but that sleep is also the only place where it notices Close.
func (d *dialer) Next() (server string, retryStart bool) {
	if d.session.alive.Err() == nil {
		return "ZooKeeper", false
	}
	go d.session.conn.Close()
	time.Sleep(closeHeadStart)
	return "", true
}

func (d *dialer) dial(string, string, time.Duration) (net.Conn, error) {
	s := d.session
	d.pace()
	opened, err := d.open()
	s.loop.Do(func() {
		d.limit = s.patience()
		switch {
		case s.alive.Err() != nil:
			opened.drop(errEnded)
			err = errEnded
		case err != nil:
			s.link.Down(fmt.Errorf("ZooKeeper at %s: %w", d.servers[d.current], err))
		default:
			s.socket, s.sentAt = opened, s.loop.Now()
		}
	})
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// pace pauses after a break and after each round that failed.
func (d *dialer) pace() {
	if d.connected {
		d.backoff = firstPause
	} else if d.untried > 0 || len(d.addresses) > 0 {
		return
	}
	select {
	case <-time.After(d.backoff/2 + rand.N(d.backoff/2)):
	case <-d.session.alive.Done():
	}
	d.connected, d.untried, d.backoff = false, len(d.servers), min(d.backoff*3/2, maxPause)
}

func (d *dialer) open() (*socket, error) {
	deadline := time.Now().Add(max(d.limit, minAttempt))
	ctx, cancel := context.WithDeadline(d.session.alive, deadline)
	defer cancel()
	host, address, err := d.nextAddress(ctx)
	if err != nil {
		return nil, err
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := raw
	if config := d.session.config.TLS.Clone(); config != nil {
		if config.ServerName == "" {
			config.ServerName = host
		}
		secured := tls.Client(raw, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = raw.Close()
			return nil, fmt.Errorf("TLS handshake: %w", err)
		}
		conn = secured
	}
	return newSocket(conn, raw, d.servers[d.current], d.hadSession, deadline), nil
}

func (d *dialer) nextAddress(ctx context.Context) (host, address string, err error) {
	isNew := len(d.addresses) == 0
	if isNew {
		d.current = (d.current + 1) % len(d.servers)
		d.untried--
	}
	host, port, err := net.SplitHostPort(d.servers[d.current])
	if isNew && err == nil {
		d.addresses, err = d.session.config.lookupHost(ctx, host)
		d.addresses = shuffled(d.addresses)
	}
	if err != nil {
		return "", "", err
	}
	address, d.addresses = net.JoinHostPort(d.addresses[0], port), d.addresses[1:]
	return host, address, nil
}

func shuffled(list []string) []string {
	rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

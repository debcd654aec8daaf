package zkstore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = time.Second
	// maxRejectedPause is for a session that has no locks to lose, and little hope.
	maxRejectedPause = 5 * time.Second
	// minAttempt is the least time that one address gets for its connection, and for each step of its handshakes.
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
	backoff time.Duration
	// connectedAt is zero unless the last attempt succeeded.
	connectedAt time.Time
	// failure is why the last attempt got no socket.
	failure error
	limit   time.Duration
	// survey is made or renewed at each attempt, until one has succeeded.
	survey     *survey
	hadSession bool
}

func newDialer(s *session) *dialer {
	servers := shuffled(slices.Clone(s.config.Servers))
	return &dialer{session: s, servers: servers, untried: len(servers), backoff: firstPause, limit: s.patience()}
}

func (d *dialer) Init([]string) error { return nil }

func (d *dialer) Len() int { return len(d.servers) }

func (d *dialer) Connected() { d.connectedAt, d.hadSession = time.Now(), true }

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
	d.failure = err
	s.loop.Do(func() {
		d.limit, s.survey = s.patience(), d.survey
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
	longest := maxPause
	switch _, rejected := errors.AsType[rejection](d.failure); {
	case d.connectedAt.IsZero() && (d.untried > 0 || len(d.addresses) > 0):
		return
	case rejected && !d.hadSession:
		longest = maxRejectedPause
	case !d.connectedAt.IsZero() && time.Since(d.connectedAt) > maxPause:
		d.backoff = firstPause
	}
	d.sleep(d.backoff/2 + rand.N(d.backoff/2))
	d.connectedAt, d.untried, d.backoff = time.Time{}, len(d.servers), min(d.backoff*3/2, longest)
}

func (d *dialer) sleep(span time.Duration) {
	select {
	case <-time.After(span):
	case <-d.session.alive.Done():
	}
}

func (d *dialer) open() (*socket, error) {
	s := d.session
	if !d.hadSession {
		d.sleep(s.store.churn.delay())
	}
	to := target{patience: max(d.limit, minAttempt)}
	ctx, cancel := context.WithTimeout(s.alive, to.patience)
	defer cancel()
	var err error
	if to.host, to.address, err = d.nextAddress(ctx); err == nil && !d.hadSession {
		d.survey, err = s.store.survey(s.alive, to)
	}
	if err != nil {
		return nil, err
	}
	a, err := s.config.connect(s.alive, to)
	if err != nil {
		return nil, err
	}
	return &socket{approach: a, server: d.servers[d.current]}, nil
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

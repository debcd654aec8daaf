//go:build scenarios

package scenarios

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/scenarios/message"
	"github.com/lockbroker/lockbroker/test/harness"
)

// client is an SDK's client inside an adapter.
type client struct {
	s       *scene
	adapter *adapter
	id      int
}

// connect opens a client in the SDK's shared process.
func (s *scene) connect(addresses ...string) *client {
	s.Helper()
	return s.open(s.adapter(), request{Address: strings.Join(addresses, ",")})
}

// connectInOrder is connect after prefer.
func (s *scene) connectInOrder(addresses ...string) *client {
	s.Helper()
	s.prefer(addresses...)
	return s.connect(addresses...)
}

func (s *scene) open(a *adapter, options request) *client {
	s.Helper()
	options.Op = "open"
	c := &client{s: s, adapter: a, id: s.start(a, options).ok().ID}
	s.Cleanup(func() { a.send(request{Op: "close", Client: c.id}) })
	return c
}

// start sends a request, about the scene's own name unless it gives another.
func (c *client) start(op string, r request) *call {
	r.Op, r.Client = op, c.id
	if r.Names == nil {
		r.Name = cmp.Or(r.Name, &c.s.name)
	}
	return c.s.start(c.adapter, r)
}

// ask requests a lock and does not wait.
func (c *client) ask(r request) *lease { return &lease{c.start("acquire", r)} }

// hold waits for a lock.
func (c *client) hold(r request) *lease {
	c.s.Helper()
	l := c.ask(r)
	l.ok()
	return l
}

// queue requests a lock, and waits until it has a given place.
func (c *client) queue(position int, r request) *lease {
	c.s.Helper()
	l := c.ask(r)
	l.reaches(position)
	return l
}

func (c *client) try(r request) *lease {
	r.WaitMS = new(0)
	return c.ask(r)
}

// sees waits until inspect, which may lag, shows these owners as holders and waiters.
func (c *client) sees(holders, waiters []string) (lock message.Lock) {
	c.s.Helper()
	harness.Eventually(c.s, "holders and waiters to be "+asJSON([][]string{holders, waiters}), func() bool {
		lock = c.start("inspect", request{}).ok().Lock
		return slices.Equal(owners(lock.Holders), holders) && slices.Equal(owners(lock.Waiters), waiters)
	})
	return lock
}

func owners(contenders []message.Contender) (result []string) {
	for _, c := range contenders {
		result = append(result, c.Owner)
	}
	return result
}

// lease is an acquire call, and then what it was granted.
type lease struct{ *call }

func (l *lease) start(op string) *call { return l.s.start(l.adapter, request{Op: op, Lease: l.id}) }

// token waits for the grant.
func (l *lease) token() message.Token {
	l.s.Helper()
	tokens := l.ok().Tokens
	l.s.require(len(tokens) > 0 && tokens[0] > 0, "a grant has a token", tokens)
	return tokens[0]
}

func (l *lease) reaches(position int) {
	l.s.Helper()
	l.event("queued", func(r response) bool { return r.Position == position })
}

func (l *lease) held() bool {
	l.s.Helper()
	return l.start("held").ok().Held
}

func (l *lease) release() {
	l.s.Helper()
	l.start("release").ok()
}

func (l *lease) stillWaits() {
	l.s.Helper()
	l.s.require(!l.saw(""), "the request still waits")
}

func (l *lease) stillHolds() {
	l.s.Helper()
	if !l.held() || l.saw("lost") {
		l.s.Fatalf("%s should still hold the lock: %s", l.s.sdk.name, asJSON(l.event("lost", nil).Error))
	}
}

// isLost waits for the loss to be signalled, and checks that it is final.
func (l *lease) isLost() *message.Error {
	l.s.Helper()
	loss := l.event("lost", nil).Error
	l.s.require(loss != nil && loss.Kind == "lost", "the signal carries a lost error", loss)
	l.s.require(!l.held(), "a lost lock is not held")
	return loss
}

func ms(d time.Duration) *int { return new(int(d.Milliseconds())) }

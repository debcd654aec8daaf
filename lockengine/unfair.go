package lockengine

import (
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// The unfair recipe. Brokers race to create one znode of a fixed name, the gate. The losers watch
// it and race again when it goes. The winner's Multi also puts a znode into the name's queue, which
// is how fair and unfair requests exclude each other and tokens keep rising. When that znode's time
// comes, the broker has a turn: it passes the lock among its own waiters with no write at all.

const (
	turnLength = 25 * time.Millisecond
	// After this many lost races in a row a broker queues without the gate, so that none starves.
	maxLostRaces = 2
)

// contender stands for all of a session's unfair requests on one name.
type contender struct {
	q       *queue
	waiters []*Request
	// turn is the claim that is racing, queued, or being passed around.
	turn     *claim
	identity string
	current  *Request
	passes   int64
	turnEnds loop.Time
	lost     int
	gate     watch
	// blocked is set once it is known that the waiters really have to wait.
	blocked bool
}

func (q *queue) gatePath() string { return q.dir.Path + "/" + layout.Gate }

func (q *queue) contend(r *Request) {
	if q.contender == nil {
		q.contender = &contender{q: q}
	}
	c := q.contender
	r.contender, c.waiters = c, append(c.waiters, r)
	if c.blocked {
		c.noteBlocked()
	}
	c.race()
}

func (c *contender) race() {
	if c.turn != nil || c.gate.active() || len(c.waiters) == 0 || c.q.s.over {
		return
	}
	z := layout.Znode{Kind: layout.Kind{Class: layout.RacedTurn}, ID: c.q.s.engine.newID()}
	if c.lost >= maxLostRaces {
		z.Kind.Class = layout.QueuedTurn
	}
	first := &c.waiters[0].spec
	c.turn, c.identity, c.passes = c.q.s.newClaim(c, []*queue{c.q}, z, first), first.Identity, 0
	c.turn.join()
}

func (c *contender) watchGate() {
	c.gate.onData(c.q.s, c.q.gatePath(), func(_ store.Node, err error) {
		if errors.Is(err, store.ErrNoNode) {
			c.race()
		} else if err != nil {
			c.failAll(refusedBy(err))
		}
	}, func(store.Event) { c.race() })
}

func (c *contender) claimPlaced(*claim) { c.lost = 0 }

func (c *contender) claimQueued(*claim, int) { c.noteBlocked() }

func (c *contender) claimCleared(*claim) {
	c.turnEnds = c.q.s.loop.Now() + turnLength
	if !c.pass() {
		c.endTurn(true, func() {})
	}
}

// pass grants the next waiter, if the turn allows. Only the identity that sealed the turn's znode
// can resume it, so only that identity gets the turn.
func (c *contender) pass() bool {
	turn := c.turn
	if len(c.waiters) == 0 || c.waiters[0].spec.Identity != c.identity || turn.broken || turn.record.Revoked {
		return false
	}
	if c.passes > 0 && (c.passes == layout.TurnTokens || c.q.s.loop.Now() >= c.turnEnds) {
		return false
	}
	c.current, c.waiters[0], c.waiters = c.waiters[0], nil, c.waiters[1:]
	c.current.pass = c.passes
	if c.passes++; c.passes > 1 {
		c.q.positions.noteHandOver(c.q.s.loop.Now())
	}
	c.noteBlocked()
	c.current.alarm.Stop()
	c.current.grant(turn)
	return true
}

// withdraw takes a waiter or the holder out, and calls done when it has left nothing behind.
func (c *contender) withdraw(r *Request, done func()) {
	r.contender = nil
	if r == c.current {
		c.current = nil
		// After anything but an explicit release, the holder may have resumed the turn elsewhere.
		if r.releasing && c.pass() {
			done()
		} else if c.endTurn(r.releasing, done) {
			r.answerRelease(nil)
		}
		return
	}
	at := slices.Index(c.waiters, r)
	c.waiters = slices.Delete(c.waiters, at, at+1)
	if len(c.waiters) > 0 || c.current != nil {
		done()
		return
	}
	c.gate.stop()
	c.blocked, c.lost = false, 0
	c.endTurn(true, done)
}

// endTurn gives the turn up. The next race starts only when its znodes have gone, so that other
// brokers have the same chance.
func (c *contender) endTurn(explicit bool, done func()) (handedOn bool) {
	turn := c.turn
	switch {
	case turn == nil:
		done()
	case turn.state == leaving && !turn.rejoin:
		earlier := turn.onGone
		turn.onGone = func() {
			earlier()
			done()
		}
	default:
		return turn.leave(explicit, func() {
			c.turn = nil
			c.race()
			done()
		})
	}
	return false
}

func (c *contender) claimBroke(_ *claim, err *Error) {
	switch {
	case c.current != nil:
		c.current.fail(err)
		return
	case errors.Is(err, errRaceLost):
		c.noteBlocked()
		if c.lost++; c.lost < maxLostRaces {
			c.watchGate()
		}
	case err.Reason != ZnodeDeleted:
		c.failAll(err)
	}
	c.endTurn(false, func() {})
}

func (c *contender) failAll(err *Error) {
	for _, r := range slices.Clone(c.waiters) {
		r.fail(err)
	}
}

func (c *contender) holder() *Request {
	if c.current == nil {
		return nil
	}
	return c.current.holder()
}

func (c *contender) noteBlocked() {
	c.blocked = true
	if len(c.waiters) > 0 {
		c.q.positions.untold = true
		c.q.planPositions()
	}
}

func (c *contender) tellWaiters(due func(since loop.Time) bool) {
	for _, r := range c.waiters {
		if c.blocked && !r.told && due(r.since) {
			r.claimQueued(nil, 0)
		}
	}
}

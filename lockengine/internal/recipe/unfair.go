package recipe

import (
	"container/list"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// The unfair recipe:
//
//  1. Create the gate, a znode with a fixed name. Brokers race for it.
//  2. A loser watches the gate, wakes when it goes, and races again.
//  3. The winner has created a znode in the fair queue too, and waits there as fair.go says. That is how
//     the two policies exclude each other, and how tokens keep rising.
//  4. It then has a turn: for a while it passes the lock among its own waiters, with no write at all.
//  5. Delete both znodes to end the turn.

const (
	// TurnLength is how long after its first grant a turn can be passed on.
	TurnLength = 25 * time.Millisecond
	// After this many lost races in a row a broker queues without the gate, so that none starves.
	maxLostRaces = 2
)

type turnState uint8

const (
	noTurn turnState = iota
	// asking: the turn's znodes are being created, or wait in the queue.
	asking
	watchingGate
	passing
	// ending: the next race starts only when the znodes have gone, so that others have the same chance.
	ending
)

var turnMoves = loop.Moves[turnState]{
	noTurn:       {asking, watchingGate},
	asking:       {passing, ending},
	watchingGate: {noTurn},
	passing:      {ending},
	ending:       {noTurn},
}

// contender stands for all of a session's unfair requests on one name. It is the Client of its turn.
type contender struct {
	b       *Book
	q       *queue.Queue
	waiters list.List
	state   turnState
	// lost counts the races lost in a row.
	lost    int
	gate    session.Watch
	notices notices

	turn *Fair
	// identity sealed the turn's znode. No other could resume it, so no other gets the turn.
	identity string
	holder   *Unfair
	hold     Hold
	turnEnds loop.Time
	// starter is told that it is placed when the first race has been run.
	starter *Unfair
	// departed are told when the turn's znodes have gone.
	departed []*Unfair
}

// Unfair is one request under this recipe.
type Unfair struct {
	c      *contender
	client Client
	wish   Wish
	// element is nil unless it waits.
	element *list.Element
	since   loop.Time
}

// Unfair starts a request.
func (b *Book) Unfair(client Client, q *queue.Queue, wish Wish) *Unfair {
	c := b.contenders[q]
	if c == nil {
		c = &contender{b: b, q: q}
		b.contenders[q] = c
	}
	u := &Unfair{c: c, client: client, wish: wish, since: b.s.Now()}
	u.element = c.waiters.PushBack(u)
	if c.state == noTurn {
		c.starter = u
	} else {
		b.s.Soon(client.Placed)
	}
	c.noteWaiter(u)
	c.race()
	return u
}

func (c *contender) become(next turnState) { turnMoves.Make(&c.state, next) }

func (c *contender) next() *Unfair {
	if c.waiters.Len() == 0 {
		return nil
	}
	return c.waiters.Front().Value.(*Unfair) //nolint:forcetypeassert // the list holds nothing else
}

// race is step 1, and with it the start of step 3.
func (c *contender) race() {
	if c.state != noTurn {
		return
	}
	if c.next() == nil {
		c.notices.count.Stop()
		delete(c.b.contenders, c.q)
		return
	}
	wish := c.next().wish
	wish.Znode = layout.Znode{Kind: layout.Kind{Class: layout.RacedTurn}, ID: c.b.secrets.ID()}
	if c.lost >= maxLostRaces {
		c.b.s.Took(count.QueuedTurn)
		wish.Znode.Kind.Class = layout.QueuedTurn
	}
	wish.Secret = c.b.secrets.Secret()
	wish.Record.Seal = layout.Seal(wish.Identity, wish.Secret)
	c.become(asking)
	c.recountLater()
	c.turn, c.identity = c.b.Fair(c, []*queue.Queue{c.q}, wish), wish.Identity
	c.turn.Create()
}

// watchGate is step 2.
func (c *contender) watchGate() {
	c.become(watchingGate)
	c.q.WatchGate(&c.gate, func(err *fault.Error) {
		if c.become(noTurn); err != nil {
			c.failWaiters(err)
		}
		c.race()
	})
}

// queueWithoutGate gives up step 2, for waiters that have lasted.
func (c *contender) queueWithoutGate() {
	c.gate.Stop()
	c.become(noTurn)
	c.lost = maxLostRaces
	c.race()
}

// Cleared begins step 4.
func (c *contender) Cleared(hold Hold) {
	if c.state != asking {
		return
	}
	c.become(passing)
	c.turnEnds = c.b.s.Now() + TurnLength
	if !c.pass(hold) {
		c.endTurn(c.turn.Release)
	}
}

// pass gives the next waiter the lock, if the turn allows.
func (c *contender) pass(hold Hold) bool {
	u, claim := c.next(), hold.Claim
	if u == nil || u.wish.Identity != c.identity || !claim.Placed() || claim.Record().Revoked ||
		hold.Pass == layout.TurnTokens || c.b.s.Now() >= c.turnEnds {
		return false
	}
	u.stopWaiting()
	c.holder, c.hold = u, hold
	c.noteBlocked()
	c.b.s.Soon(func() { u.client.Cleared(hold) })
	return true
}

// Release goes on with step 4, or else takes step 5.
func (u *Unfair) Release() {
	c := u.c
	if c.holder != u {
		u.Withdraw()
		return
	}
	c.holder = nil
	if c.pass(Hold{Claim: c.hold.Claim, Secret: c.hold.Secret, Pass: c.hold.Pass + 1}) {
		c.notePass()
		c.b.s.Soon(u.client.Gone)
		return
	}
	c.departed = append(c.departed, u)
	c.endTurn(c.turn.Release)
}

// Withdraw never passes the turn on, as its holder may have resumed it elsewhere.
func (u *Unfair) Withdraw() {
	c := u.c
	u.stopWaiting()
	switch {
	case c.holder == u:
		c.holder, c.departed = nil, append(c.departed, u)
		c.endTurn(c.turn.Withdraw)
	case c.holder != nil || c.next() != nil || c.state == noTurn:
		c.b.s.Soon(u.client.Gone)
	case c.state == watchingGate:
		c.gate.Stop()
		c.become(noTurn)
		c.race()
		c.b.s.Soon(u.client.Gone)
	default: // the turn was for nobody else
		c.departed = append(c.departed, u)
		c.endTurn(c.turn.Release)
	}
}

// Abandon is Withdraw for a waiter whose client is to hear no more of it.
func (u *Unfair) Abandon() {
	u.client = unheard{}
	u.Withdraw()
}

// Stands implements Lock.
func (u *Unfair) Stands() bool { return u.c.holder == u && u.c.turn.Stands() }

func (u *Unfair) stopWaiting() {
	if u.element != nil {
		u.c.waiters.Remove(u.element)
		u.element = nil
		u.c.recountLater()
	}
}

// endTurn is step 5.
func (c *contender) endTurn(leave func()) {
	if c.state != ending {
		c.become(ending)
		leave()
	}
}

// HandedOn reports that a fair waiter of this session has followed the turn.
func (c *contender) HandedOn() {
	for _, u := range c.departed {
		u.client.HandedOn()
	}
}

// Gone leads back to step 1 or 2.
func (c *contender) Gone() {
	for _, u := range c.departed {
		c.b.s.Soon(u.client.Gone)
	}
	c.turn, c.departed = nil, nil
	if c.become(noTurn); c.lost > 0 && c.lost < maxLostRaces && c.next() != nil {
		c.watchGate()
	}
	c.race()
}

// Placed reports a race that was won.
func (c *contender) Placed() {
	c.lost = 0
	c.tellStarter()
}

// Queued reports that the turn has to wait.
func (c *contender) Queued(int) { c.noteBlocked() }

// Foremost never comes, as a turn waits under the fair recipe.
func (c *contender) Foremost() {}

// Busy never comes, as a turn does not give up.
func (c *contender) Busy(*queue.Queue) {}

// Broke reports a race that was lost, or a turn that is of no more use.
func (c *contender) Broke(err *fault.Error) {
	switch {
	case c.holder != nil:
		c.holder.client.Broke(err)
		return
	case err == queue.ErrGateTaken:
		c.lost++
		c.tellStarter()
		c.noteBlocked()
	case err.Reason != fault.ZnodeDeleted:
		c.failWaiters(err)
	}
	c.endTurn(c.turn.Withdraw)
}

func (c *contender) failWaiters(err *fault.Error) {
	for u := c.next(); u != nil; u = c.next() {
		u.stopWaiting()
		c.b.s.Soon(func() { u.client.Broke(err) })
	}
}

// Package commit is group commit: a round of Multis carries every write that gathered while the last
// round was in flight. It finds out what became of a Multi whose reply was lost, takes refused writes
// out, and keeps the session inside its budget. It knows nothing of locks.
package commit

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Write is one caller's share of a Multi: all of its operations commit, or none, and once at most.
// Its methods may submit other writes.
type Write interface {
	// Build appends the operations. It is called anew for each Multi that the write is tried in.
	Build(*Batch)
	// Committed gets the Multi's own Stat, and a result for each operation. After a lost reply their
	// Stats are zero, and the Path of a sequential znode that has gone since is empty.
	Committed(multi store.Stat, results []store.Result)
	// Refused says whether to try again, now that op has been refused or is sure to be.
	Refused(op store.Op, err error) (again bool)
}

// Class says how much a write matters, and how likely ZooKeeper is to refuse it. One refusal fails a
// whole Multi, so the doubtful classes have a Multi each.
type Class uint8

// The classes of writes.
const (
	// Urgent frees or protects what is held. It goes ahead of Sure, in the same Multi.
	Urgent Class = iota
	// Sure is new work that nothing should refuse.
	Sure
	// Foreign is on other sessions' znodes, which may have changed.
	Foreign
	// Guess is new work that rests on a guess.
	Guess
)

// Lanes is the number of Multis in a full round. Each has a fence znode.
const Lanes = 3

var laneOf = [...]int{Urgent: 0, Sure: 0, Foreign: 1, Guess: 2}

const (
	leisure = 3 * time.Millisecond
	// usualDue ranks a Foreign write that has no deadline of its own.
	usualDue = 5 * time.Second
	// More pending writes than this are a backlog.
	backlog = 256
)

type state uint8

const (
	closed state = iota
	idle
	// busy lasts from when a round is due until all of its Multis are settled.
	busy
)

// Config is the limits of a Committer.
type Config struct {
	// MaxWrites bounds one Multi.
	MaxWrites int
	// Backlogs counts the broker's committers that have one.
	Backlogs func() int
	// Committed hears of each Multi before its writes do. It must not call the committer.
	Committed func(multi store.Stat)
}

// Committer commits the writes of one session.
type Committer struct {
	s       *session.Session
	config  Config
	maxZxid int64
	lanes   [Lanes]lane
	state   state
	// due asks for a round, and proofDue for one that cannot be refused.
	due, proofDue bool
	round         round
	lastZxid      int64
	// wallOffset is ZooKeeper's clock less the loop's.
	wallOffset    time.Duration
	spent, budget int

	onIdle []func()
	// leisurely counts the pending writes that nobody waits for.
	leisurely int
	linger    loop.Alarm
	gathering gathering
}

type round struct {
	sent      loop.Time
	unsettled int
	// awaited counts the writes whose clients wait for the answer.
	awaited int
	proved  bool
}

// New returns a committer that takes writes, and holds them back until Start.
func New(s *session.Session, config Config) *Committer {
	c := &Committer{s: s, config: config}
	for i := range c.lanes {
		c.lanes[i].c = c
	}
	return c
}

// Start needs the fences to exist, at version 0 and with FenceData. A zxid above maxZxid ends the
// session. The budget bounds the bytes of the paths of the ephemeral znodes that writes create.
func (c *Committer) Start(fences [Lanes]string, maxZxid int64, budget int) {
	for i, path := range fences {
		c.lanes[i].fencePath = path
	}
	c.state, c.maxZxid, c.budget = idle, maxZxid, budget
	c.Prove()
}

// Submit adds a write to the next round.
func (c *Committer) Submit(class Class, w Write) {
	if class == Foreign {
		c.SubmitBy(c.s.Now()+usualDue, w)
		return
	}
	c.lanes[laneOf[class]].add(w, class)
	c.wake()
}

// SubmitBy is for a Foreign write that is of no use after a time. In a backlog, the earliest go first.
func (c *Committer) SubmitBy(due loop.Time, w Write) {
	c.lanes[laneOf[Foreign]].add(&dated{w, due}, Foreign)
	c.wake()
}

// SubmitAtLeisure is for an Urgent write that nobody is waiting for. It rides with the next round, or
// goes after a moment. Each round has a fixed cost, which in a busy queue would slow the hand-offs.
func (c *Committer) SubmitAtLeisure(w Write) {
	c.lanes[0].add(w, Urgent)
	if c.leisurely++; !c.linger.IsSet() {
		c.linger.Set(c.s, leisure, c.wake)
	}
}

// Prove makes sure that a write follows, as proof of the session.
func (c *Committer) Prove() {
	c.proofDue = true
	c.wake()
}

// Barrier calls done after a write, so that later reads see all that was committed before now.
func (c *Committer) Barrier(done func()) { c.Do(Urgent, nil, nil, func(store.Op, error) { done() }) }

// WhenIdle calls done once no write is pending.
func (c *Committer) WhenIdle(done func()) {
	c.onIdle = append(c.onIdle, done)
	c.Prove()
}

// Pending counts the writes that wait for a round.
func (c *Committer) Pending() (writes int) {
	for i := range c.lanes {
		writes += c.lanes[i].size()
	}
	return writes
}

// HasBacklog reports whether many writes wait for a round.
func (c *Committer) HasBacklog() bool { return c.Pending() > backlog }

// LastZxid is that of the latest Multi.
func (c *Committer) LastZxid() int64 { return c.lastZxid }

// Wall estimates ZooKeeper's clock, as the time since 1970. No lock's safety may rest on it.
func (c *Committer) Wall() time.Duration { return c.s.Now() + c.wallOffset }

// Worn reports that the session should be retired, as a fence's version must never wrap round.
func (c *Committer) Worn() bool {
	return max(c.lanes[0].version, c.lanes[1].version, c.lanes[2].version) > 1<<30
}

func (c *Committer) wake() {
	if c.due = true; c.state == idle && c.gather() {
		c.state = busy
		c.s.Soon(c.send)
	}
}

func (c *Committer) send() {
	if !c.s.Connected() { // the owner asks for proof after each handshake
		c.state = idle
		return
	}
	c.round = round{sent: c.s.Now(), awaited: -c.leisurely, unsettled: 1}
	for i := range c.lanes {
		if l := &c.lanes[i]; l.ready() || (i == 0 && c.proofDue) {
			c.round.unsettled++
			c.round.awaited += l.send()
		}
	}
	c.due, c.proofDue, c.leisurely = false, false, 0
	for i := range c.lanes {
		c.due = c.due || c.lanes[i].ready()
	}
	c.linger.Stop()
	c.settled()
}

// answered takes a Multi that has committed without a break in the connection.
func (c *Committer) answered() {
	if trip := (session.RoundTrip{Sent: c.round.sent, Answered: c.s.Now()}); !c.round.proved {
		c.round.proved = true
		c.expect(max(c.round.awaited, 0), trip)
		if c.s.Wrote(trip) {
			c.Prove()
		}
	}
}

func (c *Committer) settled() {
	if c.round.unsettled--; c.round.unsettled > 0 {
		return
	}
	// What the round's outcome has posted may submit more, which then joins the next round.
	c.s.Soon(func() {
		if c.state = idle; c.Pending() == 0 {
			loop.Post(c.s, &c.onIdle)
		}
		if c.due {
			c.wake()
		}
	})
}

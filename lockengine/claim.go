package lockengine

import (
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

type claimState int

const (
	// outside: it has no znodes yet.
	outside claimState = iota
	placed
	// leaving: its znodes are to be deleted.
	leaving
	gone
)

// claimant is whom a claim works for: a fair request, or a name's unfair contender.
type claimant interface {
	// claimPlaced reports that the znodes exist.
	claimPlaced(c *claim)
	// claimQueued reports a place in the queue, the furthest if there are several.
	claimQueued(c *claim, position int)
	// claimCleared reports that every znode holds its lock.
	claimCleared(c *claim)
	// claimBroke reports that the claim is of no more use. The claimant still decides when it leaves.
	claimBroke(c *claim, err *Error)
	// holder returns the request that holds the lock through the claim, if any.
	holder() *Request
}

// claim is one znode in each of some queues. They are created, replaced and deleted together, so
// all queues agree on the order of any two claims, and several names cannot deadlock.
type claim struct {
	s       *session
	user    claimant
	entries []*entry
	record  layout.Record
	secret  [layout.SecretLength]byte
	since   loop.Time
	cost    int

	state claimState
	// writing is set while the claim has a write in the lane, which is never more than one.
	writing bool
	// unhurried means that nobody waits for its next write.
	unhurried bool
	released  bool
	broken    bool
	aging     bool
	// rejoin brings it back outside, not gone, after leaving.
	rejoin bool

	downgraded    func()
	recordChanged bool
	confirmations []func(exists bool)
	onGone        func()
	// lostCompanions has the gates and twins that an outsider deleted.
	lostCompanions map[string]bool
}

// znodeCost is an upper bound on what a request's znodes add to the transaction that ends a session.
func znodeCost(dirs []layout.Dir, unfair bool) (bytes int) {
	const longestName = 56
	for _, dir := range dirs {
		bytes += len(dir.Path) + longestName
		if dir.Shared() || unfair {
			bytes += len(dir.Path) + longestName
		}
	}
	return bytes
}

func (s *session) newClaim(user claimant, queues []*queue, z layout.Znode, spec *Spec) *claim {
	c := &claim{s: s, user: user, entries: make([]*entry, len(queues)), since: s.loop.Now()}
	c.record = layout.Record{Owner: spec.Owner, Value: spec.Value, Unfair: spec.Unfair}
	if len(spec.LeaseID) > 0 || z.Kind.IsTurn() {
		c.secret = s.engine.newSecret()
		c.record.Seal = layout.Seal(spec.Identity, c.secret)
	}
	for i, q := range queues {
		c.entries[i] = &entry{Znode: z, q: q, claim: c}
		c.cost += znodeCost([]layout.Dir{q.dir}, z.Kind.IsTurn())
		q.claims++
	}
	s.claims++
	s.pathBytes += c.cost
	return c
}

// data is the content of e's znode.
func (c *claim) data(e *entry) []byte {
	record := c.record
	record.Index, record.Token, record.Since = e.index, e.token, e.since
	if e.q.dir.Hashed {
		record.Name = e.q.dir.Name
	}
	return layout.Encode(record)
}

func (c *claim) write(w write) {
	c.writing = true
	if c.unhurried {
		c.unhurried = false
		c.s.lane.submitUnhurried(w)
		return
	}
	c.s.lane.submit(w)
}

// written starts the next write that the claim needs, and lets its queues act on the last one.
func (c *claim) written() {
	c.writing = false
	c.writeNext()
	for _, e := range c.entries {
		e.q.advanceSoon()
	}
}

func (c *claim) writeNext() {
	switch {
	case c.writing || c.s.over:
	case c.state == leaving && c.hasZnodes():
		c.write(leaveWrite{c})
	case c.state == leaving && c.strandedEntry() != nil:
		e := c.strandedEntry()
		c.writing, e.stranded = true, false
		e.deleteStrandedCompanion(c.written)
	case c.state == leaving:
		c.left()
	case c.state != placed || c.broken:
	case c.downgraded != nil:
		c.write(newDowngrade(c))
	case c.recordChanged || len(c.confirmations) > 0:
		c.write(&confirmWrite{c: c})
	}
}

func (c *claim) hasZnodes() bool {
	for _, e := range c.entries {
		if e.inView {
			return true
		}
	}
	return false
}

func (c *claim) strandedEntry() *entry {
	for _, e := range c.entries {
		if e.stranded && e.q.companionOf(e.Znode) != "" {
			return e
		}
	}
	return nil
}

func (c *claim) isClear() bool {
	for _, e := range c.entries {
		if !e.clear {
			return false
		}
	}
	return true
}

func (c *claim) entryCleared() {
	c.watchLater()
	if c.isClear() && !c.broken {
		c.user.claimCleared(c)
	}
}

func (c *claim) positioned() {
	furthest := 0
	for _, e := range c.entries {
		if !e.clear {
			if e.position == 0 || !e.vetted {
				return
			}
			furthest = max(furthest, e.position)
		}
	}
	c.user.claimQueued(c, furthest)
}

// overdue asks for a verdict of busy as soon as that is certain.
func (c *claim) overdue() {
	for _, e := range c.entries {
		if e.waiting() {
			e.q.overdue = append(e.q.overdue, e)
			e.q.advanceSoon()
		}
	}
}

func (c *claim) broke(err *Error) {
	if !c.broken && c.state != gone && (c.state != leaving || c.rejoin) {
		c.broken = true
		c.confirmed(false)
		c.user.claimBroke(c, err)
	}
}

// leave deletes the znodes and then calls onGone. After an explicit release, waiters of this
// session go ahead at once; it reports whether one did in every queue.
func (c *claim) leave(explicit bool, onGone func()) (handedOn bool) {
	wasPlaced := c.state == placed
	c.state, c.rejoin, c.onGone = leaving, false, onGone
	// Behind a pending write, its delete could come after that of its successor.
	c.released = explicit && wasPlaced && !c.writing
	c.confirmed(false)
	handedOn = c.released
	for _, e := range c.entries {
		e.watch.stop()
		e.q.wasBusy = e.q.wasBusy && !e.clear
		if !c.released || !e.clear {
			e.q.advanceSoon()
			handedOn = false
			continue
		}
		next := e.q.nextWaiter()
		e.q.advance()
		handedOn = handedOn && next != nil && next.clear && !next.leaving()
	}
	c.unhurried = handedOn
	c.writeNext()
	return handedOn
}

func (q *queue) nextWaiter() *entry {
	for _, e := range q.entries {
		if e.waiting() {
			return e
		}
	}
	return nil
}

func (c *claim) left() {
	if c.rejoin {
		c.rejoin, c.state = false, outside
		for i, e := range c.entries {
			c.entries[i] = &entry{Znode: e.Znode, q: e.q, claim: c}
		}
		c.join()
		return
	}
	c.state = gone
	c.s.claims--
	c.s.pathBytes -= c.cost
	for _, e := range c.entries {
		e.q.claims--
		e.q.letGo()
	}
	if c.onGone != nil {
		c.onGone()
	}
}

// entryAt returns the entry whose directory holds path.
func (c *claim) entryAt(path string) *entry {
	dir, _ := splitPath(path)
	for _, e := range c.entries {
		if e.q.dir.Path == dir || e.q.dir.Path == path {
			return e
		}
	}
	return nil
}

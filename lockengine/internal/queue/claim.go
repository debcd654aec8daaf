package queue

import (
	"path"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Owner is whom a claim works for. It is called in tasks of their own.
type Owner interface {
	// Placed reports that the znodes exist.
	Placed()
	// Queued reports a place in the queue, the furthest if there are several.
	Queued(position int)
	// Barred reports that a queue which is in use takes no newcomer for now.
	Barred(*Queue)
	// Lasting reports a hold that has gone on for a while.
	Lasting()
	// Broke reports that the claim is of no more use. The owner still decides when it leaves.
	Broke(*fault.Error)
	// Gone follows Leave, once nothing is left in ZooKeeper.
	Gone()
}

type claimState uint8

const (
	// outside: it has no znodes yet.
	outside claimState = iota
	placed
	// rejoining: its znodes came too late for the directory's numbers, and are to be made again.
	rejoining
	broken
	// departing: its znodes are to be deleted.
	departing
	gone
)

var claimMoves = loop.Moves[claimState]{
	outside:   {placed, rejoining, broken, departing},
	placed:    {broken, departing},
	rejoining: {outside, broken, departing},
	broken:    {departing},
	departing: {gone},
	gone:      {},
}

// activity is how far a claim's write has come. It never has more than one.
type activity uint8

const (
	quiet activity = iota
	submitted
	built
)

// Claim is one znode in each of some queues. They are created, replaced and deleted together, so
// all queues agree on the order of any two claims, and several names cannot deadlock.
type Claim struct {
	t                 *Table
	owner             Owner
	places            []*Place
	record            layout.Record
	since, admittedAt loop.Time
	account           commit.Account

	state    claimState
	activity activity
	// next is the writes that wait for the present one.
	next []commit.Write
	// aging is set while the claim is among the table's holds.
	aging bool
	// lostCompanions has the gates and twins that an outsider deleted.
	lostCompanions []string
}

// NewClaim returns a claim that is outside its queues. z has a Kind, an ID and an Attempt.
func (t *Table) NewClaim(owner Owner, queues []*Queue, z layout.Znode, record layout.Record) *Claim {
	c := &Claim{t: t, owner: owner, places: make([]*Place, len(queues)), record: record, since: t.s.Now()}
	for i, q := range queues {
		c.places[i] = &Place{Znode: z, q: q, claim: c}
		q.claims++
	}
	t.claims++
	return c
}

// Owner is the claim's.
func (c *Claim) Owner() Owner { return c.owner }

// Places has one for each queue. It must not be changed.
func (c *Claim) Places() []*Place { return c.places }

// Record is what the znodes hold, or are about to.
func (c *Claim) Record() layout.Record { return c.record }

// Placed reports whether the claim has its places, and is neither broken nor leaving.
func (c *Claim) Placed() bool { return c.state == placed }

// Holds reports whether every place has been admitted.
func (c *Claim) Holds() bool {
	return c.state == placed && !slices.ContainsFunc(c.places, func(p *Place) bool { return !p.Admitted() })
}

// HasZnodes reports whether ZooKeeper has any of the claim's znodes, or may be about to.
func (c *Claim) HasZnodes() bool {
	return c.activity == built || slices.ContainsFunc(c.places, (*Place).inView)
}

func (c *Claim) become(next claimState) { claimMoves.Make(&c.state, next) }

func (c *Claim) broke(err *fault.Error) {
	if c.state < broken {
		c.become(broken)
		c.t.s.Soon(func() { c.owner.Broke(err) })
	}
}

// reserve takes the claim's part of the session's budget, or breaks it.
func (c *Claim) reserve(b *commit.Batch) bool {
	cost := 0
	for _, p := range c.places {
		cost += p.q.dir.Cost(p.Kind.IsTurn())
	}
	if !b.Reserve(&c.account, cost) {
		c.broke(fault.ErrSessionFull)
		return false
	}
	c.activity = built
	return true
}

// data is the content of the place's znode.
func (p *Place) data(record layout.Record) []byte {
	record.Index, record.Token, record.Since = p.index, p.token, p.since
	if p.q.dir.Hashed {
		record.Name = p.q.dir.Name
	}
	return layout.Encode(record)
}

func (c *Claim) write(class commit.Class, w commit.Write) {
	c.activity = submitted
	c.t.committer.Submit(class, w)
}

// written starts the next write that the claim needs.
func (c *Claim) written() {
	c.activity = quiet
	c.writeNext()
}

func (c *Claim) writeNext() {
	switch {
	case c.activity != quiet:
	case len(c.next) > 0:
		next := c.next[0]
		c.next = c.next[1:]
		c.write(commit.Urgent, next)
	case c.state == rejoining || c.state == departing:
		c.depart()
	}
}

// placeAt returns the place whose directory is, or holds, a path.
func (c *Claim) placeAt(at string) *Place {
	for _, p := range c.places {
		if p.q.dir.Path == path.Dir(at) || p.q.dir.Path == at {
			return p
		}
	}
	return nil
}

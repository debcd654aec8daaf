package queue

import (
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// StepAside lets this session's waiters ignore the claim's znodes, which must be about to Leave. It is
// for an explicit release only: after any other end, their client may have resumed them elsewhere.
func (c *Claim) StepAside() (done bool) {
	// Behind a pending write, its delete could come after that of its successor.
	if done = c.activity == quiet; done {
		c.standAll(released)
	}
	return done
}

// Leave deletes the claim's znodes. It may be repeated.
func (c *Claim) Leave() {
	if c.state < departing {
		c.become(departing)
		c.standAll(leaving)
		c.writeNext()
	}
}

// LeaveAtLeisure is Leave after StepAside, when nobody waits for the deletion.
func (c *Claim) LeaveAtLeisure() {
	c.become(departing)
	c.activity = submitted
	c.t.committer.SubmitAtLeisure((*leaveWrite)(c))
}

func (c *Claim) standAll(as standing) {
	for _, p := range c.places {
		if p.Admitted() {
			p.q.NoteBusy(false)
		}
		if p.standing.isLiving() {
			p.become(as)
		}
	}
}

// depart takes the next step towards having nothing in ZooKeeper.
func (c *Claim) depart() {
	if c.HasZnodes() {
		c.write(commit.Urgent, (*leaveWrite)(c))
		return
	}
	for _, p := range c.places {
		if p.standing == vanished && p.q.dir.CompanionOf(p.Znode) != "" {
			c.activity = submitted
			p.deleteCompanion(c.written)
			return
		}
	}
	if c.state == rejoining {
		c.become(outside)
		for i, p := range c.places {
			c.places[i] = &Place{Znode: p.Znode, q: p.q, claim: c}
		}
		c.Join()
		return
	}
	c.become(gone)
	c.t.committer.Refund(&c.account)
	c.t.claims--
	for _, p := range c.places {
		p.q.claims--
		p.q.letGo()
	}
	c.t.s.Soon(c.owner.Gone)
}

// leaveWrite deletes a claim's znodes.
type leaveWrite Claim

func (w *leaveWrite) Build(b *commit.Batch) {
	for _, p := range w.places {
		if p.inView() {
			(*Claim)(w).addDeletions(b, p.q.dir, p.Znode)
		}
	}
}

func (c *Claim) addDeletions(b *commit.Batch, dir layout.Dir, z layout.Znode) {
	b.Add(store.Deletion(dir.Child(z.Name)))
	if name := dir.CompanionOf(z); name != "" && !slices.Contains(c.lostCompanions, dir.Child(name)) {
		b.Add(store.Deletion(dir.Child(name)))
	}
}

func (w *leaveWrite) Committed(store.Stat, []store.Result) {
	for _, p := range w.places {
		if p.inView() {
			p.deleted()
			p.q.directory.sureUntil = w.t.s.Now() + sureFor
		}
	}
	(*Claim)(w).written()
}

func (w *leaveWrite) Refused(op store.Op, err error) bool {
	c := (*Claim)(w)
	switch p := c.placeAt(op.Path); {
	case !errors.Is(err, store.ErrNoNode):
		c.t.s.Retry(err, c.written)
		return false
	case op.Path == p.path():
		p.vanish()
	default:
		c.lostCompanions = append(c.lostCompanions, op.Path)
	}
	if c.HasZnodes() {
		return true
	}
	c.written()
	return false
}

// deleteCompanion cleans up after an outsider who deleted a znode but not its gate or twin, which
// would block others for as long as the session lives.
func (p *Place) deleteCompanion(done func()) {
	t, at := p.q.t, p.q.dir.Child(p.q.dir.CompanionOf(p.Znode))
	p.become(absent)
	p.q.reader().Get(at, func(node store.Node, err error) {
		if err != nil || node.Stat.Czxid != p.czxid {
			done()
			return
		}
		t.s.Took(count.DeletedCompanion)
		t.committer.Delete(at, done)
	})
}

package queue

import (
	"errors"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// lastingHold is when a hold becomes worth a watch on its own znode. The watch starts between one
// and two of these after the grant.
const lastingHold = 300 * time.Millisecond

func (c *Claim) watchLater() {
	if !c.aging {
		c.aging = true
		c.t.holds.Add(c)
	}
}

// watchHolds watches the znodes of claims that still hold, to hear if an outsider deletes one or a
// resume replaces it.
func (t *Table) watchHolds(claims []*Claim) {
	calm := t.listener.Calm()
	for _, c := range claims {
		if c.aging = false; c.state != placed || t.s.State() == session.Over {
			continue
		} else if !calm {
			c.watchLater()
			continue
		}
		for _, p := range c.places {
			if p.Admitted() && !p.watch.Active() {
				p.watchOwn()
			}
		}
		c.publishGrantTime()
		t.s.Soon(c.owner.Lasting)
	}
}

// publishGrantTime lets others tell a long wait from a long hold.
func (c *Claim) publishGrantTime() {
	granted := (c.t.committer.Wall() + c.admittedAt - c.t.s.Now()).Milliseconds()
	if c.Holds() && !c.record.Held && c.record.Granted == 0 && granted-c.places[0].since > lastingHold.Milliseconds() {
		c.Confirm(func(r *layout.Record) { r.Granted = granted }, func(bool) {})
	}
}

func (p *Place) watchOwn() {
	c := p.claim
	p.watch.OnData(c.t.s.For(session.Chores), p.path(), func(_ store.Node, err error) {
		if errors.Is(err, store.ErrNoNode) && c.activity == quiet {
			p.vanish()
			c.broke(fault.ErrVanished)
		} else if err != nil {
			c.watchLater()
		}
	}, func(store.Event) { p.watchOwn() })
}

package lockengine

import (
	"errors"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// lastingHold is when a hold becomes worth a watch on its own znode. The watch starts between one
// and two of these after the grant.
const lastingHold = 300 * time.Millisecond

func (c *claim) watchLater() {
	if !c.aging {
		c.aging = true
		c.s.holds.add(c)
	}
}

// watchHolds watches the znodes of claims that still hold, to hear if an outsider deletes one or a
// resume replaces it.
func watchHolds(claims []*claim) {
	for _, c := range claims {
		c.aging = false
		if c.state != placed || c.broken {
			continue
		}
		for _, e := range c.entries {
			if e.clear && !e.watch.active() {
				c.watchOwn(e)
			}
		}
		c.publishHolder()
	}
}

func (c *claim) watchOwn(e *entry) {
	e.watch.onData(c.s, e.path(), func(_ store.Node, err error) {
		if errors.Is(err, store.ErrNoNode) && !c.writing {
			c.vanished(e)
		} else if err != nil {
			c.watchLater()
		}
	}, func(store.Event) { c.watchOwn(e) })
}

// vanished deals with a znode that somebody else removed.
func (c *claim) vanished(e *entry) {
	e.q.forget(e)
	c.broke(errVanished)
	e.q.advance()
}

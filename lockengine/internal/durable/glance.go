package durable

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Glance is Follow for one who reads every lease. It leaves a znode to whichever broker follows it already.
func (k *Keeper) Glance(format layout.Format, dir layout.Dir, z layout.Znode, node store.Node) time.Duration {
	path := dir.Child(z.Name)
	if k.known[path] == nil {
		defer func() { k.forget(k.known[path]) }()
	}
	return k.Follow(format, dir, z, node)
}

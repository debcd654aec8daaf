package durable

import (
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

func TestGlanceNeitherStartsNorStopsFollowing(t *testing.T) {
	k := New(Config{Loop: loop.New(func() loop.Time { return 0 }, nil)})
	dir, z := layout.Dir{Name: "a", Path: "/a"}, layout.Znode{Name: "lease"}
	node := store.Node{Data: layout.Encode(layout.Record{TTL: layout.MillisOf(time.Hour)})}
	for followed := range 2 {
		if left := k.Glance(layout.Format{}, dir, z, node); left != time.Hour || k.Len() != followed {
			t.Errorf("%v is left, and the keeper follows %d znodes, not %d", left, k.Len(), followed)
		}
		k.Follow(layout.Format{}, dir, z, node)
	}
	k.forget(k.known[dir.Child(z.Name)])
}

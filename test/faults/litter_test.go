package faults

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/test/harness"
)

// awaitNoLitter waits until root has only what that many idle brokers keep there.
func awaitNoLitter(t *testing.T, zookeeper *harness.ZooKeeper, root string, brokers int) {
	t.Helper()
	conn, sessions := zookeeper.Connect(t), layout.Layout{Root: root}.Sessions()+"/"
	lasting := func(path string) bool {
		return strings.HasPrefix(path, sessions) || slices.Contains(layout.RootChildren(), strings.TrimPrefix(path, root+"/"))
	}
	harness.EventuallyEqual(t, "leftover znodes to go", "", func() string {
		return strings.Join(slices.DeleteFunc(harness.Znodes(t, conn, root), lasting), " ")
	})
	harness.EventuallyEqual(t, "leftover watches to go", "", func() string {
		return strings.Join(slices.DeleteFunc(zookeeper.Watches(t, root), lasting), " ")
	})
	awaitSessions(t, zookeeper, root, brokers)
}

// awaitSessions waits until ZooKeeper has expired all but that many of the sessions under root.
func awaitSessions(t *testing.T, zookeeper *harness.ZooKeeper, root string, count int) {
	t.Helper()
	conn := zookeeper.Connect(t)
	harness.EventuallyEqual(t, "the number of sessions", count, func() int {
		companion := func(path string) bool { return strings.Contains(path, ".") }
		return len(slices.DeleteFunc(harness.Znodes(t, conn, layout.Layout{Root: root}.Sessions()), companion))
	})
}

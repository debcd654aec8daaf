package zkstore

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/storetest"
	"github.com/lockbroker/lockbroker/test/harness"
)

// The engine's proof of a session rests on this: reads prove nothing, but a write and a handshake
// each need the leader.
func TestCutOffFollowerAnswersOnlyReads(t *testing.T) {
	t.Parallel()
	ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, PeerProxies: true, SyncLimit: 240})
	leader, err := ensemble.Leader()
	must(t, err)
	follower := ensemble.Nodes[slices.IndexFunc(ensemble.Nodes, func(n *harness.Node) bool { return n != leader })]
	c := storetest.Connect(t, newStore(t, Config{SessionTimeout: 15 * time.Second}, follower.Addr()))
	c.Commit(storetest.Create("/a"))

	ensemble.Isolate(follower)
	storetest.Connect(t, newStore(t, Config{}, leader.Addr())).Commit(storetest.Delete("/a"))
	c.Read("/a")
	if _, err := c.Multi(storetest.Create("/b")); !errors.Is(err, store.ErrDisconnected) {
		t.Fatalf("the write got %v", err)
	}
	c.Expect(storetest.Disconnected, storetest.Disconnected)
	if cause := c.Cause().Error(); !strings.Contains(cause, "handshake timed out") {
		t.Errorf("the handshake got %q", cause)
	}
	ensemble.Heal()
}

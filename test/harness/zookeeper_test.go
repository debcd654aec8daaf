package harness_test

import (
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var must = harness.Must

func create(t *testing.T, conn *zk.Conn, paths ...string) {
	t.Helper()
	for _, path := range paths {
		_, err := conn.Create(path, nil, 0, zk.WorldACL(zk.PermAll))
		must(t, err)
	}
}

func TestZnodesAndWatchesAreListedByRoot(t *testing.T) {
	t.Parallel()
	z := harness.SharedZooKeeper(t)
	conn, root := z.Connect(t), harness.UniqueRoot(t)
	create(t, conn, root, root+"/a", root+"/a/b", root+"0")
	for _, path := range []string{root + "/a", root + "0"} {
		_, _, _, err := conn.GetW(path)
		must(t, err)
	}

	if got, want := harness.Znodes(t, conn, root), []string{root + "/a", root + "/a/b"}; !slices.Equal(got, want) {
		t.Errorf("znodes: got %v, want %v", got, want)
	}
	if got, want := z.Watches(t, root), []string{root + "/a"}; !slices.Equal(got, want) {
		t.Errorf("watches: got %v, want %v", got, want)
	}
	if got := z.Metric(t, "zk_watch_count"); got != 2 {
		t.Errorf("zk_watch_count: got %d, want 2", got)
	}
}

func TestEnsembleReplacesAnIsolatedLeaderAndKeepsDataOverARestart(t *testing.T) {
	t.Parallel()
	z := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, PeerProxies: true})
	create(t, z.Connect(t), "/kept")
	old, err := z.Leader()
	must(t, err)

	// Three pairs of voters and two followers, each counted from both of its ends.
	harness.EventuallyEqual(t, "every connection between nodes to pass a proxy", 2*(3+2), func() int {
		count := 0
		for _, n := range z.Nodes {
			for _, p := range z.Links(n) {
				count += p.Connections()
			}
		}
		return count
	})

	z.Isolate(old)
	harness.Eventually(t, "another leader", func() bool {
		leader, err := z.Leader()
		return err == nil && leader != old
	})
	old.Kill()
	z.Heal()
	must(t, old.Restart())
	must(t, z.AwaitServing())
	conn, err := harness.Dial(old.Addr())
	must(t, err)
	defer conn.Close()
	_, _, err = conn.Get("/kept")
	must(t, err)
}

package ensembles

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbroker/lockbroker/test/harness"
)

// Each of these is a row of the table in docs/zookeeper.md.
func TestServers(t *testing.T) {
	slow(t)
	for _, version := range []string{"3.6.4", "3.7.2", "3.8.6", "3.9.6"} {
		t.Run(version, func(t *testing.T) {
			t.Run("chroot", func(t *testing.T) { testChroot(t, version) })
			t.Run("observers", func(t *testing.T) { testObservers(t, version) })
			t.Run("reconfiguration", func(t *testing.T) { testReconfiguration(t, version) })
		})
	}
	t.Run("local sessions", func(t *testing.T) {
		config := []string{"localSessionsEnabled=true", "localSessionsUpgradingEnabled=true"}
		ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, Config: config})
		doctor(t, 0, ensemble.Addr())
		startSite(t, ensemble.Addr()).rideOut(ensemble)
	})
	t.Run("local sessions that cannot upgrade", func(t *testing.T) {
		ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, Config: []string{"localSessionsEnabled=true"}})
		for _, node := range ensemble.Nodes {
			refused(t, "localSessionsUpgradingEnabled=true", node.Addr())
		}
	})
	t.Run("throttling", testThrottling)
	t.Run("request limit", func(t *testing.T) {
		zookeeper := testRequestLimit(t, 128<<10, 5000, 20*time.Second)
		harness.StartServe(t, zookeeper.Addr(), root)
		harness.Eventually(t, "the sweep", func() bool { return zookeeper.Metric(t, "zk_znode_count") < 100 })
	})
}

func testChroot(t *testing.T, version string) {
	ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Version: version, Nodes: 3})
	s := startSite(t, ensemble.Addr()+"/apps/ours")
	doctor(t, 0, ensemble.Addr()+"/apps/ours").says("ZooKeeper "+version+", leader", "ok format 1")
	s.rideOut(ensemble)
	for _, path := range harness.Znodes(t, ensemble.Connect(t), "/") {
		if !strings.HasPrefix(path, "/zookeeper") && !strings.HasPrefix(path, "/apps/ours"+root) && path != "/apps" && path != "/apps/ours" {
			t.Errorf("%s is outside the chroot", path)
		}
	}
}

func testObservers(t *testing.T, version string) {
	ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Version: version, Nodes: 4, Observers: 1})
	observer := ensemble.Nodes[3]
	doctor(t, 0, observer.Addr()).says(version + ", observer")
	s := startSite(t, observer.Addr())
	awaitLog(t, s.brokers[0], `"observers": true`)
	if answer, _ := observer.Ask("mntr"); !strings.Contains(answer, "zk_observer_master_id") {
		t.Fatal("the observer has no master")
	}
	metrics, err := observer.Metrics()
	must(t, err)
	master := ensemble.Nodes[int(metrics["zk_observer_master_id"])-1]
	harness.Equal(t, "the observer's master", master.Mode(), "follower")
	must(t, master.Restart())
	must(t, ensemble.AwaitServing())
	s.rideOut(ensemble)
}

// The leader is taken out of the ensemble, and put back.
func testReconfiguration(t *testing.T, version string) {
	ensemble := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Version: version, Nodes: 3, Config: []string{"reconfigEnabled=true", "skipACL=yes"}})
	s, admin := startSite(t, ensemble.Addr()), ensemble.Connect(t)
	leader, err := ensemble.Leader()
	must(t, err)
	reconfigure := func(joining, leaving []string) {
		harness.Eventually(t, "the reconfiguration", func() bool {
			_, _ = admin.IncrementalReconfig(joining, leaving, -1) // its reply may be lost in the election
			config, _, err := admin.Get("/zookeeper/config")
			return err == nil && strings.Count(string(config), "server.") == 3-len(leaving)
		})
		s.check()
	}
	reconfigure(nil, []string{strconv.Itoa(leader.ID)})
	s.restartBrokers()
	reconfigure([]string{ensemble.ServerLine(leader, leader)}, nil)
	s.outlastPromises()
}

// The server turns away each request that has had to wait for another.
func testThrottling(t *testing.T) {
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{JVMFlags: []string{
		"-Dzookeeper.throttled_op_wait_time=1", "-Dzookeeper.request_throttle_max_requests=1", "-Dzookeeper.request_throttle_stall_time=5",
	}})
	s := startSite(t, zookeeper.Addr())
	harness.Eventually(t, "many throttled requests", func() bool {
		var readers errgroup.Group
		for _, lease := range s.held {
			readers.Go(func() error {
				_, err := s.client.Inspect(t.Context(), lease.Name())
				return err
			})
		}
		must(t, readers.Wait())
		return zookeeper.Metric(t, "zk_throttled_ops") > 200
	})
	s.restartBrokers()
	s.outlastPromises()
	awaitLog(t, s.brokers[0], "throttled_op_wait_time")
}

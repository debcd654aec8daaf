package faults

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	brokerCount = 3
	// A host is a group of clients that share their links to the brokers.
	hostCount = 4
)

// cluster is brokers on one ZooKeeper, with a proxy on every link.
type cluster struct {
	zookeeper *harness.ZooKeeper
	root      string
	brokers   []*harness.Broker
	// uplinks are by broker and ZooKeeper node, hostLinks by host and broker.
	uplinks, hostLinks [][]*harness.Proxy
}

func startCluster(t *testing.T, zookeeper *harness.ZooKeeper, flags ...string) *cluster {
	c := &cluster{zookeeper: zookeeper, root: harness.UniqueRoot(t)}
	var addrs []string
	for range brokerCount {
		links := startProxies(t, zookeeper.Addrs())
		broker := harness.StartServe(t, joinAddrs(links), c.root, flags...)
		c.uplinks, c.brokers, addrs = append(c.uplinks, links), append(c.brokers, broker), append(addrs, broker.Addr())
	}
	for range hostCount {
		c.hostLinks = append(c.hostLinks, startProxies(t, addrs))
	}
	return c
}

func startProxies(t *testing.T, targets []string) (proxies []*harness.Proxy) {
	for _, target := range targets {
		proxies = append(proxies, harness.StartProxy(t, target))
	}
	return proxies
}

func joinAddrs(proxies []*harness.Proxy) string {
	var addrs []string
	for _, p := range proxies {
		addrs = append(addrs, p.Addr())
	}
	return strings.Join(addrs, ",")
}

// aliases is what clients know the brokers by. They are never dialled.
const aliases = "127.0.0.1:1,127.0.0.1:2,127.0.0.1:3"

// optionsFor spreads clients over the hosts. It gives the aliases to the brokers in turn, so that
// a name's contenders prefer different brokers, which is where a lock is hardest to get right.
func (c *cluster) optionsFor(client int) lockbroker.Options {
	dial := func(ctx context.Context, network, alias string) (net.Conn, error) {
		broker := (client + slices.Index(strings.Split(aliases, ","), alias)) % brokerCount
		return new(net.Dialer).DialContext(ctx, network, c.hostLinks[client%hostCount][broker].Addr())
	}
	return lockbroker.Options{Address: aliases, Dialer: dial}
}

func sessionTimeout(timeout time.Duration) string { return "--session-timeout=" + timeout.String() }

// productionEnsemble has the timing of ZooKeeper's sample configuration.
var productionEnsemble = harness.ZooKeeperOptions{Nodes: 3, TickTime: 2 * time.Second, SyncLimit: 5}

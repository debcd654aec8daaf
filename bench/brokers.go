package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/test/harness"
)

func deployBrokers(s *stage, sc *scope, w workload) (*deployment, error) {
	return startBrokers(s, sc, w, "", false)
}

func deployScrapedBrokers(s *stage, sc *scope, w workload) (*deployment, error) {
	return startBrokers(s, sc, w, "", true)
}

// startBrokers puts serve processes, on a root of their own, where a peer's connections would be.
// An empty binary is built from the checkout.
func startBrokers(s *stage, sc *scope, w workload, binary string, scraped bool) (*deployment, error) {
	store, err := reachZooKeeper(s, sc, w)
	if err == nil && binary == "" {
		binary, err = harness.BuildBinary()
	}
	if err != nil {
		return nil, err
	}
	root := "/lb-" + rand.Text()[:7]
	d := &deployment{store: store.processes, scraped: scraped}
	d.awaitSweep = func(spared int) (int, error) { return awaitSweep(store.addrs[0], root, spared) }
	flags := []string{"serve", "--root", root}
	if s.profileDir != "" {
		flags = append(flags, "--pprof")
	}
	if w.tls {
		authority := harness.NewAuthority(outsideTest{scope: sc})
		cert := authority.Issue("broker")
		d.caFile = authority.CertFile
		flags = append(flags, "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile)
	}

	addrs := rankedAddrs(w.lockName(0), cmp.Or(w.brokers, 3))
	var httpAddrs []string
	for i, server := range spread(store.addrs, len(addrs)) {
		args := slices.Concat(flags, []string{"--listen", addrs[i], "--zookeeper", server})
		if w.calls == overHTTP {
			httpAddrs = append(httpAddrs, harness.FreeAddr())
			args = append(args, "--http-listen", httpAddrs[i])
		}
		if scraped || s.profileDir != "" {
			admin := harness.FreeAddr()
			d.adminAddrs, args = append(d.adminAddrs, admin), append(args, "--admin-listen", admin)
		}
		broker, err := startServer(sc, harness.Command{Path: binary, Args: args}, func() error { return health(addrs[i], d.caFile) })
		if err != nil {
			return nil, err
		}
		d.brokers = append(d.brokers, broker)
	}
	d.holderAddr = addrs[0]
	if w.heldElsewhere {
		d.holderAddr = addrs[1]
	}
	if w.calls == overHTTP {
		addrs = httpAddrs
	} else if !w.unrouted {
		addrs = []string{strings.Join(addrs, ",")}
	}
	d.addrs = spread(addrs, w.connectionCount())
	return d, nil
}

// rankedAddrs are free addresses in the order in which a name prefers them. So a lone name's broker
// is on a follower in every run, like a peer's lone client.
func rankedAddrs(name string, count int) []string {
	addrs := make([]string, count)
	for i := range addrs {
		addrs[i] = harness.FreeAddr()
	}
	broker := func(addr string) address.Broker { return address.Address{Network: "tcp", Target: addr}.Broker() }
	slices.SortFunc(addrs, func(a, b string) int { return address.KeyOf(name).Compare(broker(a), broker(b)) })
	return addrs
}

func health(addr, caFile string) error {
	// The SDK would go on trying a broker that has exited.
	if err := listens(addr); err != nil {
		return err
	}
	var sc scope
	defer sc.close()
	client, err := dialLockbroker(&sc, addr, caFile)
	if err != nil {
		return err
	}
	return client.Health(context.Background())
}

// awaitSweep waits until no more than the spared number of names have a directory. It returns how
// many had one at first.
func awaitSweep(server, root string, spared int) (int, error) {
	conn, err := harness.Dial(server)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	// count stops when it has found enough, as its reads are charged to the round.
	count := func(enough int) (found int, err error) {
		for i := 0; i < layout.Buckets && found < enough; i++ {
			_, stat, err := conn.Exists(layout.Layout{Root: root}.Bucket(i))
			if err != nil {
				return 0, err
			}
			found += int(stat.NumChildren)
		}
		return found, nil
	}
	unswept, err := count(math.MaxInt)
	return unswept, errors.Join(err, harness.Poll("the sweep of "+root, func() (bool, error) {
		found, err := count(spared + 1)
		return found <= spared, err
	}))
}

// outsideTest is as much of a test as the harness's certificate authority needs.
type outsideTest struct {
	testing.TB
	scope *scope
}

func (outsideTest) Helper()           {}
func (outsideTest) Fatal(args ...any) { panic(args) }

func (t outsideTest) TempDir() string {
	dir, err := tempDir(t.scope)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func tempDir(sc *scope) (string, error) {
	dir, err := os.MkdirTemp("", "lockbroker-bench-")
	if err == nil {
		sc.onClose(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	goSDK       = "lockbroker"
	withMetrics = "lockbroker-metrics"
	javaSDK     = "lockbroker-java"
	pythonSDK   = "lockbroker-python"
	asyncioSDK  = "lockbroker-asyncio"
	nodeSDK     = "lockbroker-node"
	goZooKeeper = "go-zookeeper"
	curator     = "curator"
	kazoo       = "kazoo"
	etcd        = "etcd"
	redlock     = "redlock"
	oneRedis    = "redis"
	postgres    = "postgres"
	bound       = "bound"
)

var (
	// replicatedPeers promise what lockbroker does. The best of them is the one to beat.
	replicatedPeers = []string{goZooKeeper, curator, etcd}
	offZooKeeper    = []string{etcd, redlock, oneRedis, postgres}
	peers           = slices.Concat([]string{goZooKeeper, curator, kazoo}, offZooKeeper)
)

// contender is a lock under test: servers, and a client library for them.
type contender struct {
	name string
	// standsFor names another contender, whose workloads this one runs.
	standsFor string
	// deploy readies the servers for a workload, until the scope closes.
	deploy func(*stage, *scope, workload) (*deployment, error)
	// connect is nil for a library in another language, which a worker runs.
	connect func(*scope, workload, *deployment) (clientMaker, error)
	// compiles is true if the client has a just-in-time compiler, and so needs warming.
	compiles bool
}

func (c contender) String() string { return c.name }

// go-zookeeper comes before the other languages, so that their warm-up finds ZooKeeper warm.
var contenders = []contender{
	{name: goSDK, deploy: deployBrokers, connect: connectLockbroker},
	{name: goZooKeeper, deploy: deployRecipe(goZooKeeperRoot), connect: connectGoZooKeeper},
	{name: withMetrics, deploy: deployScrapedBrokers, connect: connectLockbroker},
	{name: javaSDK, deploy: deployBrokers, compiles: true},
	{name: pythonSDK, deploy: deployBrokers},
	{name: asyncioSDK, deploy: deployBrokers},
	{name: nodeSDK, deploy: deployBrokers, compiles: true},
	{name: curator, deploy: deployRecipe("/curator"), compiles: true},
	{name: kazoo, deploy: deployRecipe("/kazoo")},
	{name: etcd, deploy: deployEtcd, connect: connectEtcd},
	{name: redlock, deploy: deployRedis(3), connect: connectRedlock},
	{name: oneRedis, deploy: deployRedis(1), connect: connectRedis},
	{name: postgres, deploy: deployPostgres, connect: connectPostgres},
	{name: bound, deploy: deployZooKeeper, connect: connectBound},
}

// otherBuild is the Go SDK on brokers from a file, after which it is named.
func otherBuild(binary string) contender {
	return contender{
		name: goSDK + "@" + filepath.Base(binary), standsFor: goSDK, connect: connectLockbroker,
		deploy: func(s *stage, sc *scope, w workload) (*deployment, error) {
			return startBrokers(s, sc, w, binary, false)
		},
	}
}

func (c contender) role() string { return cmp.Or(c.standsFor, c.name) }

// deployment is the servers of one contender on one workload.
type deployment struct {
	addrs          []string // for each connection; for Redis and Postgres, for each server
	store, brokers []*harness.Process
	// tidy removes what a round has left in the store. It may be nil.
	tidy func() error

	// The rest is only for brokers.
	caFile     string
	holderAddr string   // where to hold the locks that are tried, listed or checked
	adminAddrs []string // one for each broker, if they have admin listeners
	scraped    bool
	awaitSweep func(spared int) (unswept int, err error)
}

// clients runs one round: the arrivals of an open loop, or else cycles for the duration. If it fails,
// the journal has the cycles that are known to be sound.
type clients func(ctx context.Context, duration time.Duration, arrivals []arrival) (journal, error)

// enter readies a contender for a workload, until the scope closes.
func (c contender) enter(ctx context.Context, s *stage, sc *scope, w workload) (*deployment, clients, error) {
	d, err := c.deploy(s, sc, w)
	if err != nil {
		return nil, nil, err
	}
	if c.connect == nil {
		worker, err := s.worker(ctx, c.name)
		if err != nil {
			return nil, nil, err
		}
		run, err := worker.take(ctx, sc, w, d.addrs)
		return d, run, err
	}
	newClient, err := c.connect(sc, w, d)
	if err != nil {
		return nil, nil, err
	}
	run, err := goClients(w, newClient)
	return d, run, err
}

// scope is what must be stopped together.
type scope struct{ cleanups []func() }

func (s *scope) onClose(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) close() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
	s.cleanups = nil
}

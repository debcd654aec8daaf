package main

import (
	"context"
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
	bound       = "bound"
)

var peers = []string{goZooKeeper, curator, kazoo, etcd}

// contender is a lock under test: servers, and a client library for them.
type contender struct {
	name string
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
	{name: goZooKeeper, deploy: deployZooKeeper, connect: connectGoZooKeeper},
	{name: withMetrics, deploy: deployScrapedBrokers, connect: connectLockbroker},
	{name: javaSDK, deploy: deployBrokers, compiles: true},
	{name: pythonSDK, deploy: deployBrokers},
	{name: asyncioSDK, deploy: deployBrokers},
	{name: nodeSDK, deploy: deployBrokers, compiles: true},
	{name: curator, deploy: deployZooKeeper, compiles: true},
	{name: kazoo, deploy: deployZooKeeper},
	{name: etcd, deploy: deployEtcd, connect: connectEtcd},
	{name: bound, deploy: deployZooKeeper, connect: connectBound},
}

// deployment is the servers of one contender on one workload.
type deployment struct {
	addrs          []string // one for each connection
	store, brokers []*harness.Process

	// The rest is only for brokers.
	caFile     string
	holderAddr string   // where to hold the locks that are tried, listed or checked
	adminAddrs []string // one for each broker, if they have admin listeners
	scraped    bool
	awaitSweep func() error
}

// clients runs one round.
type clients func(ctx context.Context, duration time.Duration) (journal, error)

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

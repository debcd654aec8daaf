package main

import (
	"context"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// connections is how many every contender's clients share. Client i uses
// connection i mod connections.
const connections = 4

// lockService is a lock under test, together with its running servers.
type lockService interface {
	// client prepares the i'th client of a workload, before the clock starts.
	client(w workload, i int) (acquireFunc, error)
	// servers are the processes whose CPU time the lock is charged with.
	servers() (store, brokers []*harness.Process)
	// awaitCleanUp waits for work that the lock has put off.
	awaitCleanUp() error
}

// acquireFunc waits for a lock. The token is 0 if the lock has none.
type acquireFunc func(ctx context.Context, name string) (token int64, release func() error, err error)

// contender is a lockService that has been started.
type contender struct {
	name string
	lockService
}

// entrant is a contender that may be chosen.
type entrant struct {
	name  string
	start func(*stage) (lockService, error)
}

func (e entrant) String() string { return e.name }

// subject is the contender that the others are compared with.
const subject = "lockbroker"

var entrants = []entrant{
	{subject, startLockbroker},
	{"go-zookeeper", startGoZooKeeper},
	{"etcd", startEtcd},
}

// stage holds what contenders share, and what must be stopped at the end.
type stage struct {
	zookeeper *ensemble
	cleanups  []func()
}

// ensemble is a store's three servers. Followers come first, so that every
// contender's first connection, and with it the lone client, goes to one.
type ensemble struct {
	addrs     []string
	processes []*harness.Process
}

func (e *ensemble) add(addr string, p *harness.Process, leader bool) {
	e.processes = append(e.processes, p)
	if leader {
		e.addrs = append(e.addrs, addr)
	} else {
		e.addrs = slices.Insert(e.addrs, 0, addr)
	}
}

// addr is the server for the i'th connection.
func (e *ensemble) addr(i int) string { return e.addrs[i%len(e.addrs)] }

// A lock that is only a client library embeds its ensemble for these two
// methods: it has no brokers, and puts nothing off.
func (e *ensemble) servers() (store, brokers []*harness.Process) { return e.processes, nil }
func (*ensemble) awaitCleanUp() error                            { return nil }

// sharedZooKeeper starts the ensemble on first use, with the settings of
// ZooKeeper's sample configuration.
func (s *stage) sharedZooKeeper() (*ensemble, error) {
	if s.zookeeper != nil {
		return s.zookeeper, nil
	}
	z, err := harness.LaunchZooKeeper(harness.ZooKeeperOptions{
		Nodes: 3, TickTime: 2 * time.Second, Fsync: true, FullJIT: true, JVMFlags: []string{"-Xmx1000m"},
	})
	if err != nil {
		return nil, err
	}
	s.onClose(z.Close)
	s.zookeeper = &ensemble{}
	for _, n := range z.Nodes {
		s.zookeeper.add(n.Addr(), n.Process, n.Mode() == "leader")
	}
	return s.zookeeper, nil
}

func (s *stage) onClose(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *stage) close() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
}

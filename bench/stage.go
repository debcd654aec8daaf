package main

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// stage holds what lasts for the whole run. Each part starts on first use.
type stage struct {
	scope
	zookeeper, etcd func() (*ensemble, error)
	workers         map[string]*worker
	// profileDir is where to put the brokers' CPU profiles, if anywhere.
	profileDir string
}

func newStage(profileDir string) *stage {
	s := &stage{workers: map[string]*worker{}, profileDir: profileDir}
	s.zookeeper = sync.OnceValues(func() (*ensemble, error) { return startZooKeeper(&s.scope) })
	s.etcd = sync.OnceValues(func() (*ensemble, error) { return startEtcd(&s.scope) })
	return s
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

// spread takes addresses in turn, until each of count connections has one.
func spread(addrs []string, count int) []string { return slices.Repeat(addrs, count)[:count] }

// startZooKeeper uses the settings of ZooKeeper's sample configuration.
func startZooKeeper(sc *scope) (*ensemble, error) {
	z, err := harness.LaunchZooKeeper(harness.ZooKeeperOptions{
		Nodes: 3, TickTime: 2 * time.Second, Fsync: true, FullJIT: true, JVMFlags: []string{"-Xmx1000m"},
	})
	if err != nil {
		return nil, err
	}
	sc.onClose(z.Close)
	e := &ensemble{}
	for _, n := range z.Nodes {
		e.add(n.Addr(), n.Process, n.Mode() == "leader")
	}
	return e, nil
}

// reachZooKeeper has an address for each server, which leads through the workload's delay.
func reachZooKeeper(s *stage, sc *scope, w workload) (*ensemble, error) {
	store, err := s.zookeeper()
	if err != nil || w.delay == 0 {
		return store, err
	}
	delayed := &ensemble{processes: store.processes}
	for _, addr := range store.addrs {
		proxy, err := harness.LaunchProxy(addr)
		if err != nil {
			return nil, err
		}
		sc.onClose(proxy.Close)
		proxy.SetDelay(w.delay / 2)
		delayed.addrs = append(delayed.addrs, proxy.Addr())
	}
	return delayed, nil
}

// deployZooKeeper leads each connection to a server.
func deployZooKeeper(s *stage, sc *scope, w workload) (*deployment, error) {
	store, err := reachZooKeeper(s, sc, w)
	if err != nil {
		return nil, err
	}
	return &deployment{addrs: spread(store.addrs, w.connectionCount()), store: store.processes}, nil
}

// startServer runs a command until the scope closes, and waits for it to be ready.
func startServer(sc *scope, command harness.Command, ready func() error) (*harness.Process, error) {
	p, err := harness.LaunchProcess(command)
	if err != nil {
		return nil, err
	}
	// A broker that stops in good order leaves no session or directory for later rounds to pay for.
	sc.onClose(func() { _, _ = p.Terminate(); p.Kill() })
	err = harness.Poll(command.Path+" to be ready", func() (bool, error) {
		if !p.Running() {
			return false, errors.New("it exited")
		}
		return ready() == nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, p.Logs())
	}
	return p, nil
}

func listens(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}

package main

import (
	"context"
	"fmt"
	"strings"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/test/harness"
)

func deployEtcd(s *stage, _ *scope, w workload) (*deployment, error) {
	store, err := s.etcd()
	if err != nil {
		return nil, err
	}
	return &deployment{addrs: spread(store.addrs, w.connectionCount()), store: store.processes}, nil
}

// connectEtcd is concurrency.Mutex, or for runCommand etcdctl, or for bare calls the lock service.
func connectEtcd(sc *scope, w workload, d *deployment) (clientMaker, error) {
	if w.operation == runCommand {
		binary, err := harness.GoTool("etcdctl", "go.etcd.io/etcd/etcdctl/v3")
		return command("ETCDCTL_ENDPOINTS="+d.addrs[0], binary, "lock", w.lockName(0), "true"), err
	}
	conns, err := dialAll(d.addrs, func(url string) (*clientv3.Client, error) { return dialEtcd(sc, url) })
	if err != nil {
		return nil, err
	}
	if w.calls != 0 {
		return etcdLockService(sc, w, d, conns), nil
	}
	newSession := etcdSessions(sc)
	mutex := func(session *concurrency.Session, name string) *concurrency.Mutex {
		return concurrency.NewMutex(session, "/locks/"+name)
	}
	if w.operation == failingTry {
		holder, err := newSession(conns[0])
		if err != nil {
			return nil, err
		}
		if err := mutex(holder, w.lockName(0)).TryLock(holder.Ctx()); err != nil {
			return nil, err
		}
	}
	return func(s seat) (acquireFunc, error) {
		// Mutexes on one session do not exclude each other, so each request borrows one that is idle.
		idle := make(chan *concurrency.Session, w.mostInFlight()/w.clients)
		err := inParallel(cap(idle), func(int) error {
			session, err := newSession(conns[s.Connection])
			idle <- session
			return err
		})
		lock := (*concurrency.Mutex).Lock
		if w.operation != lockAndRelease {
			lock = (*concurrency.Mutex).TryLock
		}
		acquire := func(ctx context.Context, names []string) (int64, func() error, error) {
			session := <-idle
			m := mutex(session, names[0])
			if err := lock(m, ctx); err != nil {
				idle <- session
				return 0, nil, asBusy(err, concurrency.ErrLocked)
			}
			return 0, func() error { defer func() { idle <- session }(); return m.Unlock(ctx) }, nil
		}
		if w.operation == failingTry {
			return query(func(ctx context.Context) error {
				_, _, err := acquire(ctx, s.Names)
				return mustBeBusy(err)
			}), err
		}
		return acquire, err
	}, nil
}

// etcdSessions returns what opens a session. The scope revokes them all, so that they do not
// expire during a later round.
func etcdSessions(sc *scope) func(*clientv3.Client) (*concurrency.Session, error) {
	var mu sync.Mutex
	var open []*concurrency.Session
	sc.onClose(func() { _ = inParallel(len(open), func(i int) error { return open[i].Close() }) })
	return func(conn *clientv3.Client) (*concurrency.Session, error) {
		session, err := concurrency.NewSession(conn)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			open = append(open, session)
		}
		return session, err
	}
}

func startEtcd(sc *scope) (*ensemble, error) {
	binary, err := harness.GoTool("etcd", "go.etcd.io/etcd/server/v3")
	if err != nil {
		return nil, err
	}
	dir, err := tempDir(sc)
	if err != nil {
		return nil, err
	}

	var members [3]string
	for i := range members {
		members[i] = fmt.Sprintf("node%d=http://%s", i, harness.FreeAddr())
	}
	servers := map[string]*harness.Process{}
	for _, member := range members {
		name, peerURL, _ := strings.Cut(member, "=")
		url := "http://" + harness.FreeAddr()
		p, err := harness.LaunchProcess(harness.Command{Path: binary, Dir: dir, Args: []string{
			"--name", name, "--log-level", "error", "--initial-cluster", strings.Join(members[:], ","),
			"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL,
			"--listen-client-urls", url, "--advertise-client-urls", url,
		}})
		if err != nil {
			return nil, err
		}
		sc.onClose(p.Kill)
		servers[url] = p
	}

	cluster := &ensemble{}
	for url, p := range servers {
		leader, err := etcdLeads(url)
		if err != nil {
			return nil, fmt.Errorf("%w\n%s", err, p.Logs())
		}
		cluster.add(url, p, leader)
	}
	return cluster, nil
}

// etcdLeads waits for the member at url to serve, which takes an election.
func etcdLeads(url string) (bool, error) {
	var sc scope
	defer sc.close()
	conn, err := dialEtcd(&sc, url)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	status, err := conn.Status(ctx, url)
	if err != nil {
		return false, err
	}
	return status.Leader == status.Header.GetMemberId(), nil
}

func dialEtcd(sc *scope, url string) (*clientv3.Client, error) {
	conn, err := clientv3.New(clientv3.Config{Endpoints: []string{url}, Logger: zap.NewNop()})
	if err == nil {
		sc.onClose(func() { _ = conn.Close() })
	}
	return conn, err
}

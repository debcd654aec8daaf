package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/test/harness"
)

// etcd is concurrency.Mutex on a cluster with default settings.
type etcd struct {
	*ensemble
	conns [connections]*clientv3.Client
	// Mutexes on one session do not exclude each other, so each client has its own.
	sessions map[int]*concurrency.Session
}

func startEtcd(s *stage) (lockService, error) {
	cluster, err := startEtcdCluster(s)
	if err != nil {
		return nil, err
	}
	e := &etcd{ensemble: cluster, sessions: map[int]*concurrency.Session{}}
	for i := range e.conns {
		if e.conns[i], err = dialEtcd(s, cluster.addr(i)); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func startEtcdCluster(s *stage) (*ensemble, error) {
	binary, err := harness.GoTool("etcd", "go.etcd.io/etcd/server/v3")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "lockbroker-etcd-")
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = os.RemoveAll(dir) })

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
		s.onClose(p.Kill)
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
	var s stage
	defer s.close()
	conn, err := dialEtcd(&s, url)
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

func dialEtcd(s *stage, url string) (*clientv3.Client, error) {
	conn, err := clientv3.New(clientv3.Config{Endpoints: []string{url}, Logger: zap.NewNop()})
	if err == nil {
		s.onClose(func() { _ = conn.Close() })
	}
	return conn, err
}

func (e *etcd) client(_ workload, i int) (acquireFunc, error) {
	session := e.sessions[i]
	if session == nil {
		var err error
		if session, err = concurrency.NewSession(e.conns[i%connections]); err != nil {
			return nil, err
		}
		e.sessions[i] = session
	}
	return func(ctx context.Context, name string) (int64, func() error, error) {
		mutex := concurrency.NewMutex(session, "/locks/"+name)
		return 0, func() error { return mutex.Unlock(ctx) }, mutex.Lock(ctx)
	}, nil
}

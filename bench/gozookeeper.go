package main

import (
	"context"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

// goZooKeeper is the lock recipe that comes with the go-zookeeper client.
type goZooKeeper struct {
	*ensemble
	conns [connections]*zk.Conn
}

func startGoZooKeeper(s *stage) (lockService, error) {
	store, err := s.sharedZooKeeper()
	if err != nil {
		return nil, err
	}
	g := &goZooKeeper{ensemble: store}
	for i := range g.conns {
		if g.conns[i], err = harness.Dial(store.addr(i)); err != nil {
			return nil, err
		}
		s.onClose(g.conns[i].Close)
	}
	return g, nil
}

func (g *goZooKeeper) client(_ workload, i int) (acquireFunc, error) {
	conn, acl := g.conns[i%connections], zk.WorldACL(zk.PermAll)
	return func(_ context.Context, name string) (int64, func() error, error) {
		lock := zk.NewLock(conn, "/locks/"+name, acl)
		return 0, lock.Unlock, lock.Lock()
	}, nil
}

package main

import (
	"context"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

const goZooKeeperRoot = "/locks"

// connectGoZooKeeper is the lock recipe that comes with the go-zookeeper client.
func connectGoZooKeeper(sc *scope, _ workload, d *deployment) (clientMaker, error) {
	conns, err := dialAll(d.addrs, func(addr string) (*zk.Conn, error) {
		conn, err := harness.Dial(addr)
		if err == nil {
			sc.onClose(conn.Close)
		}
		return conn, err
	})
	acl := zk.WorldACL(zk.PermAll)
	return func(s seat) (acquireFunc, error) {
		return func(_ context.Context, names []string) (int64, func() error, error) {
			lock := zk.NewLock(conns[s.Connection], goZooKeeperRoot+"/"+names[0], acl)
			return 0, lock.Unlock, lock.Lock()
		}, nil
	}, err
}

package main

import (
	"context"

	"github.com/go-zookeeper/zk"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/test/harness"
)

const brokerRoot = "/lockbroker"

// brokered is the Go SDK in front of serve processes, all with default settings.
type brokered struct {
	stage   *stage
	store   *ensemble
	peek    *zk.Conn
	brokers []*harness.Broker
	conns   map[route]*lockbroker.Client
}

// route is one of the connections, leading to one of the brokers.
type route struct{ connection, broker int }

func startLockbroker(s *stage) (lockService, error) {
	store, err := s.sharedZooKeeper()
	if err != nil {
		return nil, err
	}
	peek, err := harness.Dial(store.addrs...)
	if err != nil {
		return nil, err
	}
	s.onClose(peek.Close)
	b := &brokered{stage: s, store: store, peek: peek, conns: map[route]*lockbroker.Client{}}
	return b, b.startBrokers(1)
}

// startBrokers starts more until there are count of them.
func (b *brokered) startBrokers(count int) error {
	for i := len(b.brokers); i < count; i++ {
		broker, err := harness.LaunchBroker("serve", "--zookeeper", b.store.addr(i), "--root", brokerRoot)
		if err != nil {
			return err
		}
		b.stage.onClose(broker.Kill)
		b.brokers = append(b.brokers, broker)
		if err := broker.AwaitServing(); err != nil {
			return err
		}
	}
	return nil
}

func (b *brokered) connect(r route) (*lockbroker.Client, error) {
	if conn := b.conns[r]; conn != nil {
		return conn, nil
	}
	if err := b.startBrokers(r.broker + 1); err != nil {
		return nil, err
	}
	conn, err := lockbroker.New(lockbroker.Options{Address: b.brokers[r.broker].Addr(), IgnoreEnvironment: true})
	if err != nil {
		return nil, err
	}
	b.stage.onClose(func() { _ = conn.Close() })
	b.conns[r] = conn
	return conn, nil
}

func (b *brokered) client(w workload, i int) (acquireFunc, error) {
	connection := i % connections
	conn, err := b.connect(route{connection, connection % w.brokers})
	if err != nil {
		return nil, err
	}
	var options []lockbroker.Option
	if w.unfair {
		options = append(options, lockbroker.Unfair())
	}
	return func(ctx context.Context, name string) (int64, func() error, error) {
		lease, err := conn.Acquire(ctx, name, options...)
		if err != nil {
			return 0, nil, err
		}
		return lease.Token(), lease.Release, nil
	}, nil
}

func (b *brokered) servers() (store, brokers []*harness.Process) {
	for _, broker := range b.brokers {
		brokers = append(brokers, broker.Process)
	}
	return b.store.processes, brokers
}

// awaitCleanUp waits until the directories of all names have been swept.
func (b *brokered) awaitCleanUp() error {
	for i := range layout.Buckets {
		bucket := layout.Layout{Root: brokerRoot}.Bucket(i)
		err := harness.Poll("the sweep of "+bucket, func() (bool, error) {
			_, stat, err := b.peek.Exists(bucket)
			return err == nil && stat.NumChildren == 0, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

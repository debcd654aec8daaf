package main

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

// stragglerWait ends a batch that some clients have left, as at the end of a round.
const stragglerWait = 20 * time.Millisecond

// connectBound is no lock. It is the least that a lock with a sequential znode per hold can ask of
// ZooKeeper: one create with no data and one delete, each in a Multi that all clients share.
func connectBound(sc *scope, w workload, d *deployment) (clientMaker, error) {
	conn, err := harness.Dial(d.addrs[0])
	if err != nil {
		return nil, err
	}
	sc.onClose(conn.Close)
	life, end := context.WithCancel(context.Background())
	sc.onClose(end)
	writes := make(chan batchedWrite, w.clients)
	go commitInBatches(life, conn, writes)

	root, acl := "/bound-"+rand.Text()[:4], zk.WorldACL(zk.PermAll)
	_, err = conn.Create(root, nil, 0, acl)
	return func(s seat) (acquireFunc, error) {
		dir, err := conn.Create(root+"/"+s.Names[0], nil, 0, acl)
		answers := make(chan zk.MultiResponse, 1)
		write := func(op any) zk.MultiResponse {
			writes <- batchedWrite{op, answers}
			return <-answers
		}
		return func(context.Context, []string) (int64, func() error, error) {
			made := write(&zk.CreateRequest{Path: dir + "/", Acl: acl, Flags: zk.FlagEphemeralSequential})
			return 0, func() error { return write(&zk.DeleteRequest{Path: made.String, Version: -1}).Error }, made.Error
		}, err
	}, err
}

type batchedWrite struct {
	op     any
	answer chan<- zk.MultiResponse
}

// commitInBatches sends a Multi whenever it has as many writes as the channel can hold.
func commitInBatches(life context.Context, conn *zk.Conn, writes <-chan batchedWrite) {
	for life.Err() == nil {
		var batch []batchedWrite
		var ops []any
		for timeUp := time.After(stragglerWait); timeUp != nil && len(batch) < cap(writes); {
			select {
			case w := <-writes:
				batch, ops = append(batch, w), append(ops, w.op)
			case <-timeUp:
				timeUp = nil
			}
		}
		if len(batch) == 0 {
			continue
		}
		responses, err := conn.Multi(ops...)
		for i, w := range batch {
			if err != nil {
				w.answer <- zk.MultiResponse{Error: err}
			} else {
				w.answer <- responses[i]
			}
		}
	}
}

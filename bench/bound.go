package main

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	// stragglerWait ends a batch that some clients have left, as at the end of a round.
	stragglerWait = 20 * time.Millisecond
	// mostPerMulti keeps a Multi well under ZooKeeper's limit of 1 MB.
	mostPerMulti = 2000
)

// connectBound is no lock. It is the least that a lock with a sequential znode per hold can ask of
// ZooKeeper: one create with no data and one delete, each in a Multi that all clients share. An
// arrival's name has no directory, so it creates and deletes one as well.
func connectBound(sc *scope, w workload, d *deployment) (clientMaker, error) {
	conn, err := harness.Dial(d.addrs[0])
	if err != nil {
		return nil, err
	}
	sc.onClose(conn.Close)
	writes, least := make(chan batchedWrite, mostPerMulti), w.clients
	if w.openLoop() {
		least = 1
	}
	life, end := context.WithCancel(context.Background())
	sc.onClose(end)
	go commitInBatches(life, conn, writes, least)
	// write returns the response to the last operation.
	write := func(ops ...any) zk.MultiResponse {
		answer := make(chan zk.MultiResponse, 1)
		select {
		case writes <- batchedWrite{ops, answer}:
		case <-life.Done():
		}
		select {
		case response := <-answer:
			return response
		case <-life.Done():
			return zk.MultiResponse{Error: life.Err()}
		}
	}

	root, acl := "/bound-"+rand.Text()[:4], zk.WorldACL(zk.PermAll)
	join := func(dir string) any {
		return &zk.CreateRequest{Path: dir + "/", Acl: acl, Flags: zk.FlagEphemeralSequential}
	}
	remove := func(path string) any { return &zk.DeleteRequest{Path: path, Version: -1} }
	_, err = conn.Create(root, nil, 0, acl)
	return func(s seat) (acquireFunc, error) {
		if w.openLoop() {
			return func(context.Context, []string) (int64, func() error, error) {
				dir := root + "/" + strconv.FormatInt(freshNames.Add(1), 10)
				made := write(&zk.CreateRequest{Path: dir, Acl: acl}, join(dir))
				return 0, func() error { return write(remove(made.String), remove(dir)).Error }, made.Error
			}, nil
		}
		dir, err := conn.Create(root+"/"+s.Names[0], nil, 0, acl)
		return func(context.Context, []string) (int64, func() error, error) {
			made := write(join(dir))
			return 0, func() error { return write(remove(made.String)).Error }, made.Error
		}, err
	}, err
}

type batchedWrite struct {
	ops    []any
	answer chan<- zk.MultiResponse
}

// commitInBatches sends all the writes that are waiting in one Multi, as soon as it has the least number.
func commitInBatches(life context.Context, conn *zk.Conn, writes <-chan batchedWrite, least int) {
	for life.Err() == nil {
		var batch []batchedWrite
		var ops []any
		for timeUp := time.After(stragglerWait); timeUp != nil && len(ops) < mostPerMulti && (len(batch) < least || len(writes) > 0); {
			select {
			case w := <-writes:
				batch, ops = append(batch, w), append(ops, w.ops...)
			case <-timeUp:
				timeUp = nil
			}
		}
		if len(batch) == 0 {
			continue
		}
		responses, err := conn.Multi(ops...)
		for _, w := range batch {
			if err != nil {
				w.answer <- zk.MultiResponse{Error: err}
				continue
			}
			w.answer <- responses[len(w.ops)-1]
			responses = responses[len(w.ops):]
		}
	}
}

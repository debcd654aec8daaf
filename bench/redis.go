package main

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"

	"github.com/lockbroker/lockbroker/test/harness"
)

// pollDelay is how long a client waits before it asks again for a lock that is taken. redsync's
// own 50–250 ms would put every contended request over the limit.
func pollDelay(int) time.Duration { return time.Millisecond + rand.N(9*time.Millisecond) }

// deployRedis starts servers that know nothing of each other.
func deployRedis(count int) func(*stage, *scope, workload) (*deployment, error) {
	return func(_ *stage, sc *scope, _ workload) (*deployment, error) {
		binary, err := harness.Prepare("scripts/need.sh", "redis-server")
		if err != nil {
			return nil, err
		}
		d := &deployment{}
		for range count {
			dir, err := tempDir(sc)
			if err != nil {
				return nil, err
			}
			addr := harness.FreeAddr()
			host, port, _ := net.SplitHostPort(addr)
			p, err := startServer(sc, harness.Command{Path: binary, Dir: dir, Args: []string{"--bind", host, "--port", port}}, func() error { return listens(addr) })
			if err != nil {
				return nil, err
			}
			d.addrs, d.store = append(d.addrs, addr), append(d.store, p)
		}
		return d, nil
	}
}

// dialRedis gives each of the workload's connections a go-redis client, which is a pool.
func dialRedis(sc *scope, w workload, addr string) []*redis.Client {
	pools := make([]*redis.Client, w.connectionCount())
	for i := range pools {
		pools[i] = redis.NewClient(&redis.Options{Addr: addr})
		sc.onClose(func() { _ = pools[i].Close() })
	}
	return pools
}

// connectRedlock is redsync, which holds a lock while most servers have its key.
func connectRedlock(sc *scope, w workload, d *deployment) (clientMaker, error) {
	pools := make([][]redsyncredis.Pool, w.connectionCount())
	for _, addr := range d.addrs {
		for i, client := range dialRedis(sc, w, addr) {
			pools[i] = append(pools[i], goredis.NewPool(client))
		}
	}
	options := []redsync.Option{redsync.WithTries(math.MaxInt), redsync.WithRetryDelayFunc(pollDelay)}
	return func(s seat) (acquireFunc, error) {
		locks := redsync.New(pools[s.Connection]...)
		return func(ctx context.Context, names []string) (int64, func() error, error) {
			m := locks.NewMutex(names[0], options...)
			return 0, func() error { return mustHaveHeld(m.UnlockContext(ctx)) }, m.LockContext(ctx)
		}, nil
	}, nil
}

var deleteIfMine = redis.NewScript(`return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("DEL", KEYS[1]) or 0`)

// connectRedis is SET NX and a script, written out to spare one server redsync's goroutines and timers.
func connectRedis(sc *scope, w workload, d *deployment) (clientMaker, error) {
	const expiry = 8 * time.Second // redsync's
	pools := dialRedis(sc, w, d.addrs[0])
	return func(s seat) (acquireFunc, error) {
		pool := pools[s.Connection]
		return func(ctx context.Context, names []string) (int64, func() error, error) {
			mine := strconv.FormatUint(rand.Uint64(), 36)
			for {
				if taken, err := pool.SetNX(ctx, names[0], mine, expiry).Result(); taken || err != nil {
					return 0, func() error { return mustHaveHeld(deleteIfMine.Run(ctx, pool, names, mine).Bool()) }, err
				}
				time.Sleep(pollDelay(0))
			}
		}, nil
	}, nil
}

// mustHaveHeld judges the outcome of a release that says whether there was anything to release.
func mustHaveHeld(held bool, err error) error {
	if err == nil && !held {
		return errors.New("the lock was gone before its release")
	}
	return err
}

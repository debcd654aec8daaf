package main

import (
	"context"
	"fmt"
	"hash/fnv"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockbroker/lockbroker/test/harness"
)

// postgresConnections is as many as the pools can share of the 100 that a server allows. Every
// holder and waiter takes one.
const postgresConnections = 96

func deployPostgres(_ *stage, sc *scope, _ workload) (*deployment, error) {
	initdb, err := harness.Prepare("scripts/need.sh", "initdb")
	if err != nil {
		return nil, err
	}
	if initdb, err = filepath.EvalSymlinks(initdb); err != nil {
		return nil, err
	}
	dir, err := tempDir(sc)
	if err != nil {
		return nil, err
	}
	// Postgres refuses to run as root.
	var asUser []string
	if os.Geteuid() == 0 {
		const nobody = 65534
		asUser = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=keep"}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	create := slices.Concat(asUser, []string{initdb, "--pgdata", dir, "--username", "bench", "--auth", "trust", "--no-locale", "--no-sync"})
	if _, err := harness.Prepare(create[0], create[1:]...); err != nil {
		return nil, err
	}

	addr := harness.FreeAddr()
	host, port, _ := net.SplitHostPort(addr)
	url := "postgres://bench@" + addr + "/postgres?sslmode=disable"
	serve := slices.Concat(asUser, []string{filepath.Join(filepath.Dir(initdb), "postgres"), "-D", dir, "-k", dir, "-h", host, "-p", port})
	p, err := startServer(sc, harness.Command{Path: serve[0], Args: serve[1:], Dir: dir}, func() error {
		conn, err := pgx.Connect(context.Background(), url)
		if err != nil {
			return err
		}
		return conn.Close(context.Background())
	})
	if err != nil {
		return nil, err
	}
	// SIGTERM would wait for clients, and SIGKILL would leave shared memory behind.
	sc.onClose(func() { p.Signal(syscall.SIGQUIT); _, _ = p.Wait() })
	return &deployment{addrs: []string{url}, store: []*harness.Process{p}}, nil
}

// connectPostgres is a session's advisory lock on a hash of the name, with prepared statements.
func connectPostgres(sc *scope, w workload, d *deployment) (clientMaker, error) {
	size := min(w.mostInFlight(), postgresConnections) / w.connectionCount()
	pools, err := dialAll(spread(d.addrs, w.connectionCount()), func(url string) (*pgxpool.Pool, error) {
		pool, err := pgxpool.New(context.Background(), fmt.Sprintf("%s&pool_min_conns=%d&pool_max_conns=%[2]d", url, size))
		if err == nil {
			sc.onClose(pool.Close)
		}
		return pool, err
	})
	return func(s seat) (acquireFunc, error) {
		return func(ctx context.Context, names []string) (int64, func() error, error) {
			hash := fnv.New64a()
			hash.Write([]byte(names[0]))
			key := int64(hash.Sum64())
			conn, err := pools[s.Connection].Acquire(ctx)
			if err != nil {
				return 0, nil, err
			}
			if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1)", key); err != nil {
				conn.Release()
				return 0, nil, err
			}
			return 0, func() error {
				defer conn.Release()
				var held bool
				err := conn.QueryRow(ctx, "SELECT pg_advisory_unlock($1)", key).Scan(&held)
				return mustHaveHeld(held, err)
			}, nil
		}, nil
	}, err
}

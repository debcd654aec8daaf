package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func dialLockbroker(sc *scope, addr, caFile string) (*lockbroker.Client, error) {
	conn, err := lockbroker.New(lockbroker.Options{Address: addr, CAFile: caFile, IgnoreEnvironment: true})
	if err == nil {
		sc.onClose(func() { _ = conn.Close() })
	}
	return conn, err
}

// connectLockbroker is the Go SDK, unless the workload is for the stub, HTTP or the command line.
func connectLockbroker(sc *scope, w workload, d *deployment) (clientMaker, error) {
	if w.bare {
		return connectBare(sc, d)
	}
	if w.calls != 0 {
		return connectLeaseCalls(sc, w, d)
	}
	if w.operation == runCommand {
		binary, err := harness.BuildBinary()
		return command("LOCKBROKER_ADDR="+d.addrs[0], binary, "run", w.lockName(0), "--", "true"), err
	}
	conns, err := dialAll(d.addrs, func(addr string) (*lockbroker.Client, error) { return dialLockbroker(sc, addr, d.caFile) })
	if err != nil {
		return nil, err
	}
	if w.takesLocks() {
		return func(s seat) (acquireFunc, error) { return lockbrokerLock(conns[s.Connection], w, s), nil }, nil
	}
	held, err := holdLocks(sc, w, d)
	if err != nil {
		return nil, err
	}
	return func(s seat) (acquireFunc, error) {
		return query(func(ctx context.Context) error { return askAbout(ctx, conns[s.Connection], w.operation, held) }), nil
	}, nil
}

func lockbrokerLock(conn *lockbroker.Client, w workload, s seat) acquireFunc {
	var options []lockbroker.Option
	if w.unfair {
		options = append(options, lockbroker.Unfair())
	}
	if w.operation == tryAndRelease {
		options = append(options, lockbroker.WithWait(0))
	}
	if s.Shared {
		options = append(options, lockbroker.Shared())
	}
	if w.permits > 0 {
		options = append(options, lockbroker.WithPermits(uint32(w.permits)))
	}
	return func(ctx context.Context, names []string) (_ int64, _ func() error, err error) {
		var lease *lockbroker.Lease
		if len(names) > 1 {
			lease, err = conn.AcquireAll(ctx, names, options...)
		} else {
			lease, err = conn.Acquire(ctx, names[0], options...)
		}
		if err != nil {
			return 0, nil, asBusy(err, lockbroker.ErrBusy)
		}
		return lease.Token(), lease.Release, nil
	}
}

// holdLocks takes the locks that the workload asks about, until the scope closes.
func holdLocks(sc *scope, w workload, d *deployment) ([]*lockbroker.Lease, error) {
	holder, err := dialLockbroker(sc, d.holderAddr, d.caFile)
	if err != nil {
		return nil, err
	}
	held := make([]*lockbroker.Lease, 1)
	if w.operation == listHeld {
		held = make([]*lockbroker.Lease, listedCount)
	}
	sc.onClose(func() {
		_ = inParallel(len(held), func(i int) error {
			if held[i] == nil {
				return nil
			}
			return held[i].Release()
		})
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	sc.onClose(func() {
		held = slices.DeleteFunc(held, func(l *lockbroker.Lease) bool { return l == nil })
		_ = inParallel(len(held), func(i int) error { return held[i].Release() })
	})
	return held, inParallel(len(held), func(i int) (err error) {
		held[i], err = holder.Acquire(ctx, w.lockName(i))
		return err
	})
}

// askAbout tries, checks or lists locks that are held, and fails on a wrong answer.
func askAbout(ctx context.Context, conn *lockbroker.Client, op operation, held []*lockbroker.Lease) error {
	switch op {
	case failingTry:
		_, err := conn.TryAcquire(ctx, held[0].Name())
		return mustBeBusy(asBusy(err, lockbroker.ErrBusy))
	case checkToken:
		valid, err := conn.Check(ctx, held[0].Name(), held[0].Token())
		if err == nil && !valid {
			return errors.New("the holder's token was said to be stale")
		}
		return err
	default:
		listed := 0
		for _, err := range conn.List(ctx, "") {
			if err != nil {
				return err
			}
			listed++
		}
		if listed != len(held) {
			return fmt.Errorf("%d locks were listed, and %d are held", listed, len(held))
		}
		return nil
	}
}

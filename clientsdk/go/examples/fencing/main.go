// Fencing shows a database refusing the late write of a worker that has lost its lock.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	_ "modernc.org/sqlite"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

const account, lock = "savings", "accounts/savings"

func main() {
	if err := run(context.Background(), lockbroker.Options{}, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, options lockbroker.Options, out io.Writer) error {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return err
	}
	client, err := lockbroker.New(options)
	if err != nil {
		return err
	}
	defer client.Close()

	slow, err := client.Acquire(ctx, lock, lockbroker.WithTTL(2*time.Second))
	if err != nil {
		return err
	}
	stale, err := readBalance(ctx, db, account, slow.Token())
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "A reads", stale, "and stalls")

	// Revoking stands in for a long pause. A does not look at its lease, which runs out.
	if _, err := client.Revoke(ctx, lock, slow.Token()); err != nil {
		return err
	}
	return client.Do(ctx, lock, func(ctx context.Context, lease *lockbroker.Lease) error {
		balance, err := readBalance(ctx, db, account, lease.Token())
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "B gets the lock and reads", balance)

		if _, err = writeBalance(ctx, db, account, slow.Token(), stale+1); !errors.Is(err, errFenced) {
			return errors.Join(errors.New("the stale write was not refused"), err)
		}
		fmt.Fprintln(out, "A wakes and writes, and is refused:", err)

		if balance, err = writeBalance(ctx, db, account, lease.Token(), balance+50); err != nil {
			return err
		}
		fmt.Fprintln(out, "B writes", balance)
		return nil
	})
}

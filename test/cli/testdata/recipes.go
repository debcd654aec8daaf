// This program tries the Go functions of docs/recipes.md, which its test appends to it.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	_ "modernc.org/sqlite"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

func main() {
	ctx := context.Background()
	locks := check(lockbroker.New(lockbroker.Options{}))
	defer locks.Close()
	tryRedis(ctx, locks)
	tryPostgres(ctx, locks)
	tryKubernetes(ctx, locks)
}

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func tryRedis(ctx context.Context, locks *lockbroker.Client) {
	err := charge(ctx, locks, "42", func(held context.Context) error {
		_, err := locks.TryAcquire(ctx, "orders/42")
		fmt.Println("a rival is", lockbroker.KindOf(err))
		check(locks.Revoke(ctx, "orders/42", 0))
		<-held.Done()
		return nil
	})
	fmt.Println("a revoked charge is", lockbroker.KindOf(err))
}

func tryPostgres(ctx context.Context, locks *lockbroker.Client) {
	db := check(sql.Open("sqlite", "accounts.db"))
	check(db.Exec("CREATE TABLE accounts (name text, balance int, token bigint NOT NULL DEFAULT 0)"))
	check(db.Exec("INSERT INTO accounts (name, balance) VALUES ('a', 0)"))
	for _, next := range []string{"token", "token", "1 << 62"} {
		check(db.Exec("UPDATE accounts SET token = " + next))
		err := settle(ctx, locks, db, "a", func(tx *sql.Tx) error {
			_, err := tx.Exec("UPDATE accounts SET balance = balance + 1")
			return err
		})
		var balance int
		check(0, db.QueryRow("SELECT balance FROM accounts").Scan(&balance))
		fmt.Println("balance", balance, "fenced off:", errors.Is(err, sql.ErrNoRows))
	}
}

func tryKubernetes(ctx context.Context, locks *lockbroker.Client) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	terms := 0
	err := lead(ctx, locks, "pod-1", func(term context.Context) error {
		fmt.Println(check(locks.Inspect(ctx, "controllers/billing")).GetHolders()[0].GetValue(), "leads")
		if terms++; terms == 1 {
			check(locks.Revoke(ctx, "controllers/billing", 0))
		} else {
			stop()
		}
		<-term.Done()
		return nil
	})
	fmt.Println(err)
}

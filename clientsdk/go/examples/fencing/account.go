package main

import (
	"context"
	"database/sql"
	"errors"
)

const schema = `
	CREATE TABLE accounts (name TEXT PRIMARY KEY, balance INTEGER NOT NULL, token INTEGER NOT NULL);
	INSERT INTO accounts VALUES ('savings', 100, 0)`

var errFenced = errors.New("a later holder has used this account")

// readBalance also stores the token. Otherwise an earlier holder could still write between this
// holder's read and its write, and that update would be lost.
func readBalance(ctx context.Context, db *sql.DB, name string, token int64) (int, error) {
	return balanceOf(db.QueryRowContext(ctx,
		`UPDATE accounts SET token = ?2 WHERE name = ?1 AND token <= ?2 RETURNING balance`, name, token))
}

func writeBalance(ctx context.Context, db *sql.DB, name string, token int64, balance int) (int, error) {
	return balanceOf(db.QueryRowContext(ctx,
		`UPDATE accounts SET token = ?2, balance = ?3 WHERE name = ?1 AND token <= ?2 RETURNING balance`, name, token, balance))
}

func balanceOf(row *sql.Row) (balance int, err error) {
	if err = row.Scan(&balance); errors.Is(err, sql.ErrNoRows) {
		err = errFenced
	}
	return balance, err
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
)

// connectionFlags say how every client command reaches a broker.
type connectionFlags struct {
	Addr      string `help:"Brokers, as host:port or unix:///path, with commas between (default 127.0.0.1:5625)." placeholder:"ADDR"`
	TLS       bool   `help:"Use TLS. Each of the next three flags implies it."`
	CAFile    string `help:"Authorities to trust in place of the system's." placeholder:"FILE"`
	CertFile  string `help:"This client's certificate." placeholder:"FILE"`
	KeyFile   string `help:"The certificate's private key." placeholder:"FILE"`
	TokenFile string `help:"File that holds a bearer token." placeholder:"FILE"`
}

func (f *connectionFlags) options() lockbroker.Options {
	return lockbroker.Options{
		Address:   f.Addr,
		TLS:       f.TLS,
		CAFile:    f.CAFile,
		CertFile:  f.CertFile,
		KeyFile:   f.KeyFile,
		TokenFile: f.TokenFile,
		// The flags have read it already, and --tls=false must win over it.
		IgnoreEnvironment: true,
		// Standard error is the command's, and a failure is reported once, at the end.
		Logger: slog.New(slog.DiscardHandler),
	}
}

// with gives a command a client, and its failure an exit code.
func (f *connectionFlags) with(use func(*lockbroker.Client) error) error {
	client, err := lockbroker.New(f.options())
	if err != nil {
		return clientError(err)
	}
	defer client.Close()
	return clientError(use(client))
}

// queryFlags are common to the commands that ask a broker something.
type queryFlags struct {
	JSON       bool            `help:"Print JSON."`
	Timeout    duration        `default:"30s" help:"How long to wait for an answer. 0 is no limit."`
	Connection connectionFlags `embed:"" group:"Connection:"`
}

// query is one command's talk with a broker.
type query struct {
	client *lockbroker.Client
	out    *display.Printer
	// timeout ends the query's context. A command that gets several answers resets or stops it.
	timeout *time.Timer
}

func (f *queryFlags) patience() time.Duration {
	const forever = 1<<63 - 1
	return cmp.Or(time.Duration(f.Timeout), forever)
}

func (f *queryFlags) ask(question func(context.Context, query) error) error {
	return f.Connection.with(func(client *lockbroker.Client) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		timeout := time.AfterFunc(f.patience(), cancel)
		defer timeout.Stop()

		out := display.NewPrinter(os.Stdout, f.JSON)
		err := question(ctx, query{client, out, timeout})
		if errors.Is(err, context.Canceled) {
			addr := cmp.Or(f.Connection.Addr, address.Default)
			return exitError{exitUnavailable, fmt.Errorf("no answer from %s within %v", addr, f.patience())}
		}
		return cmp.Or(out.Err(), err)
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/supervise"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

const (
	tokenVariable  = "LOCKBROKER_FENCING_TOKEN"
	tokensVariable = "LOCKBROKER_FENCING_TOKENS"
)

func (c *runCmd) Run() error {
	path, err := exec.LookPath(c.command[0])
	// A shell honours "." in PATH.
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return startError(c.command[0], err)
	}
	interrupted, err := c.runUnderLock(path)
	if interrupted {
		supervise.InterruptJob()
	}
	return clientError(err)
}

func (c *runCmd) runUnderLock(path string) (interrupted bool, err error) {
	signals := make(chan os.Signal, 16)
	supervise.Catch(signals, supervise.EndingSignals()...)

	supervisor, err := supervise.Start()
	if err != nil {
		return false, fmt.Errorf("start the watchdog: %w", err)
	}
	defer supervisor.Close()
	options := c.Connection.options()
	options.Dialer = dialerFor(supervisor)
	client, err := lockbroker.New(options)
	if err != nil {
		return false, err
	}
	defer client.Close()

	lease, err := c.await(client, signals)
	if err != nil {
		return false, err
	}
	granted := time.Now()
	result, err := supervisor.Run(supervise.Command{
		Path:     path,
		Args:     c.command,
		Env:      c.environment(lease.Tokens()),
		NotifyFD: c.DowngradeFD,
		Notified: func() { downgrade(lease) },
		Signals:  signals,
	}, lease)
	held, releaseErr := time.Since(granted), lease.Release()
	if len(result.Ended) > 0 {
		fmt.Fprintln(os.Stderr, "lockbroker:", describeEnded(result.Ended))
	}

	_, notStarted := errors.AsType[*fs.PathError](err)
	switch {
	case notStarted:
		return false, startError(c.command[0], err)
	case err != nil:
		return false, err
	case result.CutShort && errors.Is(releaseErr, lockbroker.ErrLost), promiseWasBroken(releaseErr):
		return false, releaseErr
	case result.CutShort:
		return false, exitError{exitLost, fmt.Errorf("lock was lost: %q: %s", lease.Name(), c.whyCutShort(held))}
	case releaseErr != nil:
		// The command ended by itself within its lease, so its exit code stands.
		releaseErr = fmt.Errorf("after the command ended: %w", releaseErr)
	}
	return result.Interrupted, exitError{result.Code, releaseErr}
}

func describeEnded(ended []string) string {
	const most = 10
	names := display.Escape(strings.Join(ended[:min(len(ended), most)], ", "))
	if more := len(ended) - most; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return "ended what the command left running: " + names +
		". To start a daemon, use setsid(1): it is spared if the command exits by itself, with the lock still held."
}

// promiseWasBroken recognises the one loss that may have let another holder in before the deadline.
func promiseWasBroken(err error) bool {
	loss, ok := errors.AsType[*lockbroker.Error](err)
	return ok && loss.Reason == pb.Reason_REASON_ZNODE_DELETED
}

// dialerFor shares each Unix socket with the watchdog, since the broker frees the lock when it closes.
func dialerFor(supervisor *supervise.Supervisor) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, target string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, target)
		if socket, ok := conn.(*net.UnixConn); ok {
			if err := supervisor.KeepOpen(socket); err != nil {
				return nil, errors.Join(err, conn.Close())
			}
		}
		return conn, err
	}
}

func (c *runCmd) await(client *lockbroker.Client, signals <-chan os.Signal) (lease *lockbroker.Lease, err error) {
	progress := display.NewProgress(os.Stderr)
	var options []lockbroker.Option
	if !c.Quiet {
		options = append(options, lockbroker.OnPosition(progress.Waiting))
	}
	err = wait{&c.lockFlags, client, c.Names, signals, !progress.Visible()}.await(func(ctx context.Context) (err error) {
		defer progress.Clear()
		lease, err = c.acquire(ctx, client, options...)
		return err
	}, func() { _ = lease.Release() })
	return lease, err
}

// whyCutShort explains a lease that came near its deadline.
func (c *runCmd) whyCutShort(held time.Duration) string {
	// TERM comes a quarter of a promise before the deadline, which is a little before the maximum.
	if c.AtMost != nil && duration(held)+min(c.TTL, *c.AtMost)/3 >= *c.AtMost {
		return fmt.Sprintf("it was about to reach its maximum hold of %v", time.Duration(*c.AtMost))
	}
	return "its lease was not renewed in time"
}

func downgrade(lease *lockbroker.Lease) {
	// Any other failure is the end of the lease, which is reported anyway.
	if err := lease.Downgrade(context.Background()); errors.Is(err, lockbroker.ErrInvalid) {
		fmt.Fprintln(os.Stderr, "lockbroker: the lock stays exclusive:", err)
	}
}

func (c *runCmd) environment(tokens []int64) []string {
	withheld := []string{tokenVariable, tokensVariable, scopeVariable}
	for _, flag := range perLockFlags {
		withheld = append(withheld, flagVariable(flag))
	}
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		variable, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, variable)
	})
	scope := inheritedScope().with(c.Connection, c.Names, tokens, c.AtMost == nil && c.DowngradeFD == 0)
	return append(environment,
		scopeVariable+"="+scope.String(),
		tokenVariable+"="+strconv.FormatInt(tokens[0], 10),
		tokensVariable+"="+strings.Join(display.Tokens(tokens), " "))
}

func startError(command string, err error) error {
	code := exitNotExecutable
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		code = exitNotFound
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return exitError{code, fmt.Errorf("%s: %w", command, err)}
}

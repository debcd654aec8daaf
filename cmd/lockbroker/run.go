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

	lease, err := c.acquireUnlessSignalled(client, signals)
	if err != nil {
		return false, err
	}
	result, err := supervisor.Run(supervise.Command{
		Path:     path,
		Args:     c.command,
		Env:      commandEnvironment(lease.Tokens()),
		NotifyFD: c.DowngradeFD,
		Notified: func() { downgrade(lease) },
		Signals:  signals,
	}, lease)
	releaseErr := lease.Release()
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
		return false, exitError{exitLost, fmt.Errorf("lock was lost: %q: its lease was not renewed in time", lease.Name())}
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

func (c *runCmd) acquireUnlessSignalled(client *lockbroker.Client, signals <-chan os.Signal) (*lockbroker.Lease, error) {
	ctx, cancel := context.WithCancel(context.Background())
	caught := make(chan os.Signal)
	go func() {
		defer close(caught)
		select {
		case signal := <-signals:
			cancel()
			caught <- signal
		case <-ctx.Done():
		}
	}()

	progress := display.NewProgress(os.Stderr)
	lease, err := c.acquire(ctx, client, lockbroker.OnPosition(progress.Waiting))
	progress.Clear()
	cancel()
	if signal := <-caught; signal != nil {
		if err == nil { // It was granted just as the signal came.
			_ = lease.Release()
		}
		return nil, exitError{code: supervise.SignalCode(signal)}
	}
	if busy, ok := errors.AsType[*lockbroker.Error](err); ok && errors.Is(err, lockbroker.ErrBusy) {
		return nil, exitError{c.ConflictExitCode, errors.New(display.Busy(c.Names, busy.Holders))}
	}
	return lease, err
}

func downgrade(lease *lockbroker.Lease) {
	// Any other failure is the end of the lease, which is reported anyway.
	if err := lease.Downgrade(context.Background()); errors.Is(err, lockbroker.ErrInvalid) {
		fmt.Fprintln(os.Stderr, "lockbroker: the lock stays exclusive:", err)
	}
}

func commandEnvironment(tokens []int64) []string {
	withheld := []string{tokenVariable, tokensVariable}
	for _, flag := range perLockFlags {
		withheld = append(withheld, flagVariable(flag))
	}
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		variable, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, variable)
	})
	return append(environment,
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

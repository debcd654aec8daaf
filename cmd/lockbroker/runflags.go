package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

type runCmd struct {
	Nonblock         bool      `help:"Fail at once if the lock is busy." short:"n"`
	Wait             *duration `help:"Fail if the lock is still busy after this long. A bare number is seconds." placeholder:"DURATION" short:"w"`
	ConflictExitCode int       `default:"75" help:"Exit code for a busy lock." short:"E"`
	Shared           bool      `help:"Hold the lock together with other shared holders." short:"s"`
	Unfair           bool      `help:"Give up first come, first served, for speed under contention."`
	Permits          *uint32   `help:"Treat the name as a semaphore with N holders at most." placeholder:"N"`
	Campaign         *string   `help:"Treat the name as an election, and lead it with this value." placeholder:"VALUE" freetext:""`
	DowngradeFD      int       `help:"Make the hold shared when the command writes to descriptor FD, from 3 to 9." placeholder:"FD"`
	TTL              duration  `default:"10s" help:"How long the lock outlives a holder that has gone silent. It does not limit the hold."`
	Owner            string    `help:"What others see when they ask who holds the lock (default host/program/pid)." placeholder:"TEXT" freetext:""`

	Connection connectionFlags `embed:"" group:"Connection:"`

	Names []string `arg:"" help:"The lock, or several to take together. Then -- and the command." name:"name" optional:""`

	command []string
}

// perLockFlags describe one request. The command does not inherit their variables, or a run nested
// in a shared one would be shared as well.
var perLockFlags = []string{
	"nonblock", "wait", "conflict-exit-code", "shared", "unfair", "permits", "campaign", "downgrade-fd",
}

// Help is the text below the summary in --help.
func (*runCmd) Help() string {
	return "The command gets " + tokenVariable + ". It is dead before the lock can pass on, and so is what it started.\n\n" +
		"Exit codes: the command's own, or 128 + its signal; 75 busy; 76 lock lost; 69 no broker; 64 usage; " +
		"126 and 127 as in a shell."
}

// AfterApply settles and checks what kong has parsed. The broker judges the kinds of lock.
func (c *runCmd) AfterApply(parsed *kong.Context) error {
	if len(c.Names) == 0 {
		// `run -- NAME -- COMMAND`, for a name that begins with a dash.
		c.Names, c.command = cutAtDashes(c.command)
	}
	if c.Nonblock && c.Wait != nil {
		c.Nonblock = givenOnCommandLine(parsed, "nonblock")
		if c.Nonblock == givenOnCommandLine(parsed, "wait") {
			return errors.New("--nonblock and --wait cannot be used together")
		}
	}
	if c.Nonblock {
		c.Wait = new(duration)
	}

	switch {
	case len(c.Names) == 0 || len(c.command) == 0:
		return errors.New("expected a lock's name and a command: run NAME -- COMMAND")
	case c.ConflictExitCode < 0 || c.ConflictExitCode > 255:
		return fmt.Errorf("--conflict-exit-code must be from 0 to 255, not %d", c.ConflictExitCode)
	case c.TTL == 0:
		return errors.New("--ttl must be above 0")
	case c.Permits != nil && *c.Permits == 0:
		return errors.New("--permits must be above 0")
	case c.Campaign != nil && len(c.Names) > 1:
		return errors.New("--campaign takes one name")
	case c.DowngradeFD == 0:
		return nil
	case c.DowngradeFD < 3 || c.DowngradeFD > 9:
		return fmt.Errorf("--downgrade-fd must be from 3 to 9, not %d", c.DowngradeFD)
	case c.Shared || c.Unfair || c.Permits != nil || c.Campaign != nil:
		return errors.New("--downgrade-fd needs a fair, exclusive lock")
	}
	return nil
}

// acquire makes the request that the flags describe.
func (c *runCmd) acquire(ctx context.Context, client *lockbroker.Client, options ...lockbroker.Option) (*lockbroker.Lease, error) {
	options = append(options, lockbroker.WithTTL(time.Duration(c.TTL)))
	if c.Owner != "" {
		options = append(options, lockbroker.WithOwner(c.Owner))
	}
	if c.Wait != nil {
		options = append(options, lockbroker.WithWait(time.Duration(*c.Wait)))
	}
	if c.Shared {
		options = append(options, lockbroker.Shared())
	}
	if c.Unfair {
		options = append(options, lockbroker.Unfair())
	}
	if c.Permits != nil {
		options = append(options, lockbroker.WithPermits(*c.Permits))
	}

	switch {
	case c.Campaign != nil:
		return client.Campaign(ctx, c.Names[0], *c.Campaign, options...)
	case len(c.Names) > 1:
		return client.AcquireAll(ctx, c.Names, options...)
	default:
		return client.Acquire(ctx, c.Names[0], options...)
	}
}

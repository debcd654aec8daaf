package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

type runCmd struct {
	lockFlags
	DowngradeFD int      `help:"Make the hold shared when the command writes to descriptor FD, from 3 to 9." placeholder:"FD"`
	TTL         duration `default:"10s" help:"How long the lock outlives a holder that has gone silent. It does not limit the hold."`

	Names []string `arg:"" help:"The lock, or several to take together. Then -- and the command." name:"name" optional:""`

	command []string
}

// Help is the text below the summary in --help.
func (*runCmd) Help() string {
	return "The command gets " + tokenVariable + ". It is dead before the lock can pass on, and so is what it started.\n\n" +
		"Exit codes: the command's own, or 128 + its signal; 75 busy; 76 lock lost; 69 no broker; 64 usage; " +
		"126 and 127 as in a shell."
}

// AfterApply settles and checks what kong has parsed.
func (c *runCmd) AfterApply(parsed *kong.Context) error {
	if len(c.Names) == 0 {
		// `run -- NAME -- COMMAND`, for a name that begins with a dash.
		c.Names, c.command = cutAtDashes(c.command)
	}
	if len(c.Names) == 0 || len(c.command) == 0 {
		return errors.New("expected a lock's name and a command: run NAME -- COMMAND")
	}
	c.Owner = cmp.Or(c.Owner, lockbroker.OwnerFor(c.command[0]))
	if err := c.settle(parsed, c.Names, c.TTL); err != nil {
		return err
	}
	switch {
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
	switch options = append(append(options, c.options()...), lockbroker.WithTTL(time.Duration(c.TTL))); {
	case c.Campaign != nil:
		return client.Campaign(ctx, c.Names[0], *c.Campaign, options...)
	case len(c.Names) > 1:
		return client.AcquireAll(ctx, c.Names, options...)
	default:
		return client.Acquire(ctx, c.Names[0], options...)
	}
}

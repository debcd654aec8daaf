package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/display"
	"github.com/lockbroker/lockbroker/cmd/lockbroker/internal/supervise"
)

type acquireCmd struct {
	TTL       duration  `help:"How long the lock lasts after the grant or the latest renew." placeholder:"DURATION" required:""`
	LeaseFile leaseFile `help:"Where to keep the lease, for renew and release." placeholder:"FILE" required:""`
	lockFlags

	Names []string `arg:"" help:"The lock, or several to take together." name:"name"`
}

// Help is the text below the summary in --help.
func (*acquireCmd) Help() string {
	return "It prints the fencing token. Nothing renews the lock in the background.\n\n" +
		"Exit codes: 75 busy; 69 no broker; 64 usage, or a lease file that is in use."
}

// AfterApply settles and checks what kong has parsed.
func (c *acquireCmd) AfterApply(parsed *kong.Context) error {
	c.Owner = cmp.Or(c.Owner, lockbroker.OwnerFor("acquire"))
	return c.settle(parsed, c.Names, c.TTL)
}

func (c *acquireCmd) Run() error {
	return c.Connection.with(func(client *lockbroker.Client) error {
		vacancy, err := c.LeaseFile.reserve(client, c.Wait)
		if err != nil {
			return err
		}
		// From here on, to die would leave the lock taken with no file to release it by.
		signals := make(chan os.Signal, 1)
		supervise.Catch(signals, supervise.EndingSignals()...)
		signal.Ignore(syscall.SIGPIPE)

		var handle *lockbroker.Handle
		undo := func() { _, _ = handle.Release(context.Background()) }
		err = wait{&c.lockFlags, client, c.Names, signals, true}.await(func(ctx context.Context) (err error) {
			handle, err = c.acquire(ctx, client)
			return err
		}, undo)
		if err != nil {
			return err
		}
		if err = vacancy.fill(handle); err == nil {
			_, err = fmt.Println(strings.Join(display.Tokens(handle.Tokens()), " "))
		}
		if err != nil {
			undo()
		}
		return err
	})
}

func (c *acquireCmd) acquire(ctx context.Context, client *lockbroker.Client) (*lockbroker.Handle, error) {
	switch ttl, options := time.Duration(c.TTL), c.options(); {
	case c.Campaign != nil:
		return client.CampaignLease(ctx, c.Names[0], *c.Campaign, ttl, options...)
	case len(c.Names) > 1:
		return client.AcquireLeaseAll(ctx, c.Names, ttl, options...)
	default:
		return client.AcquireLease(ctx, c.Names[0], ttl, options...)
	}
}

// leaseFlags are those of renew and release.
type leaseFlags struct {
	LeaseFile  leaseFile       `help:"The file that acquire wrote." placeholder:"FILE" required:""`
	Wait       *duration       `help:"Keep trying for this long while no broker answers." placeholder:"DURATION" short:"w"`
	Connection connectionFlags `embed:"" group:"Connection:"`
}

func (f *leaseFlags) use(call func(*lockbroker.Handle) error) error {
	return f.Connection.with(func(client *lockbroker.Client) error {
		handle, err := f.LeaseFile.load(client)
		if err != nil {
			return err
		}
		return outlastOutage(f.Wait, func() error { return call(handle) })
	})
}

// outlastOutage repeats a call for as long as no broker answers and a stated wait lasts.
func outlastOutage(wait *duration, call func() error) error {
	const pause = 250 * time.Millisecond
	for start := time.Now(); ; time.Sleep(pause) {
		if err := call(); !errors.Is(err, lockbroker.ErrUnavailable) || wait == nil || time.Since(start) >= time.Duration(*wait) {
			return err
		}
	}
}

type renewCmd struct{ leaseFlags }

func (c *renewCmd) Run() error {
	return c.use(func(handle *lockbroker.Handle) error { return handle.Renew(context.Background()) })
}

type releaseCmd struct{ leaseFlags }

func (c *releaseCmd) Run() error {
	return c.use(func(handle *lockbroker.Handle) error {
		wasHeld, err := handle.Release(context.Background())
		if err == nil && !wasHeld {
			return exitError{0, fmt.Errorf("%q: the lease had already lapsed, or been revoked or released", handle.Name())}
		}
		return err
	})
}

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// lockFlags describe the request of run or acquire.
type lockFlags struct {
	Nonblock         bool      `help:"Fail at once if the lock is busy." short:"n"`
	Wait             *duration `help:"Fail if the lock is still busy after this long. A bare number is seconds." placeholder:"DURATION" short:"w"`
	ConflictExitCode int       `default:"75" help:"Exit code for a busy lock." short:"E"`
	Quiet            bool      `help:"Say nothing of a wait, or of a busy lock." short:"q"`
	Shared           bool      `help:"Hold the lock together with other shared holders." short:"s"`
	Unfair           bool      `help:"Give up first come, first served, for speed under contention."`
	Permits          *uint32   `help:"Treat the name as a semaphore with N holders at most." placeholder:"N"`
	Campaign         *string   `help:"Treat the name as an election, and lead it with this value." placeholder:"VALUE" freetext:""`
	AtLeast          duration  `help:"Keep the lock taken until this long after the grant, even if it is released sooner." placeholder:"DURATION"`
	AtMost           *duration `help:"Lose the lock this long after the grant at the latest." placeholder:"DURATION"`
	Owner            string    `help:"What others see when they ask who holds the lock (default host/command/pid)." placeholder:"TEXT" freetext:""`

	Connection connectionFlags `embed:"" group:"Connection:"`
}

// perLockFlags describe one request. The command does not inherit their variables, or a run nested
// in a shared one would be shared as well.
var perLockFlags = []string{
	"nonblock", "wait", "conflict-exit-code", "shared", "unfair", "permits", "campaign", "at-least", "at-most", "downgrade-fd",
}

// settle completes and checks what kong has parsed. The broker judges the kinds of lock.
func (f *lockFlags) settle(parsed *kong.Context, names []string, ttl duration) error {
	if f.Nonblock && f.Wait != nil {
		f.Nonblock = givenOnCommandLine(parsed, "nonblock")
		if f.Nonblock == givenOnCommandLine(parsed, "wait") {
			return errors.New("--nonblock and --wait cannot be used together")
		}
	}
	if f.Nonblock {
		f.Wait = new(duration)
	}

	switch {
	case f.ConflictExitCode < 0 || f.ConflictExitCode > 255:
		return fmt.Errorf("--conflict-exit-code must be from 0 to 255, not %d", f.ConflictExitCode)
	case ttl == 0:
		return errors.New("--ttl must be above 0")
	case f.Permits != nil && *f.Permits == 0:
		return errors.New("--permits must be above 0")
	case f.Campaign != nil && len(names) > 1:
		return errors.New("--campaign takes one name")
	case f.AtMost != nil && *f.AtMost == 0:
		return errors.New("--at-most must be above 0")
	case f.AtMost != nil && f.AtLeast > *f.AtMost:
		return fmt.Errorf("--at-least %v is above --at-most %v", time.Duration(f.AtLeast), time.Duration(*f.AtMost))
	}
	return nil
}

func (f *lockFlags) options() []lockbroker.Option {
	options := append(inheritedScope().options(f.Connection), lockbroker.WithOwner(f.Owner))
	if f.Wait != nil {
		options = append(options, lockbroker.WithWait(time.Duration(*f.Wait)))
	}
	if f.Shared {
		options = append(options, lockbroker.Shared())
	}
	if f.Unfair {
		options = append(options, lockbroker.Unfair())
	}
	if f.Permits != nil {
		options = append(options, lockbroker.WithPermits(*f.Permits))
	}
	if f.AtLeast > 0 {
		options = append(options, lockbroker.WithMinHold(time.Duration(f.AtLeast)))
	}
	if f.AtMost != nil {
		options = append(options, lockbroker.WithMaxHold(time.Duration(*f.AtMost)))
	}
	return options
}

package supervise

import (
	"time"

	"golang.org/x/sys/unix"
)

// instant is a reading of a clock that, unlike the one inside a time.Time, means the same in every
// process, and goes on while the machine is suspended.
type instant time.Duration

// now is a variable so that a test can stand in for a suspend.
var now = func() instant {
	var reading unix.Timespec
	if err := unix.ClockGettime(clockWithSuspend, &reading); err != nil {
		panic(err)
	}
	return instant(reading.Nano())
}

// maxNap bounds how long a command runs on after a suspend, which timers do not count.
const maxNap = 100 * time.Millisecond

// nap is how long to sleep before looking again whether the instant has come.
func (i instant) nap() time.Duration { return min(time.Duration(i-now()), maxNap) }

// schedule says when the command gets TERM and KILL if the lease is not renewed.
type schedule struct {
	Deadline instant
	// Span is the most time that the lease has ever had left. The margins are parts of it and not
	// of the ttl, because a broker may promise much less than the ttl.
	Span instant
}

func (s schedule) extendedTo(deadline func() time.Time) schedule {
	// In this order, a pause between the two readings makes the deadline early, never late.
	start := now()
	left := instant(time.Until(deadline()))
	return schedule{Deadline: start + left, Span: max(s.Span, left)}
}

// A healthy lease always has three quarters of its span left, so TERM leaves half the span for
// riding out a broker's restart.
func (s schedule) term() instant { return s.Deadline - s.Span/4 }
func (s schedule) kill() instant { return s.Deadline - s.Span/10 }

// grace is the time from TERM to KILL.
func (s schedule) grace() instant { return s.kill() - s.term() }

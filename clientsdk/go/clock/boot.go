//go:build linux || darwin

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

func timeSinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(bootClock, &now) // it fails only for a clock that the system lacks
	return time.Duration(now.Nano())
}

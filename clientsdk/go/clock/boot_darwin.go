package clock

import "golang.org/x/sys/unix"

// On macOS this one counts sleep. Go reads CLOCK_UPTIME_RAW, which does not.
const bootClock = unix.CLOCK_MONOTONIC_RAW

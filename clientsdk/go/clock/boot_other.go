//go:build !linux && !darwin

package clock

import "time"

// The wall clock stands in. If it is set forward, leases end early, which is safe.
func timeSinceBoot() time.Duration { return time.Duration(time.Now().UnixNano()) }

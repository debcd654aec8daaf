package protocol

import (
	"math"
	"time"
)

// Time is a reading of a monotonic clock: the time since any fixed moment in the past.
type Time = time.Duration

// Never is later than every Time.
const Never Time = math.MaxInt64

const (
	minInterval   = 20 * time.Millisecond
	maxInterval   = 5 * time.Second
	probeAfter    = time.Second
	minPatience   = 50 * time.Millisecond
	firstPatience = 2 * time.Second
	maxPatience   = 5 * time.Second
	pauseSign     = 50 * time.Millisecond
	minBackoff    = 10 * time.Millisecond
	maxBackoff    = 250 * time.Millisecond
	withdrawGrace = time.Second
	releaseGrace  = 2 * time.Second
	exitTTL       = 2 * time.Second
	overdueAfter  = 20 * time.Second
	maximumSlack  = time.Second

	// After a long outage retries slow down: a waiter's place has lapsed, and a holder has time.
	longOutage       = 30 * time.Second
	longOutageFactor = 4
)

// Backoff is the pause after a number of earlier failed rounds. random is in [0, 1).
func Backoff(rounds int, random float64) time.Duration {
	pause := min(minBackoff<<min(rounds, 8), maxBackoff)
	return pause - time.Duration(random*float64(pause/2))
}

// Jittered is a broker's retry delay, and a part of it more. random is in [0, 1).
func Jittered(delay time.Duration, random float64) time.Duration {
	return after(delay, time.Duration(random*float64(delay)))
}

// heartbeatAt is when the open stream's next heartbeat is due.
func (m *Machine) heartbeatAt() Time {
	if !m.stream.open || m.state == releasing || m.state == lost || m.deadline >= m.keepUntil {
		return Never
	}
	span := m.ttl
	if !m.durable() { // More heartbeats would only be more writes, and make no promise longer.
		span = min(span, m.validFor)
	}
	interval := min(max(span/4, minInterval), maxInterval)
	if !m.stream.answered {
		interval = min(interval, probeAfter)
	}
	return m.stream.sentAt[len(m.stream.sentAt)-1] + interval
}

// patience is how long a message sent now may go unanswered.
func (m *Machine) patience(now Time) time.Duration {
	patience := min(m.ttl/4, maxPatience)
	if m.handedOver && !m.AtMaximum() {
		patience = min(patience, (m.giveUpAt()-now)/2)
	}
	if !m.reached && !m.stream.answered {
		return max(patience, firstPatience)
	}
	return max(patience, minPatience)
}

// after is now+d, or Never if that overflows.
func after(now Time, d time.Duration) Time {
	if d > Never-now {
		return Never
	}
	return now + d
}

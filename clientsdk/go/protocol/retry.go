package protocol

import (
	"math"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// retries is the search for a broker.
type retries struct {
	reached   bool // some broker has taken the request up
	failures  int  // in this round
	rounds    int  // that failed in a row
	since     Time // when the last broker that took it up failed
	notBefore Time // when the retry delays that brokers have given are over
	retryAt   Time
}

// SetAddresses changes the number of brokers, for a driver whose host names resolve anew.
func (m *Machine) SetAddresses(count int) { m.config.Addresses = count }

// SetReached says that the client has reached a broker since the request began.
func (m *Machine) SetReached() { m.config.Reached = true }

// Progressed gives the last times at which the open stream's broker said anything on the same call, and
// granted or released any lock on it. That broker works, so a silence since then is only a backlog, to
// which a move would add. Any answer shows that for a heartbeat, but only a write does for the rest.
func (m *Machine) Progressed(heard, at Time) {
	if m.state == holding && m.stream.granted {
		at = heard
	}
	if s := &m.stream; s.silentAt != Never && at > 0 {
		s.silentAt = max(s.silentAt, at+m.patience(at))
	}
}

func (m *Machine) onSilence(now Time) {
	if now-m.stream.silentAt > pauseSign && !m.stream.excused {
		m.stream.excused = true
		m.stream.silentAt = now + m.patience(now)
		return
	}
	m.close(true)
	m.onFailure(now, pb.Reason_REASON_UNSPECIFIED)
}

// onOverload takes a refusal that has a retry delay.
func (m *Machine) onOverload(now Time, retryAfter time.Duration) {
	m.reached, m.notBefore = true, max(m.notBefore, after(now, retryAfter))
	if m.attempts == 1 && !m.stream.served { // It had no effect, so there is nothing to resume.
		if m.state == releasing {
			m.finish(Released, pb.Reason_REASON_UNSPECIFIED)
			return
		}
		m.newLeaseID()
	}
	m.onFailure(now, pb.Reason_REASON_LIMIT_EXCEEDED)
}

// onFailure moves on from a stream that is of no more use.
func (m *Machine) onFailure(now Time, reason pb.Reason) {
	if m.state == lost && !m.durable() || m.state >= leaving && !m.canBeFound() {
		m.finish(Unavailable, reason)
		return
	}
	if m.close(false); m.state == lost {
		return
	}
	turnedAway := reason == pb.Reason_REASON_NO_ZOOKEEPER || reason == pb.Reason_REASON_LIMIT_EXCEEDED
	if m.stream.served || m.stream.answered && !turnedAway {
		m.reached, m.failures, m.rounds = true, 0, 0
	}
	if m.failures == 0 && m.rounds == 0 {
		m.since = now
	}
	if m.failures++; m.failures < m.config.Addresses {
		m.open(now)
		return
	}

	switch giveUpAt := m.giveUpAt(); {
	case m.state < holding && m.notBefore > max(now, giveUpAt):
		m.finish(Refused, pb.Reason_REASON_LIMIT_EXCEEDED)
	case now >= giveUpAt:
		m.finish(Unavailable, reason)
	default:
		m.retryAt = min(after(now, m.pause(now)), giveUpAt)
		m.failures = 0
		m.rounds++
	}
}

// giveUpAt is the time after which no new round starts.
func (m *Machine) giveUpAt() Time {
	switch {
	case m.handedOver && m.state == releasing:
		return m.limit
	case m.handedOver:
		return m.deadline
	case m.state >= leaving, m.config.Request.GetWait() == nil && !m.reached && !m.config.Reached:
		return math.MinInt64
	default:
		return m.waitEnd
	}
}

// pause is the time between this round and the next.
func (m *Machine) pause(now Time) time.Duration {
	random := m.config.Random()
	backoff, delay := Backoff(m.rounds, random), Jittered(max(m.notBefore-now, 0), random)
	unhurried := true
	if m.handedOver {
		left := m.giveUpAt() - now
		delay, unhurried = min(delay, left/2), left >= longOutage
	}
	if unhurried && now-m.since >= min(m.ttl, longOutage) {
		backoff *= longOutageFactor
	}
	return max(backoff, delay)
}

// askAgain starts over for a waiter whose request is gone.
func (m *Machine) askAgain(now Time, reason pb.Reason) {
	if now >= m.waitEnd {
		m.finish(Unavailable, reason)
		return
	}
	m.close(false)
	m.state, m.limit = waiting, Never
	m.newLeaseID()
	m.grant, m.deadline, m.validFor = nil, 0, m.ttl
	m.reached, m.failures, m.rounds = true, 0, 0
	m.retryAt = now + Backoff(0, m.config.Random())
}

func (m *Machine) newLeaseID() { m.leaseID, m.attempts, m.bookmark = m.config.NewLeaseID(), 0, nil }

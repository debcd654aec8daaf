package protocol

import pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"

// retries is the search for a broker.
type retries struct {
	address  int
	reached  bool // some broker has taken the request up
	failures int  // in this round
	rounds   int  // that failed in a row
	since    Time // when the last broker that took it up failed
	retryAt  Time
}

// SetAddresses changes the number of brokers, for a driver whose host names resolve anew.
func (m *Machine) SetAddresses(count int) { m.config.Addresses = count }

func (m *Machine) onSilence(now Time) {
	if now-m.stream.silentAt > pauseSign && !m.stream.excused {
		m.stream.excused = true
		m.stream.silentAt = now + m.patience(now)
		return
	}
	m.close(true)
	m.onFailure(now, pb.Reason_REASON_UNSPECIFIED)
}

// onFailure moves on from a stream that is of no more use.
func (m *Machine) onFailure(now Time, reason pb.Reason) {
	if m.releaseSent || m.state == lost {
		m.finish(Unavailable, reason)
		return
	}
	m.close(false)
	if m.stream.served || m.stream.answered && reason != pb.Reason_REASON_NO_ZOOKEEPER {
		m.reached, m.failures, m.rounds = true, 0, 0
	}
	if m.failures == 0 && m.rounds == 0 {
		m.since = now
	}
	m.address = (m.address + 1) % m.config.Addresses
	if m.failures++; m.failures < m.config.Addresses {
		m.open(now)
		return
	}

	giveUpAt := min(m.waitEnd, after(m.since, m.ttl))
	if m.handedOver {
		giveUpAt = m.deadline
	}
	if !m.reached || now >= giveUpAt {
		m.finish(Unavailable, reason)
		return
	}
	m.retryAt = min(now+Backoff(m.rounds, m.config.Random()), giveUpAt)
	m.failures = 0
	m.rounds++
}

// askAgain starts over for a waiter whose request is gone.
func (m *Machine) askAgain(now Time, reason pb.Reason) {
	if now >= m.waitEnd {
		m.finish(Unavailable, reason)
		return
	}
	m.close(false)
	m.state, m.limit = waiting, Never
	m.leaseID, m.attempts = m.config.NewLeaseID(), 0
	m.grant, m.deadline, m.validFor = nil, 0, m.ttl
	m.reached, m.failures, m.rounds = true, 0, 0
	m.retryAt = now + Backoff(0, m.config.Random())
}

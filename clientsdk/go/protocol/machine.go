package protocol

import (
	"errors"
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Config describes one request.
type Config struct {
	// Request is the first message, with a ttl and without lease_id or resume. The machine owns it.
	Request *pb.AcquireRequest
	// Addresses is the number of brokers.
	Addresses int
	// Reached says that the client has reached a broker before, with any call.
	Reached bool
	// NewLeaseID returns a new secret of 16 to 64 bytes.
	NewLeaseID func() []byte
	// Random returns a number in [0, 1), for jitter.
	Random func() float64
}

// The ways in which Downgrade is refused.
var (
	ErrNotHeld         = errors.New("the lock is not held")
	ErrCannotDowngrade = errors.New("only a fair, exclusive lock outside shared directories can be downgraded")
)

type state int

const (
	waiting state = iota
	confirming
	holding
	lost
	leaving   // the release waits for a stream that is fit for it
	releasing // the release has been sent
	done
)

// How far a downgrade has come.
type downgrade int

const (
	notAsked downgrade = iota
	asked
	sent
	confirmed
)

// Machine is one request and then its lease. It is not safe for concurrent use. The actions that
// a method returns are valid until the next call of a method that returns actions.
type Machine struct {
	config    Config
	ttl       time.Duration // the request's, until it is shortened
	waitEnd   Time
	givesUpAt Time // as the request's scope says

	state      state
	limit      Time // when the state has lasted too long
	leaseID    []byte
	attempts   uint32 // streams opened with this lease id
	bookmark   []byte
	grant      *pb.Granted
	grantedAt  Time
	handedOver bool // the caller was told of the grant
	deadline   Time
	keepUntil  Time          // the deadline never passes this
	longUntil  Time          // the deadline before it was shortened
	validFor   time.Duration // of the latest promise
	downgrade  downgrade
	overdueAt  Time    // when the caller has waited long enough for its release
	releasedAt Time    // when the release was first sent
	verdict    Outcome // if set, the outcome however releasing goes
	reason     pb.Reason

	stream stream
	retries

	actions []Action
	room    [3]Action // saves allocating actions
}

// New returns a machine that has not started.
func New(config Config) *Machine {
	m := &Machine{config: config, ttl: config.Request.GetTtl().AsDuration(), waitEnd: Never, limit: Never, keepUntil: Never}
	m.validFor, m.overdueAt = m.ttl, Never
	m.actions = m.room[:0]
	return m
}

// Start sends the request. Call it once, first.
func (m *Machine) Start(now Time) []Action {
	if wait := m.config.Request.GetWait(); wait != nil {
		m.waitEnd = after(now, wait.AsDuration())
	}
	m.givesUpAt = after(now, m.config.Request.GetScope().GetGivesUpIn().AsDuration())
	m.newLeaseID()
	m.open(now)
	return m.actions
}

// Wake does what has become due. Calling it early does no harm.
func (m *Machine) Wake(now Time) []Action {
	m.begin(now)
	if m.state != done && now >= m.overdueAt {
		m.overdueAt = Never
		m.emit(Action{Kind: Overdue})
	}
	switch {
	case m.state == done:
	case now >= m.retryAt:
		m.open(now)
	case now >= m.stream.silentAt:
		m.onSilence(now)
	}
	if now >= m.heartbeatAt() {
		m.heartbeat(now)
	}
	return m.actions
}

// Release gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated.
func (m *Machine) Release(now Time) []Action {
	m.begin(now)
	if m.state < leaving {
		m.release(now)
	}
	return m.actions
}

// Exit says that the process is about to end, perhaps with work still running. A waiter withdraws.
// A holder goes on holding with short promises, so that the lock passes on soon after its death.
func (m *Machine) Exit(now Time) []Action {
	m.begin(now)
	switch {
	case m.state < holding:
		m.release(now)
	case m.state == holding && m.ttl > exitTTL:
		m.ttl, m.longUntil, m.deadline = exitTTL, m.deadline, min(m.deadline, now+exitTTL)
		m.limit = m.deadline
		m.emit(Action{Kind: Extended})
		if m.stream.granted && m.stream.open {
			m.heartbeat(now)
		}
	}
	return m.actions
}

// Abandon is Exit for a client that is closed, in a process that may live on: the lock is kept
// no longer than the present promise. The driver first tells a holder to stop using it.
func (m *Machine) Abandon(now Time) []Action {
	if m.state == holding && m.keepUntil == Never {
		m.keepUntil = m.deadline
	}
	return m.Exit(now)
}

// Downgrade asks to make the hold shared. It may be repeated; one Downgraded follows in all. The
// actions must be carried out even with an error.
func (m *Machine) Downgrade(now Time) ([]Action, error) {
	m.begin(now)
	if m.state != holding {
		return m.actions, ErrNotHeld
	}
	if !m.grant.GetCanDowngrade() {
		return m.actions, ErrCannotDowngrade
	}
	m.downgrade = max(m.downgrade, asked)
	m.sendPending(now)
	return m.actions, nil
}

// WakeAt is when Wake is next needed, or Never.
func (m *Machine) WakeAt() Time {
	if m.state == done {
		return Never
	}
	return min(m.limit, m.overdueAt, m.retryAt, m.stream.silentAt, m.heartbeatAt())
}

// Held says whether the caller may use the lock.
func (m *Machine) Held(now Time) bool { return m.state == holding && now < m.deadline }

// Deadline is when the latest promise ends.
func (m *Machine) Deadline() Time { return m.deadline }

// Grant is the first grant, with the tokens. It is fixed from the Granted action on.
func (m *Machine) Grant() *pb.Granted { return m.grant }

// HoldsIgnored says that the grant is from a broker too old to know the request's min_hold or max_hold.
func (m *Machine) HoldsIgnored() bool {
	request := m.config.Request
	return m.grant != nil && !m.durable() && max(request.GetMinHold().AsDuration(), request.GetMaxHold().AsDuration()) > 0
}

// AtMaximum says that the deadline is about where max_hold ends, so no renewal can add much.
func (m *Machine) AtMaximum() bool {
	maxHold := m.config.Request.GetMaxHold().AsDuration()
	return maxHold > 0 && m.handedOver && m.deadline >= after(m.grantedAt, maxHold)-min(m.ttl/4, maximumSlack)
}

func (m *Machine) durable() bool { return m.grant.GetDurable() }

// begin starts every input, so that nothing is believed after its time.
func (m *Machine) begin(now Time) {
	m.actions = m.actions[:0]
	if now < m.limit {
		return
	}
	switch m.state {
	case confirming:
		m.verdict = Unavailable
		m.release(now)
	case holding:
		if m.lose(pb.Reason_REASON_LEASE_EXPIRED); m.durable() && now < m.longUntil {
			// The long promise may still stand, and then only a release passes the lock on.
			m.close(false)
			m.limit, m.retryAt = m.longUntil, Never
		} else {
			m.finish(LeaseLost, m.reason)
		}
	case lost, leaving, releasing:
		m.finish(Unavailable, pb.Reason_REASON_UNSPECIFIED)
	case waiting, done:
	}
}

func (m *Machine) release(now Time) {
	if m.state = leaving; m.handedOver {
		m.limit, m.overdueAt = max(m.limit, now+releaseGrace), now+overdueAfter
	} else {
		m.limit = now + withdrawGrace
	}
	switch {
	case m.durable() && (!m.stream.open || !m.stream.granted): // No resume can bring its znode back.
		m.state, m.releasedAt = releasing, now
		m.close(false)
		m.open(now)
	case m.stream.open || m.handedOver:
		m.sendPending(now)
	case m.attempts == 0:
		m.finish(Released, pb.Reason_REASON_UNSPECIFIED)
	case !m.canBeFound():
		m.finish(Unavailable, pb.Reason_REASON_UNSPECIFIED)
	default:
		m.open(now)
	}
}

// canBeFound says whether another stream can find what the request has left on a broker.
func (m *Machine) canBeFound() bool {
	return m.grant != nil || m.config.Request.GetPolicy() != pb.Policy_POLICY_UNFAIR
}

// sendPending sends what the caller has asked for, if the stream is fit for it.
func (m *Machine) sendPending(now Time) {
	switch {
	case !m.stream.open:
	case m.state == leaving && (m.stream.answered || m.attempts == 1):
		m.state, m.releasedAt = releasing, now
		m.send(releaseMessage)
		m.expectAnswer(now)
	case m.state == holding && m.downgrade == asked && m.stream.answered:
		m.downgrade = sent
		m.send(&pb.AcquireRequest{Downgrade: true})
	}
}

// lose settles the outcome, and tells a caller that is using the lock.
func (m *Machine) lose(reason pb.Reason) {
	if m.verdict == 0 {
		m.verdict, m.reason = LeaseLost, reason
	}
	if m.state == holding {
		m.state = lost
		m.stream.silentAt = Never
		m.emit(Action{Kind: Lost, Reason: reason})
	}
}

func (m *Machine) finish(outcome Outcome, reason pb.Reason) {
	if m.verdict != 0 {
		outcome, reason = m.verdict, m.reason
	}
	m.close(false)
	m.state = done
	m.emit(Action{Kind: Done, Outcome: outcome, Reason: reason})
}

func (m *Machine) emit(action Action) { m.actions = append(m.actions, action) }

package protocol

import (
	"time"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Receive takes a message from a stream. Those from a closed stream are ignored.
func (m *Machine) Receive(now Time, stream int, message *pb.AcquireResponse) []Action {
	m.begin(now)
	if !m.isOpen(stream) {
		return m.actions
	}
	switch event := message.GetEvent().(type) {
	case *pb.AcquireResponse_Queued:
		m.onQueued(now, event.Queued)
	case *pb.AcquireResponse_Granted:
		m.onGranted(now, event.Granted)
	case *pb.AcquireResponse_Renewed:
		m.onRenewed(now, event.Renewed)
	case *pb.AcquireResponse_Downgraded:
		m.onDowngraded()
	case *pb.AcquireResponse_Lost:
		m.onLost(now, event.Lost.GetReason())
	case *pb.AcquireResponse_Released:
		if m.state == releasing {
			m.finish(Released, pb.Reason_REASON_UNSPECIFIED)
		}
	case *pb.AcquireResponse_Move:
		if m.state != releasing {
			m.reached = true
			m.onFailure(now, pb.Reason_REASON_UNSPECIFIED)
		}
	}
	m.sendPending(now)
	return m.actions
}

// Ended says that a stream has ended or could not be opened. The reason is REASON_UNSPECIFIED if
// the status had none that this client knows, and retryAfter is 0 if it had no retry delay.
func (m *Machine) Ended(now Time, stream int, reason pb.Reason, retryAfter time.Duration) []Action {
	m.begin(now)
	if !m.isOpen(stream) {
		return m.actions
	}
	switch revoked := m.durable() && awaitsAcknowledgement(reason); {
	case m.state == lost && m.durable(), m.state == holding && revoked:
		m.lose(reason)
		m.close(false)
	case m.state == releasing && revoked && m.stream.answered: // The release may have come too late for it.
		m.lose(reason)
		m.close(false)
		m.open(now)
	case reason == pb.Reason_REASON_LIMIT_EXCEEDED && retryAfter > 0:
		m.onOverload(now, retryAfter)
	case m.worthRetrying(reason):
		m.onFailure(now, reason)
	case m.handedOver && (m.state != releasing || IsLoss(reason)):
		m.lose(reason)
		m.finish(LeaseLost, reason)
	case m.state >= leaving:
		m.finish(Unavailable, reason)
	case reason == pb.Reason_REASON_LEASE_EXPIRED || reason == pb.Reason_REASON_ZNODE_DELETED:
		m.askAgain(now, reason)
	case reason == pb.Reason_REASON_REVOKED:
		m.finish(LeaseLost, reason)
	default:
		m.finish(Refused, reason)
	}
	return m.actions
}

// Retryable says whether another broker, or the same one later, may do better.
func Retryable(reason pb.Reason) bool {
	return reason == pb.Reason_REASON_UNSPECIFIED || reason == pb.Reason_REASON_NO_ZOOKEEPER ||
		reason == pb.Reason_REASON_BROKER_STOPPING || reason == pb.Reason_REASON_SESSION_LOST
}

func (m *Machine) worthRetrying(reason pb.Reason) bool {
	switch reason {
	case pb.Reason_REASON_LIMIT_EXCEEDED:
		return m.handedOver || m.state == releasing
	case pb.Reason_REASON_HOLDER_UNREACHABLE:
		return m.state == releasing
	case pb.Reason_REASON_INVALID_REQUEST:
		return m.state == releasing || m.durable()
	default:
		return Retryable(reason)
	}
}

// IsLoss says whether a broker means that the lease, or the place in the queue, is gone.
func IsLoss(reason pb.Reason) bool {
	return reason == pb.Reason_REASON_LEASE_EXPIRED || awaitsAcknowledgement(reason)
}

func awaitsAcknowledgement(reason pb.Reason) bool {
	return reason == pb.Reason_REASON_REVOKED || reason == pb.Reason_REASON_ZNODE_DELETED
}

func (m *Machine) onQueued(now Time, queued *pb.Queued) {
	if m.handedOver {
		return
	}
	m.heard(now)
	m.keep(queued.GetBookmark())
	m.stream.served, m.reached = true, true
	if m.state == waiting {
		m.emit(Action{Kind: Queued, Position: queued.GetPosition()})
	}
}

func (m *Machine) onGranted(now Time, grant *pb.Granted) {
	if m.handedOver && grant.GetFencingToken() != m.grant.GetFencingToken() {
		// Another token is another hold, and someone else may have come between.
		m.lose(pb.Reason_REASON_LEASE_EXPIRED)
		m.finish(LeaseLost, m.reason)
		return
	}
	m.heard(now)
	m.keep(grant.GetBookmark())
	m.stream.granted, m.stream.served, m.reached = true, true, true
	if m.grant == nil || grant.GetFencingToken() != m.grant.GetFencingToken() {
		m.grant, m.grantedAt, m.deadline = grant, now, 0
	}
	if m.state < holding && m.HoldsIgnored() {
		m.verdict, m.reason = Refused, pb.Reason_REASON_INVALID_REQUEST
		m.release(now)
		return
	}
	if m.state == waiting {
		m.state = confirming
		m.limit = max(m.waitEnd, after(now, m.ttl))
	}
	m.onPromise(now, grant.GetPromise())
	if m.state == confirming || m.state == holding && m.shortened() {
		m.heartbeat(now)
	}
	m.onDowngraded() // a resume that follows a downgrade asks for a shared hold
}

func (m *Machine) onRenewed(now Time, promise *pb.Promise) {
	switch {
	case m.stream.granted:
		m.heard(now)
		m.onPromise(now, promise)
	case !m.handedOver:
		m.heard(now)
	case promise.GetProgressing() && m.state != releasing:
		m.stream.endSilence()
	}
}

func (m *Machine) onPromise(now Time, promise *pb.Promise) {
	sentAt, known := m.stream.answer(promise.GetHeartbeat())
	if !known || promise.GetValidFor() == nil || m.state == lost {
		return
	}
	m.validFor = min(promise.GetValidFor().AsDuration(), m.ttl)
	until := min(sentAt+m.validFor, m.keepUntil)
	extended := until > m.deadline
	if extended {
		m.deadline = until
	}
	switch {
	case m.state == confirming && m.deadline > now && m.deadline-now >= m.validFor/2:
		m.state, m.handedOver, m.limit = holding, true, m.deadline
		m.emit(Action{Kind: Granted})
	case m.state == holding && extended:
		m.limit = m.deadline
		m.emit(Action{Kind: Extended})
	}
}

func (m *Machine) onDowngraded() {
	if m.state == holding && m.downgrade == sent {
		m.downgrade = confirmed
		m.emit(Action{Kind: Downgraded})
	}
}

func (m *Machine) onLost(now Time, reason pb.Reason) {
	m.heard(now)
	switch {
	case m.handedOver || m.state >= leaving:
		m.lose(reason)
		if !awaitsAcknowledgement(reason) {
			m.finish(LeaseLost, reason)
		}
	case reason == pb.Reason_REASON_REVOKED:
		m.lose(reason)
		m.release(now)
	default:
		if m.stream.granted && awaitsAcknowledgement(reason) {
			m.send(releaseMessage)
		}
		m.askAgain(now, reason)
	}
}

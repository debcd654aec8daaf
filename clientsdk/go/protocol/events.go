package protocol

import pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"

// Receive takes a message from a stream. Those from a closed stream are ignored.
func (m *Machine) Receive(now Time, stream int, message *pb.AcquireResponse) []Action {
	m.begin(now)
	if !m.isOpen(stream) {
		return m.actions
	}
	switch event := message.GetEvent().(type) {
	case *pb.AcquireResponse_Queued:
		m.onQueued(event.Queued.GetPosition())
	case *pb.AcquireResponse_Granted:
		m.onGranted(now, event.Granted)
	case *pb.AcquireResponse_Renewed:
		m.onRenewed(now, event.Renewed)
	case *pb.AcquireResponse_Downgraded:
		m.onDowngraded()
	case *pb.AcquireResponse_Lost:
		m.onLost(now, event.Lost.GetReason())
	case *pb.AcquireResponse_Released:
		if m.releaseSent {
			m.finish(Released, pb.Reason_REASON_UNSPECIFIED)
		}
	case *pb.AcquireResponse_Move:
		if !m.releaseSent {
			m.reached = true
			m.onFailure(now, pb.Reason_REASON_UNSPECIFIED)
		}
	}
	m.sendPending()
	return m.actions
}

// Ended says that a stream has ended or could not be opened. The reason is REASON_UNSPECIFIED if
// the status had none that this client knows.
func (m *Machine) Ended(now Time, stream int, reason pb.Reason) []Action {
	m.begin(now)
	if !m.isOpen(stream) {
		return m.actions
	}
	switch {
	case Retryable(reason), reason == pb.Reason_REASON_LIMIT_EXCEEDED && m.state == holding:
		m.onFailure(now, reason)
	case m.handedOver && (!m.releaseSent || isLoss(reason)):
		m.lose(reason)
		m.finish(LeaseLost, reason)
	case m.state == releasing:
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

func isLoss(reason pb.Reason) bool {
	return reason == pb.Reason_REASON_LEASE_EXPIRED || awaitsAcknowledgement(reason)
}

func awaitsAcknowledgement(reason pb.Reason) bool {
	return reason == pb.Reason_REASON_REVOKED || reason == pb.Reason_REASON_ZNODE_DELETED
}

func (m *Machine) onQueued(position uint32) {
	if m.handedOver {
		return
	}
	m.stream.heard()
	m.stream.served, m.reached = true, true
	if m.state == waiting {
		m.emit(Action{Kind: Queued, Position: position})
	}
}

func (m *Machine) onGranted(now Time, grant *pb.Granted) {
	if m.handedOver && grant.GetFencingToken() != m.grant.GetFencingToken() {
		// Another token is another hold, and someone else may have come between.
		m.lose(pb.Reason_REASON_LEASE_EXPIRED)
		m.finish(LeaseLost, m.reason)
		return
	}
	m.stream.heard()
	m.stream.granted, m.stream.served, m.reached = true, true, true
	if m.grant == nil || grant.GetFencingToken() != m.grant.GetFencingToken() {
		m.grant, m.deadline = grant, 0
	}
	if m.state == waiting {
		m.state = confirming
		m.limit = max(m.waitEnd, after(now, m.ttl))
	}
	m.onPromise(now, grant.GetPromise())
	if m.state == confirming {
		m.heartbeat(now)
	}
	m.onDowngraded() // a resume that follows a downgrade asks for a shared hold
}

func (m *Machine) onRenewed(now Time, promise *pb.Promise) {
	if m.stream.granted {
		m.stream.heard()
		m.onPromise(now, promise)
	} else if !m.handedOver {
		m.stream.heard()
	}
}

func (m *Machine) onPromise(now Time, promise *pb.Promise) {
	sentAt, known := m.stream.answer(promise.GetHeartbeat())
	if !known || promise.GetValidFor() == nil || m.state == lost {
		return
	}
	m.validFor = min(promise.GetValidFor().AsDuration(), m.ttl)
	extended := sentAt+m.validFor > m.deadline
	if extended {
		m.deadline = sentAt + m.validFor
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
	m.stream.heard()
	switch {
	case m.handedOver || m.state == releasing:
		m.lose(reason)
		if !awaitsAcknowledgement(reason) {
			m.finish(LeaseLost, reason)
		}
	case reason == pb.Reason_REASON_REVOKED:
		m.lose(reason)
		m.release(now)
	default:
		if m.stream.granted && awaitsAcknowledgement(reason) {
			m.send(&pb.AcquireRequest{Release: true})
		}
		m.askAgain(now, reason)
	}
}

package lockengine

import "time"

// SessionStatus describes one of the engine's ZooKeeper sessions.
type SessionStatus struct {
	// Working means that it is connected, and that ZooKeeper confirms its writes.
	Working bool
	// ProofLeft is how long it is certain to stay alive. No promise is longer.
	ProofLeft time.Duration
}

// Sessions describes the pool.
func (e *Engine) Sessions() []SessionStatus {
	all := make([]SessionStatus, len(e.sessions))
	for i, s := range e.sessions {
		all[i] = SessionStatus{Working: s.connected && s.accepts(), ProofLeft: max(s.proof.until-e.loop.Now(), 0)}
	}
	return all
}

package lockengine

import "github.com/lockbroker/lockbroker/lockengine/internal/inspect"

// Listed is a queue that the caller has just listed, through any session.
type Listed = inspect.Listed

// Glance reads as much of each queue as List does, and its first waiter.
func (e *Engine) Glance(queues []Listed, done func([]State, *Error)) {
	if m, err := e.healthyMember(); err != nil {
		done(nil, err)
	} else {
		m.inspector.Glance(queues, done)
	}
}

package lockengine

import "fmt"

// Leftovers describes what an engine with no requests still keeps, or is empty.
func (e *Engine) Leftovers() string {
	for _, s := range e.sessions {
		if s.requests.size+s.claims+s.pathBytes+len(s.queues)+len(s.onProof)+len(s.lane.pending)+len(e.watchers) != 0 {
			return fmt.Sprintf("%d requests, %d claims, %d bytes, %d queues, %d deferred, %d writes, %d watchers",
				s.requests.size, s.claims, s.pathBytes, len(s.queues), len(s.onProof), len(s.lane.pending), len(e.watchers))
		}
	}
	return ""
}

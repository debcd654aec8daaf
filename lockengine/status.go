package lockengine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// SessionStatus describes one of the engine's ZooKeeper sessions.
type SessionStatus struct {
	// Working means that it is connected, and that ZooKeeper confirms its writes.
	Working bool
	// ProofLeft is how long it is certain to stay alive. No promise is longer.
	ProofLeft time.Duration
}

// Sessions describes the pool.
func (e *Engine) Sessions() []SessionStatus {
	all := make([]SessionStatus, len(e.members))
	for i, m := range e.members {
		all[i] = SessionStatus{Working: m.healthy(), ProofLeft: max(m.s.ProvenUntil()-e.loop.Now(), 0)}
	}
	return all
}

// Shed counts the requests that were refused for overload.
func (e *Engine) Shed() uint64 { return e.shed }

// Audit checks the engine's invariants. It gives believed each queue's last place that counts on a
// complete view, and a way to ask whether that view has a sequence number.
func (e *Engine) Audit(believed func(dir string, last layout.Znode, has func(seq int64) bool)) (err error) {
	for _, m := range e.members {
		reserved := 0
		m.eachRequest(func(r *Request) { reserved += r.cost })
		if reserved != m.reserved || reserved > m.room {
			return fmt.Errorf("a session has reserved %d bytes of %d, and its requests %d", m.reserved, m.room, reserved)
		}
		err = cmp.Or(err, m.table.Audit(believed))
	}
	return err
}

// Leftovers describes what an engine with no requests still keeps, or is empty.
func (e *Engine) Leftovers() string {
	for _, m := range e.members {
		queues, claims := m.table.Size()
		if left := []int{m.requests.Len(), queues, claims, m.committer.Spent(), m.committer.Pending(), e.resuming, e.watchers.Len(), len(e.tenants), e.joiners, len(e.kept), len(e.streamed.byTenant), m.noted, e.deadlocks.Len()}; slices.Max(left) > 0 {
			return fmt.Sprint("requests, queues, claims, bytes, writes, resumes, watchers, tenants, joiners, kept, streamed, noted, followed: ", left)
		}
	}
	return ""
}

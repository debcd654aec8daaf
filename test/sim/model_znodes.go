package sim

import (
	"path"
	"slices"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
)

// znode is a holder's or waiter's znode on the leader.
type znode struct {
	dir     string
	session int64
	// request is nil for an unfair turn.
	request *request
}

// committed follows the leader's tree.
func (m *model) committed(changes []memstore.Change, results []store.Result) {
	for _, result := range results {
		if result.Path != "" {
			m.created(result.Path)
		}
	}
	deleted := false
	for _, change := range changes {
		if z, known := m.znodes[change.Path]; known && change.What == link.NodeDeleted {
			delete(m.znodes, change.Path)
			m.queues[z.dir] = slices.DeleteFunc(m.queues[z.dir], func(z layout.Znode) bool { return z.Name == path.Base(change.Path) })
			if deleted = true; z.request == nil {
				m.turns[z.dir]--
				m.turnGoneAt[z.dir] = m.w.Now()
			} else {
				z.request.znodeGoneAt = m.w.Now()
				if z.request.znodes--; z.request.znodes == 0 {
					m.checkMinHold(z.request)
				}
			}
		}
	}
	for _, change := range changes {
		if change.What == link.ChildrenChanged {
			m.changedAt[change.Path] = m.w.Now()
			m.noteHeads(change.Path)
		}
	}
	if deleted {
		m.checkBacking()
	}
	if m.w.nested {
		m.noteStuck()
	}
}

func (m *model) created(at string) {
	node, err := m.w.zk.tree.Get(at)
	parsed, role := layout.ParseZnode(path.Base(at), !strings.HasPrefix(at, m.w.layout.Root+"/"))
	if err != nil || node.Stat.Owner == 0 && !parsed.Durable() ||
		strings.HasPrefix(at, m.w.layout.Sessions()) || strings.HasPrefix(at, m.w.layout.Questions()) || strings.HasPrefix(at, m.w.layout.Waits()) {
		return
	}
	z := znode{dir: path.Dir(at), session: node.Stat.Owner}
	switch {
	case role != layout.InQueue:
		return
	case parsed.Kind.IsTurn():
		m.turns[z.dir]++
	default:
		record, _ := layout.Decode[layout.Record](node.Data)
		z.request = m.byName[record.Owner]
		if z.request.znodes++; parsed.Durable() && parsed.Attempt != z.request.durableAttempt {
			z.request.durableAttempt, z.request.durableAt = parsed.Attempt, m.w.Now()
		}
	}
	m.znodes[at] = z
	index, _ := slices.BinarySearchFunc(m.queues[z.dir], parsed, inQueueOrder)
	m.queues[z.dir] = slices.Insert(m.queues[z.dir], index, parsed)
}

func (m *model) forgetZnodes() {
	clear(m.znodes)
	clear(m.queues)
	clear(m.turns)
	for _, r := range m.requests {
		r.znodes = 0
	}
}

// checkBudget looks at the size of the transaction that would end a session.
func (m *model) checkBudget(session int64) {
	if bytes := m.w.zk.tree.EphemeralBytes(session); m.w.sessionBudget > 0 && bytes > m.w.sessionBudget {
		m.w.failf(budget, "session %d has %d bytes of paths", session, bytes)
	}
}

// streamBehind returns the latest stream of a request whose znode ops would create, or nil.
func (m *model) streamBehind(ops []store.Op) *stream {
	for _, op := range ops {
		if op.Kind == store.Create {
			if record, _ := layout.Decode[layout.Record](op.Data); m.byName[record.Owner] != nil {
				return m.byName[record.Owner].stream
			}
		}
	}
	return nil
}

// checkBacking finds a lock that is free under its holder, whether or not anyone is there to take it.
func (m *model) checkBacking() {
	for _, r := range m.open {
		if r.holds() && r.znodes < len(r.names) && (!r.unfair() || m.turns[r.dirs[0]] == 0) {
			m.w.failf(lossFirst, "%s holds %q, but ZooKeeper has no znode for it", r.name, r.names)
		}
	}
}

// audit checks a broker's own invariants, and that a view which it takes for complete is.
func (m *model) audit(b *broker) {
	err := b.engine.Audit(func(dir string, last layout.Znode, has func(seq int64) bool) {
		if !slices.Contains(m.queues[dir], last) {
			return // the broker has yet to hear that its own znode is gone
		}
		for _, z := range m.queues[dir] {
			if z.Seq < last.Seq && !has(z.Seq) && !m.isLeftover(dir, z) {
				m.w.failf(invariant, "%s takes its view ahead of %s for complete, and misses %s", b.name, last.Name, z.Name)
			}
		}
	})
	if err != nil {
		m.w.failf(invariant, "%s: %v", b.name, err)
	}
}

// isLeftover reports whether a znode may have been released, and be waiting only for its deletion.
func (m *model) isLeftover(dir string, z layout.Znode) bool {
	if r := m.znodes[dir+"/"+z.Name].request; r != nil {
		return r.letGo
	}
	return slices.ContainsFunc(m.requests, func(r *request) bool { return r.unfair() && r.letGo })
}

// queueZnodes lists the znodes of all holders and waiters.
func (m *model) queueZnodes() []string {
	return slices.DeleteFunc(m.w.zk.tree.Paths(), func(at string) bool { return m.znodes[at].dir == "" })
}

// spoil excuses whoever relies on a znode that an outsider is about to delete.
func (m *model) spoil(at string) {
	if z := m.znodes[at]; z.request != nil {
		z.request.spoilt = true
	} else {
		m.spoiltTurns[z.dir] = true
	}
}

// leftovers describes what an idle world should not have, or is empty.
func (m *model) leftovers() string {
	w := m.w
	sessions, subscribers, watches := 0, 0, 0
	for _, h := range w.hosts {
		for _, t := range h.broker.transports {
			if !t.over {
				sessions, subscribers = sessions+1, subscribers+t.link.Subscribers()
			}
		}
	}
	for _, f := range w.zk.followers {
		watches += f.Watches()
	}
	for _, at := range w.zk.tree.Paths() {
		inRoot := strings.HasPrefix(at, w.layout.Root+"/")
		node, _ := w.zk.tree.Get(at)
		if !strings.HasPrefix(at, w.layout.Sessions()) && (node.Stat.Owner != 0 || m.znodes[at].dir != "" || inRoot && strings.Count(at, "/") > 2) {
			return "the znode " + at
		}
	}
	// Each session watches its bell. A shared directory stays, and so may a watch on its children.
	if subscribers != sessions || watches != sessions && !w.shares {
		return "a watch"
	}
	return ""
}

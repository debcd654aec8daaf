package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
	"github.com/lockbroker/lockbroker/lockengine/store/memstore"
)

const followerCount = 2

// ensemble is a leader and its followers, to which all brokers connect. A follower answers reads
// from its own copy, however far behind that is.
//
// The leader hears that a session lives from a handshake, or from a follower's answer to its ping.
// A write that it commits for the session does not count. The tick is the longest that ZooKeeper
// allows, and a session expires on the dot: both are the worst case for a broker.
type ensemble struct {
	w         *world
	tree      *memstore.Tree
	followers [followerCount]*follower
	sessions  []*zkSession
	// electedAt is in the future during an election.
	electedAt time.Duration
}

type follower struct {
	*memstore.Server
	name     string
	toLeader duplex
	up, down pipe
	// restarts outdates what was on its way to the leader.
	restarts    int
	connections []*connection
	heard       []*zkSession
}

type zkSession struct {
	id              int64
	broker          *broker
	touched         time.Duration
	over, forgotten bool
}

func newEnsemble(w *world) *ensemble {
	z := &ensemble{w: w, tree: memstore.NewTree()}
	for i := range z.followers {
		f := &follower{Server: memstore.NewServer(), name: fmt.Sprint("zk", i)}
		f.up.route, f.down.route = &f.toLeader.out, &f.toLeader.back
		z.followers[i] = f
	}
	z.w.After(w.upTo(w.timeout/4), z.ping)
	return z
}

func (z *ensemble) toLeader(from *follower, task func()) {
	restarts := from.restarts
	z.w.After(z.w.through(&from.up), func() {
		if restarts == from.restarts {
			task()
		}
	})
}

func (z *ensemble) toFollower(to *follower, task func()) { z.w.After(z.w.through(&to.down), task) }

// replicate has each follower repeat what the leader has just done.
func (z *ensemble) replicate(apply func(*follower)) {
	for _, f := range z.followers {
		z.toFollower(f, func() { apply(f) })
	}
}

func (z *ensemble) ping() {
	z.w.After(z.w.timeout/4, z.ping)
	z.replicate(func(f *follower) {
		if heard := f.heard; len(heard) > 0 {
			f.heard = nil
			z.toLeader(f, func() {
				for _, s := range heard {
					z.touch(s)
				}
			})
		}
	})
}

func (f *follower) hear(s *zkSession) {
	if !slices.Contains(f.heard, s) {
		f.heard = append(f.heard, s)
	}
}

func (z *ensemble) touch(s *zkSession) { s.touched = max(s.touched, z.w.Now()) }

func (z *ensemble) newSession(b *broker) *zkSession {
	s := &zkSession{id: int64(len(z.sessions) + 1), broker: b, touched: z.w.Now()}
	z.sessions = append(z.sessions, s)
	z.expireInTime(s)
	return s
}

func (z *ensemble) expireInTime(s *zkSession) {
	if left := s.touched + z.w.timeout - z.w.Now(); left > 0 && !s.over {
		z.w.After(left, func() { z.expireInTime(s) })
		return
	}
	z.end(s, "expires")
}

func (z *ensemble) end(s *zkSession, how string) {
	if s.over {
		return
	}
	s.over, s.broker.lostSessionAt = true, z.w.Now()
	z.w.logf("leader", "session %d of %s %s", s.id, s.broker.name, how)
	z.w.model.committed(z.tree.EndSession(s.id), nil)
	z.replicate(func(f *follower) {
		for _, c := range slices.Clone(f.connections) {
			if c.session == s {
				c.hangUp()
			}
		}
		f.Announce(f.Tree.EndSession(s.id))
	})
}

// commit applies a Multi. Each follower calls applied, if it is not nil, once it has too.
func (z *ensemble) commit(by string, session int64, ops []store.Op, applied func(*follower, link.Reply)) error {
	now := z.w.Now().Milliseconds() + 1
	results, changes, err := z.tree.Multi(session, now, ops)
	z.w.logMulti(by, ops, results, err)
	z.w.model.committed(changes, results)
	z.w.model.checkBudget(session)
	z.replicate(func(f *follower) {
		_, changes, _ := f.Tree.Multi(session, now, ops)
		f.Announce(changes)
		if applied != nil {
			applied(f, link.Reply{Results: results, Err: err})
		}
	})
	return err
}

// tamper changes every copy of the tree in a way that no client can.
func (z *ensemble) tamper(change func(*memstore.Tree)) {
	change(z.tree)
	z.replicate(func(f *follower) { change(f.Tree) })
}

func (f *follower) restart() {
	f.restarts++
	f.heard = nil
	for _, c := range slices.Clone(f.connections) {
		c.hangUp()
	}
}

// elect replaces the leader. The new one gives every session a whole timeout.
func (z *ensemble) elect(takes time.Duration) {
	z.electedAt = max(z.electedAt, z.w.Now()+takes)
	for _, f := range z.followers {
		f.restart()
	}
	for _, s := range z.sessions {
		s.touched = max(s.touched, z.electedAt)
	}
	z.tamper((*memstore.Tree).NextEpoch)
}

// rebuild replaces the ensemble by an empty one. It refuses the old sessions without a word, as their
// clients have seen later transactions than it has.
func (z *ensemble) rebuild(takes time.Duration) {
	z.elect(takes)
	for _, s := range z.sessions {
		s.over, s.forgotten = true, true
	}
	z.w.After(takes/2, func() {
		z.tree = memstore.NewTree()
		for _, f := range z.followers {
			f.Server = memstore.NewServer()
		}
		z.w.model.forgetZnodes()
	})
}

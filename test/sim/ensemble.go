package sim

import (
	"cmp"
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
	// skew is how far the leader's wall clock is off. wentBack says that it has been set back.
	skew     time.Duration
	wentBack bool
	steps    int
}

type follower struct {
	*memstore.Server
	name     string
	toLeader duplex
	up, down pipe
	// master is set for an observer. All its traffic passes through that follower, which pings it.
	master *follower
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
	var master *follower
	if w.observerTick > 0 {
		master = z.newFollower("master", nil)
	}
	for i := range z.followers {
		z.followers[i] = z.newFollower(fmt.Sprint("zk", i), master)
	}
	return z
}

func (z *ensemble) newFollower(name string, master *follower) *follower {
	f := &follower{Server: memstore.NewServer(), name: name, master: master}
	f.up.route, f.down.route = &f.toLeader.out, &f.toLeader.back
	z.w.After(z.w.upTo(z.halfTick()), func() { z.ping(f) })
	return f
}

func (z *ensemble) halfTick() time.Duration { return cmp.Or(z.w.observerTick, z.w.timeout/2) / 2 }

// anyLink picks one of the links between a server and the leader.
func (z *ensemble) anyLink(f *follower) *duplex {
	if f.master != nil {
		f = pick(z.w, f, f.master)
	}
	return &f.toLeader
}

func (z *ensemble) toLeader(from *follower, task func()) {
	if from.master == nil {
		z.sendUp(from, task)
		return
	}
	z.sendUp(from, func() { z.sendUp(from.master, task) })
}

func (z *ensemble) sendUp(from *follower, task func()) {
	restarts := from.restarts
	z.w.After(z.w.through(&from.up), func() {
		if restarts == from.restarts {
			task()
		}
	})
}

func (z *ensemble) toFollower(to *follower, task func()) {
	if to.master == nil {
		z.sendDown(to, task)
		return
	}
	z.sendDown(to.master, func() { z.sendDown(to, task) })
}

func (z *ensemble) sendDown(to *follower, task func()) { z.w.After(z.w.through(&to.down), task) }

// replicate has each follower repeat what the leader has just done.
func (z *ensemble) replicate(apply func(*follower)) {
	for _, f := range z.followers {
		z.toFollower(f, func() { apply(f) })
	}
}

func (z *ensemble) ping(f *follower) {
	z.w.After(z.halfTick(), func() { z.ping(f) })
	z.sendDown(f, func() {
		if heard := f.heard; len(heard) > 0 {
			f.heard = nil
			z.sendUp(f, func() {
				for _, s := range heard {
					if f.master != nil {
						f.master.hear(s)
					} else {
						z.touch(s)
					}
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
	now := (1000*time.Hour + z.w.Now() + z.skew).Milliseconds()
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
		if f.restart(); f.master != nil {
			f.master.restart()
		}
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

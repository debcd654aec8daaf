// Package sweep deletes the directories of names that nobody uses.
package sweep

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// linger is how long an unused directory is kept, in case its name is used again.
	linger = time.Second
	// sharedLinger is for a name that several sessions use. Each deletion makes the others guess wrong.
	sharedLinger = 5 * time.Second
	// oneOffCrowd is how many names that were used once bring the sweep of the earlier ones forward.
	// Directories that die young cost ZooKeeper less, and spoil fewer guesses of other brokers.
	oneOffCrowd = 750
	// maxLooks is how long a session follows a directory that others go on using. Meanwhile it knows
	// that the directory exists. Whoever leaves it last finds it empty.
	maxLooks = 8
)

// Sweeper deletes the directories that one session has stopped using.
type Sweeper struct {
	s              *session.Session
	lastZxid       func() int64
	oneOffs        *loop.Aging[*queue.Queue]
	reused, shared *loop.Aging[idle]
}

// idle is a queue that nobody has used since a time.
type idle struct {
	q     *queue.Queue
	since loop.Time
	looks int
	// mark is a transaction from before the wait for the next look.
	mark int64
}

// New returns a sweeper with nothing to do. lastZxid gives the session's latest write.
func New(s *session.Session, lastZxid func() int64) *Sweeper {
	w := &Sweeper{s: s, lastZxid: lastZxid}
	w.oneOffs = loop.NewAging(s, linger, w.sweepOneOffs)
	w.reused, w.shared = loop.NewAging(s, linger, w.sweepReused), loop.NewAging(s, sharedLinger, w.sweepReused)
	return w
}

// Idle takes a queue that nobody uses.
func (w *Sweeper) Idle(q *queue.Queue) {
	switch i := (idle{q: q, since: q.IdleSince(), mark: w.lastZxid()}); {
	case q.Met():
		w.shared.Add(i)
	case !q.OneOff():
		w.reused.Add(i)
	case w.oneOffs.Add(q) == oneOffCrowd:
		w.oneOffs.Hurry()
	}
}

// sweepOneOffs reads nothing. The version spares a directory that another session has joined.
func (w *Sweeper) sweepOneOffs(queues []*queue.Queue) {
	var ops []store.Op
	for _, q := range queues {
		if q.OneOff() {
			q.Forget()
			ops = append(ops, store.Op{Kind: store.Delete, Path: q.Dir().Path})
		} else {
			w.Idle(q)
		}
	}
	w.s.Took(count.SweptUnread)
	deleteMost(w.s, ops, func(path string) {
		queues[slices.IndexFunc(queues, func(q *queue.Queue) bool { return q.Dir().Path == path })].Recall()
	}, func() {})
}

// sweepReused deletes a directory once it has been empty and unchanged for a while. Other brokers count
// on that when they join one that they have just left.
func (w *Sweeper) sweepReused(due []idle) {
	due = slices.DeleteFunc(due, func(i idle) bool { return !w.stillIdle(i) })
	var ops []store.Op
	loop.Each(due, func(i idle, next func()) {
		w.s.For(session.Chores).Get(i.q.Dir().Path, func(dir store.Node, err error) {
			switch unchanged := dir.Stat.Pzxid <= i.mark; {
			case !w.stillIdle(i):
			case err == nil && unchanged && dir.Stat.NumChildren == 0:
				i.q.Forget()
				ops = append(ops, store.Op{Kind: store.Delete, Path: i.q.Dir().Path, Version: dir.Stat.Version})
			case err != nil || unchanged || i.looks == maxLooks:
				i.q.Forget()
			default:
				i.q.Meet()
				w.shared.Add(idle{q: i.q, since: i.since, looks: i.looks + 1, mark: dir.Stat.Pzxid})
			}
			next()
		})
	}, func() { deleteMost(w.s, ops, nil, func() {}) })
}

// stillIdle deals with the queue if it returns false.
func (w *Sweeper) stillIdle(i idle) bool {
	switch q := i.q; {
	case w.s.State() == session.Over:
	case q.InUse():
		q.Keep()
	case q.IdleSince() != i.since:
		w.Idle(q)
	case q.Dir().Shared() || q.Seized():
		q.Forget()
	default:
		return true
	}
	return false
}

// All sweeps queues at once, for a session that is about to end.
func (w *Sweeper) All(queues []*queue.Queue, done func()) {
	var dirs []string
	for _, q := range queues {
		if !q.Dir().Shared() && !q.InUse() {
			dirs = append(dirs, q.Dir().Path)
		}
	}
	deleteEmpty(w.s, dirs, done)
}

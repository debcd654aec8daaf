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
	// oneOffCrowd is how many names that were used once bring the sweep of the earlier ones forward.
	// Directories that die young cost ZooKeeper less, and spoil fewer guesses of other brokers.
	oneOffCrowd = 750
	// maxLooks is how long a session follows a directory that others go on using. Meanwhile it knows
	// that the directory exists. Whoever leaves it last finds it empty.
	maxLooks = 8
)

// Sweeper deletes the directories that one session has stopped using.
type Sweeper struct {
	s       *session.Session
	oneOffs *loop.Aging[*queue.Queue]
	reused  *loop.Aging[idle]
}

// idle is a queue that nobody has used since a time.
type idle struct {
	q     *queue.Queue
	since loop.Time
	looks int
	// seen is the directory at the last look.
	seen store.Stat
}

// New returns a sweeper with nothing to do.
func New(s *session.Session) *Sweeper {
	w := &Sweeper{s: s}
	w.oneOffs, w.reused = loop.NewAging(s, linger, w.sweepOneOffs), loop.NewAging(s, linger, w.sweepReused)
	return w
}

// Idle takes a queue that nobody uses.
func (w *Sweeper) Idle(q *queue.Queue) {
	if !q.OneOff() {
		w.reused.Add(idle{q: q, since: q.IdleSince()})
	} else if w.oneOffs.Add(q) == oneOffCrowd {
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
			switch empty := dir.Stat.NumChildren == 0; {
			case !w.stillIdle(i):
			case err == nil && empty && (dir.Stat == i.seen || i.q.Unmet(dir.Stat.Version)):
				i.q.Forget()
				ops = append(ops, store.Op{Kind: store.Delete, Path: i.q.Dir().Path, Version: dir.Stat.Version})
			case err != nil || dir.Stat == i.seen || i.looks == maxLooks:
				i.q.Forget()
			default:
				w.reused.Add(idle{q: i.q, since: i.since, looks: i.looks + 1, seen: dir.Stat})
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
	case q.Dir().Shared():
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

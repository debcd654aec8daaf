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
	// version is the directory's, once it has been found empty.
	version int32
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

func (w *Sweeper) sweepOneOffs(queues []*queue.Queue) {
	w.sweepUnread(slices.DeleteFunc(queues, func(q *queue.Queue) bool {
		if !q.OneOff() {
			w.Idle(q)
		}
		return !q.OneOff()
	}))
}

// sweepUnread is for directories that seem to be ours alone. The version spares one that another session has joined.
func (w *Sweeper) sweepUnread(queues []*queue.Queue) {
	var ops []store.Op
	for _, q := range queues {
		q.Forget()
		ops = append(ops, store.Op{Kind: store.Delete, Path: q.Dir().Path, Version: q.Version()})
	}
	w.s.Took(count.SweptUnread)
	deleteMost(w.s, ops, func(path string) {
		queues[slices.IndexFunc(queues, func(q *queue.Queue) bool { return q.Dir().Path == path })].Recall()
	}, func() {})
}

// sweepReused deletes a directory once it has been empty and unchanged for a while. Other brokers count
// on that when they join one that they have just left.
func (w *Sweeper) sweepReused(due []idle) {
	var alone []*queue.Queue
	var doubtful []idle
	for _, i := range due {
		switch {
		case !w.stillIdle(i):
		case i.q.Alone():
			alone = append(alone, i.q)
		default:
			doubtful = append(doubtful, i)
		}
	}
	if len(alone) > 0 {
		w.sweepUnread(alone)
	}
	w.look(doubtful)
}

func (w *Sweeper) look(due []idle) {
	var empty []idle
	loop.Each(due, func(i idle, next func()) {
		w.s.For(session.Chores).Get(i.q.Dir().Path, func(dir store.Node, err error) {
			switch unchanged := dir.Stat.Pzxid <= i.mark; {
			case !w.stillIdle(i):
			case err == nil && unchanged && dir.Stat.NumChildren == 0:
				i.version = dir.Stat.Version
				empty = append(empty, i)
			case err != nil || unchanged || i.looks == maxLooks:
				i.q.Forget()
			default:
				i.q.Meet()
				w.shared.Add(idle{q: i.q, since: i.since, looks: i.looks + 1, mark: dir.Stat.Pzxid})
			}
			next()
		})
	}, func() {
		// A queue that was forgotten any sooner would take its directory for gone while it is still there.
		var ops []store.Op
		for _, i := range empty {
			if w.stillIdle(i) {
				i.q.Forget()
				ops = append(ops, store.Op{Kind: store.Delete, Path: i.q.Dir().Path, Version: i.version})
			}
		}
		deleteMost(w.s, ops, nil, func() {})
	})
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

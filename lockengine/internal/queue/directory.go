package queue

import (
	"path"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// sureFor is how long a directory is sure to stay after this session's last znode has left it. No
// broker sweeps one that it has seen change within twice as long.
const sureFor = 500 * time.Millisecond

// directory is what the session remembers of a directory, also between requests. All of it is guesses.
type directory struct {
	exists    bool
	sureUntil loop.Time
	// version is what the directory's would be if no other session joined.
	version int32
	// uses counts the requests, and made is set if one of them created the directory.
	uses    int
	made    bool
	wasBusy bool
	// met is set once another session is known to use the name.
	met       bool
	tenure    tenure
	idleSince loop.Time
	reported  bool
}

// tenure follows a durable lease that has a directory to itself, until the next join.
type tenure uint8

const (
	joined tenure = iota
	seized
	vacated
)

// sureToExist reports whether a join can share a Multi with writes that must not be held up.
func (q *Queue) sureToExist() bool {
	return q.directory.exists && (q.view.own > 0 || q.t.s.Now() < q.directory.sureUntil)
}

// WasBusy guesses that the next try will fail, as the last one did.
func (q *Queue) WasBusy() bool { return q.directory.wasBusy }

// NoteBusy sets that guess. A holder's leaving this session ends it too.
func (q *Queue) NoteBusy(busy bool) { q.directory.wasBusy = busy }

func (q *Queue) becameIdle() {
	if q.directory.idleSince = q.t.s.Now(); !q.directory.reported {
		q.directory.reported = true
		q.t.s.Soon(func() { q.t.listener.Idle(q) })
	}
}

// IdleSince is when the queue was last in use.
func (q *Queue) IdleSince() loop.Time { return q.directory.idleSince }

// OneOff reports whether the directory has had one request, which made it, met nobody and has gone.
func (q *Queue) OneOff() bool {
	d := &q.directory
	return q.Alone() && !q.InUse() && (d.tenure == vacated || (d.tenure == joined && d.uses == 1))
}

// Alone reports whether this session has made the directory, and met nobody in it.
func (q *Queue) Alone() bool { return q.directory.made && !q.Met() }

// Version is the directory's, if the session is alone there.
func (q *Queue) Version() int32 { return q.directory.version }

// Seized reports whether a durable lease has the directory. Whoever ends that lease sweeps it.
func (q *Queue) Seized() bool { return q.directory.tenure == seized }

// Met reports whether other sessions seem to use the name too.
func (q *Queue) Met() bool { return q.directory.met || q.listing.sent > 0 }

// Meet takes note that they do.
func (q *Queue) Meet() { q.directory.met = true }

// Keep answers Idle for a queue that is in use again.
func (q *Queue) Keep() { q.directory.reported = false }

// Forget answers Idle for a queue that is not.
func (q *Queue) Forget() { delete(q.t.queues, q.dir.Name) }

// Recall makes the name of a forgotten queue Idle again.
func (q *Queue) Recall() { q.t.Open(q.dir).Close() }

// A directory with more children than this is taken for a parent of locks without listing it.
const maxInspectedParent = 2000

// makeSharedDir creates a shared lock directory, unless that would put it inside another lock's:
// Curator would sort it among the waiters, and go-zookeeper would fail on it.
func (q *Queue) makeSharedDir(done func(*fault.Error)) {
	var ancestors []string
	for at := path.Dir(q.dir.Path); len(at) > len(q.dir.SharedUnder); at = path.Dir(at) {
		ancestors = append(ancestors, at)
	}
	outer := ""
	loop.Each(ancestors, func(at string, next func()) {
		q.isLockDir(at, func(is bool) {
			if is {
				outer = max(outer, at)
			}
			next()
		})
	}, func() {
		if outer != "" {
			done(fault.Errorf(fault.KindMismatch, "%s cannot be a lock: it is inside the lock directory %s, "+
				"where other lock libraries would trip over it", q.dir.Path, outer))
			return
		}
		q.t.s.MakePath(q.dir.Path, []byte(layout.SharedLockMark), func(err error) { done(fault.Refusal(err)) })
	})
}

func (q *Queue) isLockDir(at string, done func(bool)) {
	q.reader().Get(at, func(dir store.Node, err error) {
		marked := string(dir.Data) == layout.SharedLockMark
		if err != nil || marked || dir.Stat.NumChildren > maxInspectedParent {
			done(marked)
			return
		}
		q.reader().Children(at, func(children []string, _ error) { done(len(layout.Queue(children, true)) > 0) })
	})
}

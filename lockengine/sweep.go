package lockengine

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// idleLinger is how long an unused directory is kept, in case its name is used again.
	idleLinger = time.Second
	// sweepChunk bounds one Multi of deletions, which delays the locks behind it.
	sweepChunk = 1000
	// oneOffCrowd is how many names that were used once bring the sweep of the earlier ones forward.
	// Directories that die young cost ZooKeeper less, and no burst of deletions builds up.
	oneOffCrowd = 750
	// orphanPoll is how often a broker looks whether a session has ended.
	orphanPoll = 10 * time.Second
	// orphanRescan bounds the life of a directory that every other way has missed.
	orphanRescan = 10 * time.Minute
)

func (s *session) planSweep(q *queue) {
	q.idleSince = s.loop.Now()
	if q.sweepPlanned || s.over {
		return
	}
	if q.sweepPlanned = true; q.oneOff() {
		s.oneOffs.add(q)
	} else {
		s.idle.add(q)
	}
}

// oneOff reports whether the name has had one request, which met nobody.
func (q *queue) oneOff() bool { return !q.reused && q.listing.sent == 0 }

// sweepIdle deletes the directories that this session has stopped using. Whoever leaves a
// directory last finds it empty.
func (s *session) sweepIdle(queues []*queue) {
	var likely, doubtful []string
	for _, q := range queues {
		q.sweepPlanned = false
		switch {
		case !q.unused():
		case !q.oneOff() && s.loop.Now()-q.idleSince < idleLinger:
			q.sweepPlanned = true
			s.idle.add(q)
		default:
			delete(s.queues, q.dir.Name)
			q.solitude.end()
			if q.dir.Shared() {
				continue
			}
			if q.listing.sent == 0 && q.dirExists { // it never met another session there
				likely = append(likely, q.dir.Path)
			} else {
				doubtful = append(doubtful, q.dir.Path)
			}
		}
	}
	s.deleteEmpty(doubtful, func() {})
	inChunks(likely, func(paths []string, next func()) {
		s.repeatable(deletions(paths), func(err error) {
			if err != nil {
				s.deleteEmpty(paths, next)
				return
			}
			next()
		})
	}, func() {})
}

// deleteEmpty reads directories and deletes the empty ones.
func (s *session) deleteEmpty(dirs []string, done func()) {
	inChunks(dirs, func(paths []string, next func()) {
		var empty []string
		each(paths, func(path string, next func()) {
			s.get(path, func(dir store.Node, err error) {
				if err == nil && dir.Stat.NumChildren == 0 {
					empty = append(empty, path)
				}
				next()
			})
		}, func() { s.deleteMost(empty, next) })
	}, done)
}

// deleteMost deletes directories, leaving those that have been filled or deleted meanwhile.
func (s *session) deleteMost(paths []string, done func()) {
	if len(paths) == 0 {
		done()
		return
	}
	s.repeatable(deletions(paths), func(err error) {
		var refusal *store.OpError
		if !errors.As(err, &refusal) {
			done()
			return
		}
		s.deleteEmpty(slices.Delete(paths, refusal.Index, refusal.Index+1), done)
	})
}

func deletions(paths []string) []store.Op {
	ops := make([]store.Op, len(paths))
	for i, path := range paths {
		ops[i] = deletion(path)
	}
	return ops
}

// inChunks runs step on one chunk of paths after another.
func inChunks(paths []string, step func(chunk []string, next func()), done func()) {
	if len(paths) == 0 {
		done()
		return
	}
	size := min(len(paths), sweepChunk)
	step(paths[:size:size], func() { inChunks(paths[size:], step, done) })
}

// orphanSweeper deletes the directories that dead sessions left. Only the broker with the lowest
// session scans, and only after a session has come or gone.
type orphanSweeper struct {
	engine   *Engine
	alarm    loop.Alarm
	scanning *session
	// scanned identifies the state of the sessions directory at the last complete scan.
	scanned   store.Stat
	scannedAt loop.Time
}

func (o *orphanSweeper) start(e *Engine) {
	o.engine = e
	o.alarm.Set(e.loop, orphanPoll, o.poll)
}

func (o *orphanSweeper) poll() {
	e := o.engine
	o.alarm.Set(e.loop, orphanPoll, o.poll)
	s, err := e.healthySession()
	if err != nil || (o.scanning != nil && !o.scanning.over) {
		return
	}
	o.scanning = s
	done := func() { o.scanning = nil }
	s.get(e.layout.Sessions(), func(dir store.Node, err error) {
		if err != nil || (dir.Stat == o.scanned && e.loop.Now()-o.scannedAt < orphanRescan) {
			done()
			return
		}
		s.children(e.layout.Sessions(), func(sessions []string, _ error) {
			if len(sessions) == 0 || !slices.ContainsFunc(e.sessions, func(own *session) bool {
				return own.name != "" && strings.HasPrefix(slices.Min(sessions), own.name)
			}) {
				done()
				return
			}
			o.scan(s, 0, func() {
				o.scanned, o.scannedAt = dir.Stat, e.loop.Now()
				done()
			})
		})
	})
}

func (o *orphanSweeper) scan(s *session, bucket int, done func()) {
	if bucket == layout.Buckets {
		done()
		return
	}
	path := o.engine.layout.Bucket(bucket)
	s.children(path, func(segments []string, _ error) {
		var dirs []string
		for _, segment := range segments {
			if name, ok := layout.NameOf(segment); !ok || !o.engine.knows(name) {
				dirs = append(dirs, path+"/"+segment)
			}
		}
		s.deleteEmpty(dirs, func() { o.scan(s, bucket+1, done) })
	})
}

// knows reports whether a session has a queue for the name, and so will sweep it itself.
func (e *Engine) knows(name string) bool {
	return slices.ContainsFunc(e.sessions, func(s *session) bool { return s.queues[name] != nil })
}

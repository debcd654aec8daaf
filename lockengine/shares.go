package lockengine

import (
	"errors"
	"slices"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// A directory with more children than this is taken for a parent of locks without listing it.
const maxInspectedParent = 2000

// makeSharedDir creates a shared lock directory, unless that would put it inside another lock's:
// Curator would sort it among the waiters, and go-zookeeper would fail on it.
func (q *queue) makeSharedDir(done func(*Error)) {
	var ancestors []string
	for path, _ := splitPath(q.dir.Path); len(path) > len(q.dir.SharedUnder); path, _ = splitPath(path) {
		ancestors = append(ancestors, path)
	}
	outer := ""
	each(ancestors, func(path string, next func()) {
		q.s.isLockDir(path, func(is bool) {
			if is {
				outer = max(outer, path)
			}
			next()
		})
	}, func() {
		if outer != "" {
			done(Errorf(KindMismatch, "%s cannot be a lock: it is inside the lock directory %s, "+
				"where other lock libraries would trip over it", q.dir.Path, outer))
			return
		}
		q.s.makePath(q.dir.Path, []byte(layout.SharedLockMark), func(err error) { done(refusalOf(err)) })
	})
}

func (s *session) isLockDir(path string, done func(bool)) {
	s.get(path, func(dir store.Node, err error) {
		marked := string(dir.Data) == layout.SharedLockMark
		if err != nil || marked || dir.Stat.NumChildren > maxInspectedParent {
			done(marked)
			return
		}
		s.children(path, func(children []string, _ error) { done(len(queueAmong(children, true)) > 0) })
	})
}

// rival is an older session with other shares. It would keep some names in other directories, so
// both could grant them. The younger session yields those names until the older has gone.
type rival struct {
	name   string
	shares layout.Shares
	watch  watch
}

func (s *session) findRivals(done func(error)) {
	dir, own := s.engine.layout.Sessions(), s.engine.layout.Shares
	s.children(dir, func(children []string, err error) {
		var paths []string
		for _, child := range children {
			// Sessions without shares all agree, so among them nothing needs reading.
			if strings.HasSuffix(child, layout.SharesSuffix) ||
				(len(own) > 0 && !strings.Contains(child, ".") && !slices.Contains(children, child+layout.SharesSuffix)) {
				paths = append(paths, child)
			}
		}
		if err != nil || len(paths) == 0 {
			done(err)
			return
		}
		s.get(s.path(), func(self store.Node, err error) {
			each(paths, func(child string, next func()) {
				s.get(dir+"/"+child, func(node store.Node, readErr error) {
					if readErr == nil && node.Stat.Czxid < self.Stat.Czxid {
						s.considerRival(child, node.Data)
					} else if readErr != nil && !errors.Is(readErr, store.ErrNoNode) {
						err = readErr
					}
					next()
				})
			}, func() { done(err) })
		})
	})
}

func (s *session) considerRival(child string, data []byte) {
	name, hasShares := strings.CutSuffix(child, layout.SharesSuffix)
	r := &rival{name: name}
	if hasShares {
		r.shares, _ = layout.Decode[layout.Shares](data)
	}
	if !slices.Equal(r.shares, s.engine.layout.Shares) {
		s.rivals = append(s.rivals, r)
		s.watchRival(r)
	}
}

func (s *session) watchRival(r *rival) {
	r.watch.onData(s, s.engine.layout.Sessions()+"/"+r.name+layout.BellSuffix, func(_ store.Node, err error) {
		if errors.Is(err, store.ErrNoNode) {
			s.rivals = slices.DeleteFunc(s.rivals, func(other *rival) bool { return other == r })
		} else if err != nil {
			s.after(retryDelay, func() { s.watchRival(r) })
		}
	}, func(store.Event) { s.watchRival(r) })
}

// yieldToRivals applies to the requests that came before the session knew its rivals.
func (s *session) yieldToRivals() {
	for _, r := range s.requests.all() {
		for _, q := range r.queues {
			if err := s.engine.objectionOfRivals([]layout.Dir{q.dir}); err != nil {
				r.fail(err)
			}
		}
	}
}

func (e *Engine) objectionOfRivals(dirs []layout.Dir) *Error {
	for _, s := range e.sessions {
		for _, r := range s.rivals {
			for _, dir := range dirs {
				theirs, _ := r.shares.Of(dir.Name)
				if ours, _ := e.layout.Shares.Of(dir.Name); ours != theirs {
					return Errorf(NoZooKeeper, "an older broker (ZooKeeper session %s) has another --share for %q, "+
						"so this one cannot serve that name until the older has gone", r.name, dir.Name)
				}
			}
		}
	}
	return nil
}

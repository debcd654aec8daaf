package inspect

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// restPerZnode follows a shared read, so that a long queue takes a bounded part of the broker's time.
const (
	restPerZnode = 8 * time.Microsecond
	shortestRest = 2 * time.Millisecond
)

// shared runs one read for each key at a time. Whoever asks meanwhile shares the next, which is as new
// as a read of their own would be.
type shared[T any] struct {
	loop    loop.Loop
	waiting map[string][]func(T)
}

func newShared[T any](l loop.Loop) *shared[T] {
	return &shared[T]{loop: l, waiting: map[string][]func(T){}}
}

// read gives its result and the length of the queue that it was about.
type read[T any] func(done func(result T, znodes int))

func (s *shared[T]) ask(key string, start read[T], done func(T)) {
	waiting, running := s.waiting[key]
	if s.waiting[key] = append(waiting, done); !running {
		s.loop.Soon(func() { s.run(key, start) })
	}
}

func (s *shared[T]) run(key string, start read[T]) {
	due := s.waiting[key]
	if len(due) == 0 {
		delete(s.waiting, key)
		return
	}
	s.waiting[key] = nil
	start(func(result T, znodes int) {
		for _, done := range due {
			done(result)
		}
		again := func() { s.run(key, start) }
		if rest := time.Duration(znodes) * restPerZnode; rest >= shortestRest {
			s.loop.After(rest, again)
		} else {
			s.loop.Soon(again)
		}
	})
}

// listing is a directory's children at one moment. Those who share it must not change it.
type listing struct {
	children []string
	queue    []layout.Znode
	err      error
	// byID and named are built when they are first needed.
	byID  map[string][]layout.Znode
	named map[string]bool
}

func (in *Inspector) list(class session.Class, dir layout.Dir, done func(*listing)) {
	in.listings[class].ask(dir.Path, func(done func(*listing, int)) {
		in.s.For(class).Children(dir.Path, func(children []string, err error) {
			done(&listing{children: children, queue: layout.Queue(children, dir.Shared()), err: err}, len(children))
		})
	}, done)
}

func (l *listing) index() {
	if l.byID != nil {
		return
	}
	l.byID, l.named = map[string][]layout.Znode{}, map[string]bool{}
	for _, z := range l.queue {
		l.byID[z.ID] = append(l.byID[z.ID], z)
	}
	for _, child := range l.children {
		l.named[child] = true
	}
}

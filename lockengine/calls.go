package lockengine

import (
	"errors"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// The calls in this file wait out a broken connection and try again, so their callers never see
// ErrDisconnected. If the session ends first, they are never answered.

func (s *session) whenConnected(task func()) {
	switch {
	case s.over:
	case s.connected:
		task()
	default:
		s.onReconnect = append(s.onReconnect, task)
	}
}

func (s *session) after(delay time.Duration, task func()) {
	s.loop.After(delay, func() { s.whenConnected(task) })
}

func persist[T any](s *session, call func(done func(T, error)), done func(T, error)) {
	s.whenConnected(func() {
		call(func(result T, err error) {
			if errors.Is(err, store.ErrDisconnected) {
				persist(s, call, done)
				return
			}
			done(result, err)
		})
	})
}

func (s *session) get(path string, done func(store.Node, error)) {
	persist(s, func(done func(store.Node, error)) { s.conn.Get(path, done) }, done)
}

func (s *session) children(path string, done func([]string, error)) {
	persist(s, func(done func([]string, error)) { s.conn.Children(path, done) }, done)
}

// repeatable sends a Multi outside the lane. It must do no harm if it commits twice or late.
func (s *session) repeatable(ops []store.Op, done func(error)) {
	persist(s,
		func(done func([]store.Result, error)) { s.conn.Multi(ops, done) },
		func(_ []store.Result, err error) { done(err) })
}

// watch is a watch that has been asked for. Its zero value is none.
type watch struct {
	attempt *watchAttempt
}

type watchAttempt struct {
	cancel    func()
	cancelled bool
}

func (w *watch) active() bool { return w.attempt != nil }

func (w *watch) stop() {
	if a := w.attempt; a != nil {
		w.attempt, a.cancelled = nil, true
		if a.cancel != nil {
			a.cancel()
		}
	}
}

// onData reads a znode and watches it. The watch is no longer active once the read has failed or
// fired has been called.
func (w *watch) onData(s *session, path string, done func(store.Node, error), fired func(store.Event)) {
	startWatch(w, s, s.conn.Watch, path, done, fired)
}

func (w *watch) onChildren(s *session, path string, done func([]string, error), fired func(store.Event)) {
	startWatch(w, s, s.conn.WatchChildren, path, done, fired)
}

func startWatch[T any](
	w *watch, s *session,
	call func(string, func(T, error), func(store.Event)) func(),
	path string, done func(T, error), fired func(store.Event),
) {
	w.stop()
	a := &watchAttempt{}
	w.attempt = a
	persist(s, func(done func(T, error)) {
		if !a.cancelled {
			a.cancel = call(path, done, func(event store.Event) {
				w.attempt = nil
				fired(event)
			})
		}
	}, func(result T, err error) {
		if err != nil {
			w.attempt = nil
		}
		done(result, err)
	})
}

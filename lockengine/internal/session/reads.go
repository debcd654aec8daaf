package session

import (
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Class is whom a read serves. Each has a line of its own, so that none can hold up another.
type Class uint8

// The classes of reads.
const (
	Locks Class = iota
	// Guesses are checked before they are written.
	Guesses
	Queries
	Chores
)

var readsInFlight = [...]int{Locks: 128, Guesses: 64, Queries: 48, Chores: 16}

type line struct {
	inFlight int
	waiting  []func()
}

// Reader makes reads that wait out a broken connection, so their callers never see ErrDisconnected.
// If the session ends first, they are never answered.
type Reader struct {
	s      *Session
	class  Class
	wanted func() bool
}

// For returns the reader of a class.
func (s *Session) For(class Class) Reader { return Reader{s: s, class: class} }

// While returns a reader that neither sends nor answers a read that is no longer wanted.
func (r Reader) While(wanted func() bool) Reader { return Reader{r.s, r.class, wanted} }

// Get reads a znode.
func (r Reader) Get(path string, done func(store.Node, error)) {
	read(r, func(done func(store.Node, error)) { r.s.conn.Get(path, done) }, done)
}

// Children lists a znode's children. A missing znode has none.
func (r Reader) Children(path string, done func([]string, error)) {
	read(r, func(done func([]string, error)) { r.s.conn.Children(path, done) }, func(children []string, err error) {
		done(children, UnlessMissing(err))
	})
}

// UnlessMissing returns err, or nil if it only says that a znode does not exist.
func UnlessMissing(err error) error {
	if errors.Is(err, store.ErrNoNode) {
		return nil
	}
	return err
}

// Wanted reports whether the reader still reads.
func (r Reader) Wanted() bool { return r.wanted == nil || r.wanted() }

func read[T any](r Reader, call func(done func(T, error)), done func(T, error)) {
	l := &r.s.lines[r.class]
	l.waiting = append(l.waiting, func() {
		if !r.Wanted() {
			return
		}
		l.inFlight++
		call(func(result T, err error) {
			l.inFlight--
			if errors.Is(err, store.ErrDisconnected) {
				read(r, call, done)
				return
			}
			if r.s.sendReads(r.class); r.Wanted() {
				done(result, err)
			}
		})
	})
	r.s.sendReads(r.class)
}

func (s *Session) sendReads(class Class) {
	for l := &s.lines[class]; s.connected && len(l.waiting) > 0 && l.inFlight < readsInFlight[class]; {
		send := l.waiting[0]
		l.waiting[0], l.waiting = nil, l.waiting[1:]
		send()
	}
}

// Watch is a watch that has been asked for. Its zero value is none.
type Watch struct{ attempt *attempt }

// attempt has a cancel once its read has been answered.
type attempt struct{ cancel func() }

// Active is true until the read has failed, the watch has fired, or Stop.
func (w *Watch) Active() bool { return w.attempt != nil }

// Stop makes sure that neither callback runs.
func (w *Watch) Stop() {
	if w.attempt != nil && w.attempt.cancel != nil {
		w.attempt.cancel()
	}
	w.attempt = nil
}

// OnData reads a znode and watches it.
func (w *Watch) OnData(r Reader, path string, done func(store.Node, error), fired func(store.Event)) {
	watch(w, r, r.s.conn.Watch, path, done, fired)
}

// OnChildren lists a znode's children and watches them.
func (w *Watch) OnChildren(r Reader, path string, done func([]string, error), fired func(store.Event)) {
	watch(w, r, r.s.conn.WatchChildren, path, done, fired)
}

func watch[T any](
	w *Watch, r Reader, call func(string, func(T, error), func(store.Event)) func(),
	path string, done func(T, error), fired func(store.Event),
) {
	w.Stop()
	a := &attempt{}
	w.attempt = a
	read(r.While(func() bool { return w.attempt == a }), func(done func(T, error)) {
		var cancel func()
		// A cancelled read would never be answered, and so keep its place among those in flight.
		cancel = call(path, func(result T, err error) {
			if w.attempt != a {
				cancel()
			} else if err == nil {
				a.cancel = cancel
			}
			done(result, err)
		}, func(event store.Event) {
			w.attempt = nil
			fired(event)
		})
	}, func(result T, err error) {
		if err != nil {
			w.attempt = nil
		}
		done(result, err)
	})
}

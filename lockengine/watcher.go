package lockengine

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// watchGap spaces the reads of a watched name, more so in a long queue.
	watchGap = 20 * time.Millisecond
	// A watch on a missing znode can never be taken back, so a name without a directory is polled.
	absentPoll = 200 * time.Millisecond
)

// Observer hears a name's states. Its methods must not block or call the engine.
type Observer interface {
	// Changed gets the latest state, which other observers share.
	Changed(*State)
	Ended(*Error)
}

// watcher follows one name for all of a broker's observers.
type watcher struct {
	s         *session
	dir       layout.Dir
	observers []Observer
	latest    *State
	known     map[string]Contender

	children, head watch
	headName       string
	alarm          loop.Alarm
	reading, dirty bool
	stopped        bool
}

// Watch tells an observer a name's state now and as it changes, until stop is called.
func (e *Engine) Watch(name string, o Observer) (stop func(), err *Error) {
	dir, err := e.dirOf(name)
	if err != nil {
		return nil, err
	}
	s, err := e.healthySession()
	if err != nil {
		return nil, err
	}
	w := e.watchers[name]
	if w == nil {
		w = &watcher{s: s, dir: dir, reading: true}
		e.watchers[name] = w
		s.lane.barrier(w.read)
	}
	w.observers = append(w.observers, o)
	if w.latest != nil {
		o.Changed(w.latest)
	}
	return func() {
		w.observers = slices.DeleteFunc(w.observers, func(other Observer) bool { return other == o })
		if len(w.observers) == 0 {
			w.end(nil)
		}
	}, nil
}

func (w *watcher) read() {
	if w.stopped {
		return
	}
	w.reading, w.dirty = true, false
	w.children.onChildren(w.s, w.dir.Path, func(children []string, err error) {
		absent := errors.Is(err, store.ErrNoNode)
		if err != nil && !absent {
			w.end(refusedBy(err))
			return
		}
		w.s.describe(w.dir, queueAmong(children, w.dir.Shared()), complete, w.known, func(state State) {
			if w.stopped {
				return
			}
			w.reading = false
			w.publish(&state)
			if absent {
				w.alarm.Set(w.s.loop, absentPoll, w.read)
			} else if w.dirty {
				w.changed(store.Changed)
			}
		})
	}, w.changed)
}

func (w *watcher) changed(store.Event) {
	if w.dirty = true; !w.reading && !w.alarm.IsSet() {
		w.alarm.Set(w.s.loop, watchGap+time.Duration(w.latest.WaiterCount)*updateGapPerEntry, w.read)
	}
}

func (w *watcher) publish(state *State) {
	w.known = map[string]Contender{}
	for _, c := range slices.Concat(state.Holders, state.Waiters) {
		w.known[c.Name] = c
	}
	// The first holder's record changes when it is revoked, or when a turn has been passed.
	if len(state.Holders) > 0 {
		head := state.Holders[0]
		delete(w.known, head.Name)
		if !w.head.active() || w.headName != head.Name {
			w.headName = head.Name
			w.head.onData(w.s, w.dir.Path+"/"+head.Name, func(node store.Node, err error) {
				if err == nil && contenderOf(head.Znode, node) != head {
					w.changed(store.Changed)
				}
			}, w.changed)
		}
	}
	if !reflect.DeepEqual(state, w.latest) {
		w.latest = state
		for _, o := range w.observers {
			o.Changed(state)
		}
	}
}

func (w *watcher) end(err *Error) {
	if w.stopped {
		return
	}
	w.stopped = true
	w.children.stop()
	w.head.stop()
	w.alarm.Stop()
	delete(w.s.engine.watchers, w.dir.Name)
	for _, o := range w.observers {
		o.Ended(err)
	}
}

func (s *session) endWatchers(err *Error) {
	watchers := s.engine.watchers
	for _, name := range slices.Sorted(maps.Keys(watchers)) {
		if w := watchers[name]; w.s == s {
			w.end(err)
		}
	}
}

package inspect

import (
	"container/list"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// watchGap spaces the reads of a watched name. It grows with what reading and sending them costs.
	watchGap                 = 20 * time.Millisecond
	watchGapPerZnode         = 200 * time.Microsecond
	watchGapPerObserver      = 100 * time.Microsecond
	watchGapPerContenderSent = time.Microsecond
	// A missing directory that cannot be made is polled, more slowly the more names are watched.
	absentPoll        = 200 * time.Millisecond
	absentPollPerName = 2 * time.Millisecond
)

// Observer hears a name's states. Its methods must not block or call the engine.
type Observer interface {
	// Changed gets the latest state, which other observers share.
	Changed(*State)
	Ended(*fault.Error)
}

// Watchers follows names for all of a broker's observers.
type Watchers struct {
	byName map[string]*watcher
	// sweep takes a directory that is no longer watched, and may have been made only for that.
	sweep func(*Inspector, layout.Dir)
}

// NewWatchers returns watchers that follow nothing.
func NewWatchers(sweep func(*Inspector, layout.Dir)) *Watchers {
	return &Watchers{byName: map[string]*watcher{}, sweep: sweep}
}

// Has reports whether a name is being followed.
func (all *Watchers) Has(name string) bool { return all.byName[name] != nil }

// Len counts the names that are being followed.
func (all *Watchers) Len() int { return len(all.byName) }

type watchState uint8

const (
	// isReading: a read is in flight, and with outdated the name has changed since it was sent.
	isReading watchState = iota
	outdated
	current
	stopped
)

type watcher struct {
	*reading
	all       *Watchers
	state     watchState
	observers list.List
	latest    *State
	length    int

	children, head session.Watch
	headName       string
	alarm          loop.Alarm
}

// Watch tells an observer a name's state now and as it changes, until stop is called.
func (all *Watchers) Watch(in *Inspector, dir layout.Dir, o Observer) (stop func()) {
	w := all.byName[dir.Name]
	if w == nil {
		w = &watcher{all: all}
		w.reading = in.reading(in.s.For(session.Queries).While(func() bool { return w.state != stopped }), dir)
		all.byName[dir.Name] = w
		in.committer.Barrier(w.look)
	}
	element := w.observers.PushBack(o)
	if w.latest != nil {
		o.Changed(w.latest)
	}
	return func() {
		if w.observers.Remove(element); w.observers.Len() == 0 {
			w.end(nil)
		}
	}
}

// End ends the watches that go through an inspector.
func (all *Watchers) End(in *Inspector, err *fault.Error) {
	for _, name := range slices.Sorted(maps.Keys(all.byName)) {
		if w := all.byName[name]; w.Inspector == in {
			w.end(err)
		}
	}
}

func (w *watcher) look() {
	if w.state == stopped {
		return
	}
	w.state = isReading
	w.children.OnChildren(w.reader, w.dir.Path, func(children []string, err error) {
		if session.UnlessMissing(err) != nil {
			w.end(fault.Refusal(err))
			return
		}
		w.chase(layout.Queue(children, w.dir.Shared()), Complete, 0, func(state State, failure *fault.Error) {
			// If no holder could be read, the watch on the children has fired.
			if failure == nil && (state.HolderCount == 0 || len(state.Holders) > 0) {
				w.publish(&state)
			}
			missed := w.state == outdated
			w.forgetAllBut(state)
			if w.state = current; err != nil {
				w.makeDir()
			} else if missed {
				w.changed(store.Changed)
			}
		})
	}, w.changed)
}

// makeDir is for a name that nobody uses, as a watch on a missing znode could never be taken back.
func (w *watcher) makeDir() {
	poll := func() { w.alarm.Set(w.s, absentPoll+time.Duration(w.all.Len())*absentPollPerName, w.look) }
	if w.dir.Shared() {
		poll()
		return
	}
	w.committer.Do(commit.Guess, nil, []store.Op{{Kind: store.Create, Path: w.dir.Path}}, func(_ store.Op, err error) {
		switch {
		case w.state == stopped:
			w.all.sweep(w.Inspector, w.dir)
		case err == nil || errors.Is(err, store.ErrNodeExists):
			w.look()
		default:
			poll()
		}
	})
}

func (w *watcher) changed(store.Event) {
	if w.state == isReading {
		w.state = outdated
	} else if w.state == current && !w.alarm.IsSet() {
		perObserver := watchGapPerObserver + time.Duration(len(w.known))*watchGapPerContenderSent
		w.alarm.Set(w.s, watchGap+time.Duration(w.length)*watchGapPerZnode+time.Duration(w.observers.Len())*perObserver, w.look)
	}
}

// forgetAllBut forgets the first holder too, as its record may change.
func (w *watcher) forgetAllBut(state State) {
	w.length, w.known = state.HolderCount+state.WaiterCount, map[string]Contender{}
	for i, c := range slices.Concat(state.Holders, state.Waiters) {
		if i > 0 {
			w.known[c.Name] = c
		}
	}
}

func (w *watcher) publish(state *State) {
	// The first holder's record changes when it is revoked, or when a turn has been passed.
	if len(state.Holders) > 0 {
		head := state.Holders[0]
		if !w.head.Active() || w.headName != head.Name {
			w.headName = head.Name
			w.head.OnData(w.reader, w.dir.Child(head.Name), func(node store.Node, err error) {
				if err == nil && node.Stat.Version != head.version {
					w.changed(store.Changed)
				}
			}, w.changed)
		}
	}
	if !reflect.DeepEqual(state, w.latest) {
		w.latest = state
		w.each(func(o Observer) { o.Changed(state) })
	}
}

func (w *watcher) each(tell func(Observer)) {
	for e := w.observers.Front(); e != nil; e = e.Next() {
		tell(e.Value.(Observer)) //nolint:forcetypeassert // the list holds nothing else
	}
}

func (w *watcher) end(err *fault.Error) {
	if w.state == stopped {
		return
	}
	w.state = stopped
	w.children.Stop()
	w.head.Stop()
	w.alarm.Stop()
	delete(w.all.byName, w.dir.Name)
	w.all.sweep(w.Inspector, w.dir)
	w.each(func(o Observer) { o.Ended(err) })
}

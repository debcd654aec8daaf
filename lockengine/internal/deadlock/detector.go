// Package deadlock finds waits that wait for each other, and picks one of them to fail.
//
// A wait that has lasted is written to ZooKeeper, with a pointer from each token that it keeps in a
// queue. Its broker then follows the pointers of whoever is in its way. Only a wait's own broker ever
// fails it, once every broker in the knot has confirmed its part and a second look has found the same.
package deadlock

import (
	"container/list"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

const (
	// lasting is how long a wait costs nothing.
	lasting = 400 * time.Millisecond
	// A wait that closes a cycle finds it in its first look. Later ones find what the moving of a queue
	// has closed. They go one at a time, with a rest for each znode, however many waits there are.
	lookGap      = 1500 * time.Millisecond
	restPerZnode = 2 * time.Millisecond
	// mostAtOnce bounds the first looks.
	mostAtOnce = 32
	// patience bounds a look whose session may end under it.
	patience = 15 * time.Second
)

// Hold is a token that stays in its queue while a request waits.
type Hold struct {
	Name    string
	Token   int64
	Certain bool
}

// Waiter is a request that waits.
type Waiter interface {
	// Describe gives no holds while the request keeps nobody waiting.
	Describe() (layout.Wait, []Hold)
	// Deadlocked gives a cycle in which the request is the one to fail. Unless that is certain, it
	// comes once, and the request goes on waiting.
	Deadlocked(cycle []fault.Step, certain bool)
}

// Room is a session with room for some znodes, until Free is called.
type Room struct {
	Session   *session.Session
	Committer *commit.Committer
	Inspector *inspect.Inspector
	Free      func()
}

// Config is what a Detector needs from its broker.
type Config struct {
	Loop    loop.Loop
	Layout  layout.Layout
	Secrets layout.Secrets
	// Reserve may have no room for now.
	Reserve func(bytes int) (Room, bool)
}

// Detector follows one broker's waits.
type Detector struct {
	Config
	published map[string]*Wait
	// due has the waits whose look should come at once, and resting the others, longest first.
	due, resting list.List
	looks        int
	// pacing is the wait that is having a later look.
	pacing *Wait
	alarm  loop.Alarm
}

// New returns a detector with no waits.
func New(config Config) *Detector { return &Detector{Config: config, published: map[string]*Wait{}} }

// Len counts the waits that have lasted.
func (d *Detector) Len() int { return d.due.Len() + d.resting.Len() + d.looks }

type state uint8

const (
	young state = iota
	due
	looking
	// nudged: it is looking, and must look again.
	nudged
	resting
	ended
)

var moves = loop.Moves[state]{
	young:   {due, ended},
	due:     {looking, ended},
	looking: {nudged, resting, ended},
	nudged:  {due, ended},
	resting: {due, looking, ended},
	ended:   {},
}

// Wait is a Waiter that is being followed.
type Wait struct {
	d       *Detector
	waiter  Waiter
	state   state
	element *list.Element
	alarm   loop.Alarm
	// notice is nil while nothing is in ZooKeeper.
	notice   *notice
	look     *look
	lookedAt loop.Time
	// handled is the victim that it has last nudged, or reported as its own.
	handled string
}

// Follow follows a waiter until End.
func (d *Detector) Follow(waiter Waiter) *Wait {
	w := &Wait{d: d, waiter: waiter}
	w.alarm.Set(d.Loop, lasting, w.hurry)
	return w
}

// End takes the wait out of ZooKeeper.
func (w *Wait) End() {
	w.become(ended)
	w.withdraw()
	w.d.start()
}

// Answer reports whether a wait goes on.
func (d *Detector) Answer(q layout.Question) bool {
	w := d.published[q.Wait]
	if w != nil && q.Nudge {
		w.hurry()
	}
	return w != nil
}

func (w *Wait) become(next state) {
	d, was := w.d, w.state
	if moves.Make(&w.state, next); next == nudged {
		return
	}
	switch w.alarm.Stop(); was {
	case due:
		d.due.Remove(w.element)
	case resting:
		d.resting.Remove(w.element)
	case looking, nudged:
		if d.looks--; d.pacing == w {
			d.pacing = nil
			d.alarm.Set(d.Loop, time.Duration(w.look.znodes)*restPerZnode, d.start)
		}
		w.look = nil
	default:
	}
	switch next {
	case due:
		w.element = d.due.PushBack(w)
	case resting:
		w.element, w.lookedAt = d.resting.PushBack(w), d.Loop.Now()
	case looking:
		d.looks++
		w.look = &look{Wait: w}
		w.alarm.Set(d.Loop, patience, w.rest)
		d.Loop.Soon(w.look.begin)
	default:
	}
}

func (w *Wait) hurry() {
	switch w.state {
	case young, resting:
		w.become(due)
		w.d.start()
	case looking:
		w.become(nudged)
	default:
	}
}

func (w *Wait) rest() {
	if w.state == nudged {
		w.become(due)
	} else {
		w.become(resting)
	}
	w.d.start()
}

// start begins the looks whose turn it is.
func (d *Detector) start() {
	for d.due.Len() > 0 && d.looks < mostAtOnce {
		first(&d.due).become(looking)
	}
	if d.pacing != nil || d.alarm.IsSet() || d.resting.Len() == 0 {
		return
	}
	w := first(&d.resting)
	if early := w.lookedAt + lookGap - d.Loop.Now(); early > 0 {
		d.alarm.Set(d.Loop, early, d.start)
		return
	}
	d.pacing = w
	w.become(looking)
}

func first(waits *list.List) *Wait {
	return waits.Front().Value.(*Wait) //nolint:forcetypeassert // the lists hold nothing else
}

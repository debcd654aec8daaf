// Package simloop runs any number of loops on one goroutine and on virtual time, so that the same
// inputs always give the same interleaving.
//
//	world := simloop.New()
//	l := world.NewLoop(simloop.Clock{})
//	l.Do(func() { l.After(time.Minute, ring) })
//	world.RunFor(time.Hour) // calls ring, and returns at once
package simloop

import (
	"container/heap"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Scheduler owns the true time. Events that are due together run in the order they were added.
type Scheduler struct {
	now    time.Duration
	added  uint64
	agenda agenda
}

// New returns a scheduler at time zero.
func New() *Scheduler { return &Scheduler{} }

// Now is the true time.
func (s *Scheduler) Now() time.Duration { return s.now }

// After runs task outside every loop when delay has passed.
func (s *Scheduler) After(delay time.Duration, task func()) loop.Timer {
	return s.add(nil, delay, task)
}

// RunFor runs all that is due in the next d. RunFor(0) runs what is due now.
func (s *Scheduler) RunFor(d time.Duration) {
	s.RunUntil(d, func() bool { return false })
}

// RunUntil runs events until done is true or limit has passed, and reports whether done was true.
func (s *Scheduler) RunUntil(limit time.Duration, done func() bool) bool {
	end := s.now + limit
	for !done() {
		if len(s.agenda) == 0 || s.agenda[0].at > end {
			s.now = end
			return false
		}
		next := s.agenda[0]
		heap.Pop(&s.agenda)
		s.now = next.at
		next.run()
	}
	return true
}

func (s *Scheduler) add(on *Loop, delay time.Duration, task func()) *event {
	s.added++
	e := &event{agenda: &s.agenda, at: s.now + max(delay, 0), order: s.added, on: on, task: task}
	heap.Push(&s.agenda, e)
	return e
}

type event struct {
	agenda *agenda
	index  int // -1 once off the agenda
	at     time.Duration
	order  uint64
	on     *Loop  // nil for an event outside every loop
	task   func() // nil once stopped
}

func (e *event) Stop() {
	e.task = nil
	if e.index >= 0 {
		heap.Remove(e.agenda, e.index)
	}
}

func (e *event) run() {
	switch {
	case e.task == nil:
	case e.on == nil:
		e.task()
	case e.on.paused:
		e.on.overdue = append(e.on.overdue, e)
	default:
		e.on.Do(e.task)
	}
}

type agenda []*event

func (a *agenda) Len() int { return len(*a) }

func (a *agenda) Less(i, j int) bool {
	x, y := (*a)[i], (*a)[j]
	return x.at < y.at || x.at == y.at && x.order < y.order
}

func (a *agenda) Swap(i, j int) {
	events := *a
	events[i], events[j] = events[j], events[i]
	events[i].index, events[j].index = i, j
}

func (a *agenda) Push(x any) {
	e, _ := x.(*event)
	e.index = len(*a)
	*a = append(*a, e)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	e.index = -1
	(*a)[last] = nil
	*a = (*a)[:last]
	return e
}

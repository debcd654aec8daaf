package simloop

import (
	"math"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Clock is how a process's clock differs from the true time. The zero value does not differ.
type Clock struct {
	// Offset is its reading at true time zero.
	Offset time.Duration
	// Drift is how much faster it runs: 0.001 gains a millisecond a second.
	Drift float64
}

// Loop is one simulated process. Its clock runs on while it is paused.
type Loop struct {
	scheduler               *Scheduler
	clock                   Clock
	soon                    []func()
	overdue                 []*event
	afterStep               func()
	running, paused, killed bool
}

// NewLoop starts a process.
func (s *Scheduler) NewLoop(clock Clock) *Loop { return &Loop{scheduler: s, clock: clock} }

// Do runs task at once. A paused process runs it on waking, and a killed one never.
func (l *Loop) Do(task func()) {
	switch {
	case l.running:
		panic("simloop: a task called Do, which would deadlock the real loop")
	case l.killed:
		return
	case l.paused:
		l.Deliver(0, task)
		return
	}
	l.running = true
	task()
	for i := 0; i < len(l.soon) && !l.killed; i++ {
		l.soon[i]()
	}
	clear(l.soon)
	l.soon = l.soon[:0]
	l.running = false
	if l.afterStep != nil && !l.killed {
		l.afterStep()
	}
}

// AfterEachStep calls check after each task and all that it has posted.
func (l *Loop) AfterEachStep(check func()) { l.afterStep = check }

// Soon implements loop.Loop. Outside a task, as in a unit test, it waits for the scheduler to run.
func (l *Loop) Soon(task func()) {
	if !l.running {
		l.Deliver(0, task)
		return
	}
	l.soon = append(l.soon, task)
}

// After implements loop.Loop.
func (l *Loop) After(delay time.Duration, task func()) loop.Timer {
	if delay > 0 && l.clock.Drift != 0 {
		// The extra nanosecond outweighs the rounding in Now.
		delay = time.Duration(math.Ceil(float64(delay)/(1+l.clock.Drift))) + 1
	}
	return l.scheduler.add(l, delay, task)
}

// Deliver runs task after a delay in true time, like a message from another process.
func (l *Loop) Deliver(delay time.Duration, task func()) { l.scheduler.add(l, delay, task) }

// Now implements loop.Loop.
func (l *Loop) Now() loop.Time {
	now := l.scheduler.now
	return l.clock.Offset + now + time.Duration(float64(now)*l.clock.Drift)
}

// Pause holds back every task, like SIGSTOP.
func (l *Loop) Pause() { l.paused = true }

// Paused reports whether the process is paused.
func (l *Loop) Paused() bool { return l.paused }

// Resume runs the tasks that fell due during the pause, in order.
func (l *Loop) Resume() {
	overdue := slices.Clone(l.overdue)
	l.paused, l.overdue = false, l.overdue[:0]
	for _, e := range overdue {
		e.run()
	}
}

// Kill ends the process: no further task starts.
func (l *Loop) Kill() { l.killed, l.paused, l.overdue = true, false, nil }

// Killed reports whether the process has ended.
func (l *Loop) Killed() bool { return l.killed }

package loop

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// realLoop has no goroutine of its own: each caller runs its task under one mutex, which spares a
// thread switch per message.
type realLoop struct {
	now     func() Time
	mu      sync.Mutex
	soon    []func()
	longest *Longest
}

// New returns a loop on a clock that never goes back. Timers may ring late by that clock.
// longest, which then belongs to the loop, may be nil.
func New(now func() Time, longest *Longest) Loop { return &realLoop{now: now, longest: longest} }

func (l *realLoop) Do(task func()) {
	l.mu.Lock()
	defer l.finish()
	if l.longest != nil {
		defer func(start Time) { l.longest.Note(start, l.now()) }(l.now())
	}
	task()
	for i := 0; i < len(l.soon); i++ {
		next := l.soon[i]
		l.soon[i] = nil
		next()
	}
	l.soon = l.soon[:0]
}

// finish makes a panic in a task fatal, even under a caller that recovers. A task that stopped half
// way may have left state that grants a lock twice, whereas a dead broker's leases just resume.
func (l *realLoop) finish() {
	if cause := recover(); cause != nil {
		report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		go panic(report)
		select {}
	}
	l.mu.Unlock()
}

func (l *realLoop) Soon(task func()) { l.soon = append(l.soon, task) }

func (l *realLoop) Now() Time { return l.now() }

func (l *realLoop) After(delay time.Duration, task func()) Timer {
	t := &realTimer{task: task}
	t.timer = time.AfterFunc(delay, func() { l.Do(t.fire) })
	return t
}

type realTimer struct {
	timer *time.Timer
	task  func() // nil once stopped: the timer may have fired and be waiting for the mutex
}

func (t *realTimer) fire() {
	if t.task != nil {
		t.task()
	}
}

func (t *realTimer) Stop() {
	t.task = nil
	t.timer.Stop()
}

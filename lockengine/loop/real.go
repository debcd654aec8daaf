package loop

import (
	"sync"
	"time"
)

// realLoop has no goroutine of its own: each caller runs its task under one mutex, which spares a
// thread switch per message.
type realLoop struct {
	start time.Time
	mu    sync.Mutex
	soon  []func()
}

// New returns a loop on the system's monotonic clock.
func New() Loop { return &realLoop{start: time.Now()} }

func (l *realLoop) Do(task func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	task()
	for i := 0; i < len(l.soon); i++ {
		if next := l.soon[i]; next != nil {
			l.soon[i] = nil
			next()
		}
	}
	l.soon = l.soon[:0]
}

func (l *realLoop) Soon(task func()) { l.soon = append(l.soon, task) }

func (l *realLoop) Now() Time { return time.Since(l.start) }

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

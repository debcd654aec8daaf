// Package loop runs a broker's logic one task at a time, with time as an input.
//
// Code on a loop needs no locks and never blocks. The real loop uses the system's clock; a
// simulation supplies its own, and so can replay any interleaving.
package loop

import "time"

// Time is a reading of a loop's monotonic clock. Readings of different loops do not compare.
type Time = time.Duration

// Loop runs tasks one at a time. Only Do, After and Now may be called from outside a task.
type Loop interface {
	// Do runs task before it returns. A task must not call it.
	Do(task func())
	// Soon runs task once the present task has ended.
	Soon(task func())
	// After runs task no sooner than delay from now.
	After(delay time.Duration, task func()) Timer
	// Now reads the clock.
	Now() Time
}

// Timer is a task that waits for its time.
type Timer interface {
	// Stop makes sure that the task does not start.
	Stop()
}

// Alarm is a timer that can be set again. Its zero value is not set.
type Alarm struct {
	timer Timer
}

// Set replaces whatever the alarm was set to.
func (a *Alarm) Set(l Loop, delay time.Duration, task func()) {
	a.Stop()
	a.timer = l.After(delay, func() {
		a.timer = nil
		task()
	})
}

// IsSet reports whether the alarm has yet to go off.
func (a *Alarm) IsSet() bool { return a.timer != nil }

// Stop unsets the alarm.
func (a *Alarm) Stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

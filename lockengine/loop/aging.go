package loop

import "time"

// Aging hands items back between one and two periods after they were added, with one timer for all.
type Aging[T any] struct {
	loop       Loop
	period     time.Duration
	aged       func([]T)
	young, old []T
	alarm      Alarm
}

// NewAging returns an Aging with no items.
func NewAging[T any](l Loop, period time.Duration, aged func([]T)) *Aging[T] {
	return &Aging[T]{loop: l, period: period, aged: aged}
}

// Add takes an item, and returns how many have come in this period.
func (a *Aging[T]) Add(item T) int {
	if a.young = append(a.young, item); !a.alarm.IsSet() {
		a.turn()
	}
	return len(a.young)
}

// Hurry ends the present period.
func (a *Aging[T]) Hurry() { a.alarm.Set(a.loop, 0, a.turn) }

// Stop hands nothing back until the next Add.
func (a *Aging[T]) Stop() { a.alarm.Stop() }

func (a *Aging[T]) turn() {
	due := a.old
	a.old, a.young = a.young, nil
	if len(a.old) > 0 {
		a.alarm.Set(a.loop, a.period, a.turn)
	}
	if len(due) > 0 {
		a.aged(due)
	}
}

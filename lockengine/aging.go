package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// aging hands items back between one and two periods after they were added, with one timer for all.
type aging[T any] struct {
	loop       loop.Loop
	period     time.Duration
	aged       func([]T)
	young, old []T
	alarm      loop.Alarm
}

func (a *aging[T]) add(item T) {
	a.young = append(a.young, item)
	if !a.alarm.IsSet() {
		a.turn()
	}
}

func (a *aging[T]) turn() {
	due := a.old
	a.old, a.young = a.young, nil
	if len(a.old) > 0 {
		a.alarm.Set(a.loop, a.period, a.turn)
	}
	if len(due) > 0 {
		a.aged(due)
	}
}

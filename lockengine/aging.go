package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// aging hands items back between one and two periods after they were added, with one timer for all.
type aging[T any] struct {
	loop   loop.Loop
	period time.Duration
	aged   func([]T)
	// crowd, if above zero, is a number of new items that ends a period early.
	crowd      int
	young, old []T
	alarm      loop.Alarm
}

func (a *aging[T]) add(item T) {
	a.young = append(a.young, item)
	if !a.alarm.IsSet() {
		a.turn()
	} else if len(a.young) == a.crowd {
		a.alarm.Set(a.loop, 0, a.turn)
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

package loop

import (
	"fmt"
	"slices"
)

// Each starts a step for every item at once, and calls done when all have called next.
func Each[T any](items []T, step func(item T, next func()), done func()) {
	left := len(items) + 1
	next := func() {
		if left--; left == 0 {
			done()
		}
	}
	for _, item := range items {
		step(item, next)
	}
	next()
}

// Post empties a list of tasks, and runs them once the present task has ended.
func Post(l Loop, tasks *[]func()) {
	for _, task := range *tasks {
		l.Soon(task)
	}
	*tasks = nil
}

// Moves lists, for each state, those that may follow it.
type Moves[S ~uint8] [][]S

// Make changes a state. An illegal move panics, which ends the process before it can grant twice.
func (m Moves[S]) Make(state *S, next S) {
	if !slices.Contains(m[*state], next) {
		panic(fmt.Sprintf("a %T cannot move from %d to %d", next, *state, next))
	}
	*state = next
}

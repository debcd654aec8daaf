package simloop

import (
	"slices"
	"testing"
	"time"
)

type diary []string

func (d *diary) note(entry string) func() { return func() { *d = append(*d, entry) } }

func (d *diary) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(*d, want) {
		t.Fatalf("ran %q, want %q", *d, want)
	}
	*d = nil
}

func TestTasksRunByTimeThenByOrder(t *testing.T) {
	var d diary
	world := New()
	l := world.NewLoop(Clock{})
	l.Do(func() {
		l.After(2*time.Second, d.note("late"))
		l.After(time.Second, func() { l.Soon(d.note("soon")) })
		l.After(time.Second, d.note("stopped")).Stop()
		l.After(time.Second, d.note("second"))
	})
	world.RunFor(time.Second)
	d.expect(t, "soon", "second")
	if !world.RunUntil(time.Hour, func() bool { return len(d) > 0 }) || world.Now() != 2*time.Second {
		t.Fatalf("RunUntil stopped at %v", world.Now())
	}
}

func TestPauseHoldsTasksBackAndKillDropsThem(t *testing.T) {
	var d diary
	world := New()
	l := world.NewLoop(Clock{})
	l.After(time.Second, d.note("timer"))
	overdue := l.After(time.Second, d.note("stopped while overdue"))
	l.After(time.Hour, d.note("after the kill"))
	l.Pause()
	l.Do(d.note("do"))
	world.RunFor(time.Minute)
	d.expect(t)
	overdue.Stop()
	l.Resume()
	d.expect(t, "do", "timer")
	l.Kill()
	world.RunFor(2 * time.Hour)
	d.expect(t)
}

func TestTimerIsNeverEarlyByItsOwnClock(t *testing.T) {
	for _, drift := range []float64{-0.01, -1e-7, 0, 3e-4, 0.01} {
		world := New()
		l := world.NewLoop(Clock{Offset: time.Hour, Drift: drift})
		for delay := time.Duration(1); delay < time.Hour; delay = delay*3 + 1 {
			set, late := l.Now(), time.Duration(-1)
			l.After(delay, func() { late = l.Now() - set - delay })
			world.RunFor(2*delay + 5)
			if late < 0 || late > 5 {
				t.Fatalf("with drift %v, a timer of %v was %v late", drift, delay, late)
			}
		}
	}
}

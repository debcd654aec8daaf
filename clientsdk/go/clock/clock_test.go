package clock

import (
	"testing"
	"time"
)

func TestCountsASuspendButNotAChangeOfTheDate(t *testing.T) {
	awake, wall, boot := time.Second, 1000*time.Hour, 5*time.Hour
	c := newClock(func() (time.Duration, time.Duration) { return awake, wall }, func() time.Duration { return boot })
	for _, step := range []struct {
		what                    string
		awake, wall, boot, want time.Duration
	}{
		{"running", time.Second, time.Second, time.Second, time.Second},
		{"a suspend", 0, time.Minute, time.Minute, time.Minute},
		{"the date set forward", 0, time.Hour, 0, 0},
		{"the date set back", 0, -2 * time.Hour, 0, 0},
		{"a suspend, and the date set back", time.Second, -time.Hour, time.Minute, time.Minute},
	} {
		before := c.now()
		awake, wall, boot = awake+step.awake, wall+step.wall, boot+step.boot
		if got := c.now() - before; got != step.want {
			t.Errorf("%s moved the clock by %v, want %v", step.what, got, step.want)
		}
	}
}

func TestSystemsClockRunsWithGos(t *testing.T) {
	outer := time.Now()
	before, bootBefore := Now(), timeSinceBoot()
	time.Sleep(20 * time.Millisecond)
	passed, bootPassed := Now()-before, timeSinceBoot()-bootBefore
	if most := time.Since(outer) + tolerance; min(passed, bootPassed) < 19*time.Millisecond || max(passed, bootPassed) > most {
		t.Errorf("in %v the clock moved by %v, and the kernel's by %v", most, passed, bootPassed)
	}
}

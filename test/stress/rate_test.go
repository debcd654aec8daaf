package stress

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// fewCallers are enough to keep a broker busy.
const fewCallers = 128

// flood has callers make a call in a loop, and compares their rate with that of a few.
func (s *site) flood(b *broker, callers int, span time.Duration, call func(ctx context.Context, caller int) error) {
	best := 0.0
	if *full {
		best = rate(s.t, fewCallers, 3*time.Second, call)
	}
	b.profile(8)
	flooded := rate(s.t, callers, 2*time.Second+span, call)
	if s.t.Logf("%.0f a second with %d callers, and %.0f with %d", best, fewCallers, flooded, callers); flooded < best/2 {
		s.t.Error("the rate has collapsed")
	}
}

// rate runs calls in a loop for a while, and counts those that succeed in a second.
func rate(t *testing.T, callers int, span time.Duration, call func(ctx context.Context, caller int) error) float64 {
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	var done atomic.Int64
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			for ctx.Err() == nil {
				if call(ctx, i) == nil && ctx.Err() == nil {
					done.Add(1)
				}
			}
		})
	}
	all.Wait()
	if done.Load() == 0 {
		t.Error("no call succeeded")
	}
	return float64(done.Load()) / span.Seconds()
}

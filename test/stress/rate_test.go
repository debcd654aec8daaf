package stress

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// fewCallers are enough to keep a broker busy.
const fewCallers = 128

// flood has callers make a call in a loop, and compares their rate with that of a few. In a small run
// each makes one call, which must be answered or refused for overload.
func (s *site) flood(b *broker, callers int, span time.Duration, call func(ctx context.Context, caller int) error) {
	if !*full {
		s.each(callers, callers, func(caller int) error {
			if err := call(s.t.Context(), caller); !errors.Is(err, lockbroker.ErrLimit) {
				return err
			}
			return nil
		})
		must(s.t, call(s.t.Context(), 0))
		return
	}
	best := rate(s.t, fewCallers, 3*time.Second, call)
	b.profile(8)
	flooded := rate(s.t, callers, span, call)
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

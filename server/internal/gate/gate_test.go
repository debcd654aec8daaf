package gate

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneClientLeavesHalfToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(8, 0)
		done, err := g.Query(t.Context(), "greedy", 4)
		if err != nil {
			t.Fatal(err)
		}
		var delays []time.Duration
		for range 2 {
			_, err = g.Query(t.Context(), "greedy", 1)
			overload, refused := errors.AsType[*Overload](err)
			if !refused {
				t.Fatalf("past its half it got %v", err)
			}
			delays = append(delays, overload.RetryAfter)
		}
		if delays[0] < minRetryAfter || g.Shed() != 2 {
			t.Errorf("the delays are %v, and %d were shed", delays, g.Shed())
		}
		start := time.Now()
		other, err := g.Query(t.Context(), "other", 4)
		if err != nil || time.Since(start) > 0 {
			t.Fatalf("another client got %v after %v", err, time.Since(start))
		}
		other()
		if done(); len(g.clients) > 0 {
			t.Errorf("%d idle clients are remembered", len(g.clients))
		}
	})
}

func TestCallerThatLeavesIsNotShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(2, 0)
		done, _ := g.Query(t.Context(), "c", 1)
		defer done()
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		if _, err := g.Query(ctx, "c", 1); !errors.Is(err, context.DeadlineExceeded) || g.Shed() != 0 {
			t.Errorf("got %v, with %d shed", err, g.Shed())
		}
	})
}

func TestWatchesAreCountedPerClient(t *testing.T) {
	g := New(2, 1)
	done, _ := g.Watch("a")
	if _, err := g.Watch("a"); !errors.Is(err, ErrTooManyWatches) {
		t.Errorf("a second watch got %v", err)
	}
	done()
	for _, client := range []string{"a", "b"} {
		if _, err := g.Watch(client); err != nil {
			t.Errorf("%s got %v", client, err)
		}
	}
}

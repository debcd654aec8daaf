package main

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"
)

// localLock is one in-process lock, whatever the name.
type localLock struct {
	*ensemble
	acquire acquireFunc
}

func (l localLock) client(workload, int) (acquireFunc, error) { return l.acquire, nil }

func measureHot(t *testing.T, duration time.Duration, acquire acquireFunc) (round, error) {
	t.Helper()
	return measure(t.Context(), contender{"local", localLock{&ensemble{}, acquire}}, workload{name: "hot", clients: 8, naming: oneName}, duration)
}

func mutexWithTokens(step int64) acquireFunc {
	var mu sync.Mutex
	token := int64(1)
	return func(context.Context, string) (int64, func() error, error) {
		mu.Lock()
		token += step
		return token, func() error { mu.Unlock(); return nil }, nil
	}
}

func TestSoundLockPasses(t *testing.T) {
	r, err := measureHot(t, 50*time.Millisecond, mutexWithTokens(1))
	if err != nil || r.fewest < 1 || len(r.acquires) < 8*r.fewest {
		t.Fatalf("%d cycles, fewest %d, error %v", len(r.acquires), r.fewest, err)
	}
}

func TestLockThatExcludesNobodyFails(t *testing.T) {
	_, err := measureHot(t, time.Minute, func(context.Context, string) (int64, func() error, error) {
		return 0, func() error { return nil }, nil
	})
	if !errors.Is(err, errOverlap) {
		t.Fatalf("got %v, want %v", err, errOverlap)
	}
}

func TestRepeatedTokenFails(t *testing.T) {
	if _, err := measureHot(t, time.Minute, mutexWithTokens(0)); !errors.Is(err, errStaleToken) {
		t.Fatalf("got %v, want %v", err, errStaleToken)
	}
}

func TestWarmUpEndsOnlyOnAPlateau(t *testing.T) {
	for _, c := range []struct {
		rates []float64
		want  bool
	}{
		{[]float64{100, 100}, true},
		{[]float64{100, 200, 190}, true},
		{[]float64{100, 200, 190, 210}, true},
		{[]float64{100, 200, 190, 204}, false},
	} {
		if got := rising(c.rates); got != c.want {
			t.Errorf("rising(%v) = %t", c.rates, got)
		}
	}
}

func TestTableShowsMediansAndRatio(t *testing.T) {
	w := workload{name: "w", clients: 2}
	// Each round has 100 cycles, whose acquires took 1 to 100 ms.
	lasting := func(elapsed time.Duration, fewest int) round {
		r := round{elapsed: elapsed, fewest: fewest, cpu: cpuTimes{0.003, 0.002, 0.001}}
		for i := range 100 {
			r.acquires = append(r.acquires, time.Duration(i+1)*time.Millisecond)
		}
		return r
	}
	table := tables([][]result{{
		{w, subject, []round{lasting(time.Second, 50), lasting(time.Second/10, 20), lasting(time.Second/2, 40)}},
		{w, "peer", []round{lasting(2*time.Second, 50)}},
	}})
	for _, want := range []string{
		"| `w` | lockbroker | 200 | 100–1000 |  | 50.00 | 99.00 | 30 | 20 | 10 | 40% |",
		"| `w` | peer | 50 | 50–50 | 4.00× |",
	} {
		if !strings.Contains(table, want) {
			t.Errorf("no %q in\n%s", want, table)
		}
	}
}

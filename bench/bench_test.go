package main

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"
)

// local is a contender whose one lock is in this process.
func local(name string, acquire acquireFunc) *entry {
	return &entry{workload: workload{name: "hot", clients: 8, naming: oneName}, contender: contender{
		name:   name,
		deploy: func(*stage, *scope, workload) (*deployment, error) { return &deployment{}, nil },
		connect: func(*scope, workload, *deployment) (clientMaker, error) {
			return func(seat) (acquireFunc, error) { return acquire, nil }, nil
		},
	}}
}

func mutexWithTokens(step int64) acquireFunc {
	var mu sync.Mutex
	token := int64(1)
	return func(context.Context, []string) (int64, func() error, error) {
		mu.Lock()
		token += step
		return token, func() error { mu.Unlock(); return nil }, nil
	}
}

func TestBrokenLocksFailAndSpareTheOthers(t *testing.T) {
	open := local("open", query(func(context.Context) error { return nil }))
	open.workload.hold = 100 * time.Millisecond
	stale, sound := local("stale", mutexWithTokens(0)), local("sound", mutexWithTokens(1))
	h := &heat{rounds: 3, duration: 50 * time.Millisecond, entries: []*entry{open, stale, sound}}
	h.run(t.Context(), newStage(""), false)
	if !errors.Is(open.err, errOverlap) || !errors.Is(stale.err, errStaleToken) || len(sound.rounds) != 3 {
		t.Fatalf("open: %v; stale: %v; sound: %v", open.err, stale.err, sound.err)
	}
	wantAll(t, report{heats: []*heat{h}}.markdown(), "| open | failed |", "- `hot`, stale: hot-0000: a fencing token", "| sound |")
}

func TestEachKindOfLockIsHeldToItsRule(t *testing.T) {
	for _, c := range []struct {
		workload string
		together []int // the seats that hold at once
		want     error
	}{
		{"own", []int{0, 1}, nil},
		{"hot", []int{0, 1}, errOverlap},
		{"shared", []int{1, 2, 3}, nil},
		{"shared", []int{1, 2, 8}, errOverlap},
		{"shared", []int{0, 1}, errOverlap},
		{"semaphore", []int{0, 1, 2, 3, 4, 5, 6, 7}, nil},
		{"semaphore", []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, errOverlap},
		{"several", []int{0, 2}, nil},
		{"several", []int{0, 1}, errOverlap},
	} {
		w := workloadNamed(c.workload)
		j := journal{cycles: make([][]cycle, w.clients)}
		for _, i := range c.together {
			j.cycles[i] = []cycle{{names: w.seats()[i].Names, granted: time.Duration(i), done: 100}}
		}
		if err := j.verify(w); !errors.Is(err, c.want) {
			t.Errorf("%s, seats %v: got %v, want %v", w, c.together, err, c.want)
		}
	}
}

func TestSummaryLeavesOutTheLeadIn(t *testing.T) {
	j := journal{elapsed: 3 * time.Second, cpu: time.Second, cycles: [][]cycle{make([]cycle, 25), nil}}
	for i := range 100 {
		j.cycles[1] = append(j.cycles[1], cycle{asked: time.Second, granted: time.Second + time.Duration(i+1)*time.Millisecond})
	}
	want := round{rate: 50, p50: 50, p99: 99, lag: 3000, storeCPU: 4000, brokerCPU: 2000, clientCPU: 8000, leastServed: 40}
	if got, err := summarize(j, time.Second, 0.5, 0.25); got != want {
		t.Fatalf("got %+v, %v", got, err)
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

func TestSilentWorkerIsKilled(t *testing.T) {
	w, err := startWorker(t.Context(), "sh", "-c", "echo {}; sleep 600")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := w.ask(ctx, time.Second); !errors.Is(err, context.DeadlineExceeded) || !w.failed {
		t.Fatalf("got %v", err)
	}
}

func TestTargetsAreJudgedAgainstTheBestPeer(t *testing.T) {
	var p plan
	if err := p.choose(false, "Own, hot-2-unfair", "lockbroker,curator,etcd", nil); err != nil {
		t.Fatal(err)
	}
	figures := map[string]round{
		goSDK:   {rate: 900, p99: 6, storeCPU: 10, leastServed: 5},
		curator: {rate: 100, p99: 10, storeCPU: 200},
		etcd:    {rate: 50, p99: 20, storeCPU: 20},
	}
	r := report{heats: p.heats()}
	for _, e := range r.measured() {
		e.rounds = []round{figures[e.contender.name]}
	}
	wantAll(t, r.markdown(),
		"| own | 900/s | curator 100/s | 9.00× | ≥ 4× | met; without go-zookeeper |",
		"| 9.00× | ≥ 8× | **missed**; least served 5%;",
		"| 6.00 ms | curator 10.00 ms | 0.60× | ≤ 0.5× | **missed**;")
	svg := chart(r.outcomes())
	wantAll(t, svg, ">9.0×<", "curator, missed")
	wantSVG(t, svg)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
}

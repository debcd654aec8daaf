package main

import (
	"context"
	"encoding/xml"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestArrivalsAreAsDefined(t *testing.T) {
	w := workloadNamed("traffic")
	w.rate = 10_000
	arrivals := w.arrivals(10*time.Second, rand.New(rand.NewPCG(1, 0)))
	count := float64(len(arrivals))
	var popular, held, longGaps, lastSeat float64
	popularSeen, rareSeen := map[string]bool{}, map[string]bool{}
	for i, a := range arrivals {
		if strings.HasPrefix(a.Names[0], w.rarePrefix()) {
			rareSeen[a.Names[0]] = true
		} else {
			popularSeen[a.Names[0]] = true
			popular++
		}
		if i > 0 && a.At-arrivals[i-1].At > 100*time.Microsecond {
			longGaps++
		}
		if a.Seat == 3 {
			lastSeat++
		}
		held += a.Hold.Seconds()
	}
	for what, figures := range map[string][2]float64{
		"arrivals":               {count, 100_000},
		"gaps above the mean":    {longGaps / count, 1 / math.E},
		"popular share":          {popular / count, 0.1},
		"popular names":          {float64(len(popularSeen)), 200},
		"rare names drawn again": {count - popular - float64(len(rareSeen)), 90_000 - 1e6*(1-math.Exp(-0.09))},
		"mean hold":              {held / count, 0.002},
		"a client's share":       {lastSeat / count, 0.25},
	} {
		if got, want := figures[0], figures[1]; math.Abs(got/want-1) > 0.04 {
			t.Errorf("%s: got %g, want %g", what, got, want)
		}
	}
}

func TestArrivalsDoNotWaitForAnswers(t *testing.T) {
	// Nothing is granted until all have been asked for.
	arrivals := []arrival{{At: 0}, {At: time.Millisecond}, {At: 30 * time.Millisecond}}
	var asking sync.WaitGroup
	asking.Add(len(arrivals))
	stalled := query(func(context.Context) error { asking.Done(); asking.Wait(); return nil })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	j, err := offer(ctx, []acquireFunc{stalled}, arrivals, true)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range j.cycles[0] {
		if c.asked != arrivals[i].At || c.granted < 30*time.Millisecond {
			t.Errorf("arrival %d: %+v", i, c)
		}
	}
}

func TestOnlyARateThatWasKeptUpWithIsSustained(t *testing.T) {
	for r, want := range map[round]bool{{p99: 49, lag: 99, unswept: 2}: true, {p99: 50}: false, {lag: 100}: false, {unswept: 2.1}: false} {
		if r.sustained() != want {
			t.Errorf("%#v: want %t", r, want)
		}
	}
}

// simulate searches a contender whose capacity wanders by 5%, and that stalls in one step of ten.
func simulate(capacity float64, random *rand.Rand) (s steps) {
	for taken := 0; taken < searchSteps; {
		if taken > 0 || !s.climbing() {
			taken++
		}
		r := round{offered: s.next(), p99: 10}
		if r.offered > capacity*(1+0.05*random.NormFloat64()) || random.Float64() < 0.1 {
			r.p99 = 100
		}
		s = append(s, r)
	}
	return s
}

func TestSearchIsSteadyOnANoisyMachine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, capacity := range []float64{300, 2600, 19_000} {
		const searches = 100
		near := 0
		for range searches {
			best := simulate(capacity, random).best()
			if slices.ContainsFunc(best, func(r round) bool { return !r.sustained() }) {
				t.Fatalf("a step that failed counts: %v", best)
			}
			if len(best) > 0 && math.Abs(best[0].offered/capacity-1) < 0.1 {
				near++
			}
		}
		if near < 0.85*searches {
			t.Errorf("%d searches of %d came within a tenth of %g", near, searches, capacity)
		}
	}
}

func TestSearchRestartsWhatCollapsesAndFailsWhatIsBroken(t *testing.T) {
	w := traffic(workload{name: "traffic", hold: 50 * time.Millisecond})
	refusing, open := local("refusing", nil), local("open", query(func(context.Context) error { return nil }))
	var starts atomic.Int32
	refusing.contender.connect = func(*scope, workload, *deployment) (clientMaker, error) {
		starts.Add(1)
		return func(seat) (acquireFunc, error) {
			return query(func(context.Context) error { return errors.New("no room") }), nil
		}, nil
	}
	refusing.workload, open.workload = w, w
	open.workload.rareNames = 1
	h := &heat{searches: true, rounds: 1, duration: 100 * time.Millisecond, entries: []*entry{refusing, open}}
	h.run(t.Context(), newStage(""), false)
	if int(starts.Load()) != len(refusing.steps)+1 || !errors.Is(open.err, errOverlap) {
		t.Errorf("%d starts for %d steps; open: %v", starts.Load(), len(refusing.steps), open.err)
	}
	wantAll(t, report{heats: []*heat{h}}.markdown(), "refusing: at 1000/s: no room", "refusing: no rate was sustained")
}

func TestTrafficIsReportedAndCharted(t *testing.T) {
	var p plan
	if err := p.choose(false, "traffic,traffic-unrouted", "lockbroker,etcd,redis,postgres", []contender{otherBuild("/tmp/a&b")}); err != nil {
		t.Fatal(err)
	}
	capacities := map[string]float64{goSDK: 16_000, etcd: 2000, oneRedis: 8000, postgres: 32_000, "lockbroker@a&b": 4000}
	r := report{heats: p.heats()}
	for _, e := range r.measured() {
		best := round{offered: capacities[e.contender.name], p99: 20, storeCPU: 30, brokerCPU: 20, clientCPU: 10}
		e.steps, e.rounds = steps{best, {offered: 2 * best.offered, p99: math.Inf(1)}}, []round{best}
		e.overloaded = round{offered: 24_000, rate: 900}
	}
	wantAll(t, r.markdown(),
		"| traffic | 16000/s | etcd 2000/s | 8.00× | ≥ 6× | met; without go-zookeeper, curator |",
		"| 16000/s | postgres 32000/s | 0.50× | ≥ 1× | **missed** |",
		"| 8.00× | ≥ 3× | **missed**; carried 900/s of 24000/s |",
		"| `traffic` | lockbroker@a&b | 4000 |", "| 2.00× | 0.00 | 20.00 | 30 | 20 | 10 | 900 |")
	svg := latencyChart(r.measured())
	wantAll(t, svg, ">lockbroker, unrouted<", ">32000/s<")
	wantSVG(t, svg)
}

func wantSVG(t *testing.T, svg string) {
	t.Helper()
	if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "%!") || strings.Contains(svg, "Inf") {
		t.Errorf("%v in\n%s", err, svg)
	}
}

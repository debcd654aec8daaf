package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// result is one contender's measured rounds of one workload.
type result struct {
	workload  workload
	contender string
	rounds    []round
}

// sorted is a figure for each round, in rising order.
func (r result) sorted(figure func(round) float64) []float64 {
	var values []float64
	for _, each := range r.rounds {
		values = append(values, figure(each))
	}
	slices.Sort(values)
	return values
}

func (r result) median(figure func(round) float64) float64 {
	values := r.sorted(figure)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// acquireMillis is the nearest-rank percentile of a round's acquire times.
func acquireMillis(percent float64) func(round) float64 {
	return func(r round) float64 {
		rank := int(math.Ceil(percent * r.cycles() / 100))
		return float64(r.acquires[rank-1]) / float64(time.Millisecond)
	}
}

func (p plan) conditions() string {
	model := "unknown CPU"
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	return fmt.Sprintf("Median of %d alternating rounds of %v, after a warm-up of at least %v. %d cores (%s), %s/%s, %s.",
		p.rounds, p.duration, p.warmup, runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// tables renders the results, which are grouped by workload.
func tables(results [][]result) string {
	var out strings.Builder
	out.WriteString("| Workload | Contender | Cycles/s | Range | lockbroker's rate ÷ this | p50 ms | p99 ms | Store µs | Broker µs | Client µs | Least served |\n")
	out.WriteString("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	var notes string
	for _, compared := range results {
		ours := slices.IndexFunc(compared, func(r result) bool { return r.contender == subject })
		for i, r := range compared {
			ratio := ""
			if ours >= 0 && i != ours {
				ratio = fmt.Sprintf("%.2f×", compared[ours].median(round.rate)/r.median(round.rate))
			}
			out.WriteString(r.row(ratio))
			if i == ours && r.workload.naming == namePerCycle {
				notes += fmt.Sprintf("\nAfter a round of `%s`, the broker went on sweeping for %.1f s. That is in the CPU figures, but not in the rate.\n",
					r.workload, r.median(func(each round) float64 { return each.cleanUpTime.Seconds() }))
			}
		}
	}
	return out.String() + notes
}

func (r result) row(ratio string) string {
	perCycle := func(seconds func(cpuTimes) float64) float64 {
		return r.median(func(each round) float64 { return seconds(each.cpu) * 1e6 / each.cycles() })
	}
	rates := r.sorted(round.rate)
	shares := r.sorted(func(each round) float64 { return float64(each.fewest*r.workload.clients) / each.cycles() })
	return fmt.Sprintf("| `%s` | %s | %.0f | %.0f–%.0f | %s | %.2f | %.2f | %.0f | %.0f | %.0f | %.0f%% |\n",
		r.workload, r.contender, r.median(round.rate), rates[0], rates[len(rates)-1], ratio,
		r.median(acquireMillis(50)), r.median(acquireMillis(99)),
		perCycle(func(t cpuTimes) float64 { return t.store }),
		perCycle(func(t cpuTimes) float64 { return t.brokers }),
		perCycle(func(t cpuTimes) float64 { return t.clients }),
		100*shares[0])
}

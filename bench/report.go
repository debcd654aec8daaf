package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// report is the results so far.
type report struct {
	start         time.Time
	warmup        time.Duration
	failedWarmUps []*entry
	heats         []*heat
}

func (r report) entries(keep func(*entry) bool) (kept []*entry) {
	for _, h := range r.heats {
		kept = append(kept, h.entries...)
	}
	return slices.DeleteFunc(kept, func(e *entry) bool { return !keep(e) })
}

func (r report) measured() []*entry { return r.entries(func(e *entry) bool { return e.err == nil }) }

func (r report) failures() []*entry {
	return slices.Concat(r.failedWarmUps, r.entries(func(e *entry) bool { return e.err != nil }))
}

func (r report) outcomes() (outcomes []outcome) {
	for _, t := range targets {
		if o, ok := t.judge(r.measured()); ok {
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}

func (r report) markdown() string {
	return r.conditions() + targetTable(r.outcomes()) + r.detailTables() + failureList(r.failures())
}

func (r report) conditions() string {
	model := "unknown CPU"
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	return fmt.Sprintf("%d cores (%s), %s/%s, %s. Warm-ups of at least %v. The run took %v.\n",
		runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version(), r.warmup, time.Since(r.start).Round(time.Second))
}

func targetTable(outcomes []outcome) string {
	if len(outcomes) == 0 {
		return ""
	}
	table := "\n### Targets\n\n| Measure | lockbroker | Against | Ratio | Target | Outcome |\n|---|--:|--:|--:|--:|---|\n"
	for _, o := range outcomes {
		bound, verdict := "≥", "**missed**"
		if o.figure.lowerIsBetter {
			bound = "≤"
		}
		if o.met {
			verdict = "met"
		}
		show := func(e *entry) string { return fmt.Sprintf(o.figure.format, e.median(o.figure)) }
		table += fmt.Sprintf("| %s | %s | %s %s | %.2f× | %s %g× | %s |\n", o.label, show(o.ours), o.best.contender, show(o.best),
			o.measured(), bound, o.ratio, strings.Join(append([]string{verdict}, o.remarks...), "; "))
	}
	return table
}

// detailTables has a table for each number and length of rounds.
func (r report) detailTables() string {
	var titles []string
	rows := map[string]string{}
	for _, h := range r.heats {
		title := fmt.Sprintf("Medians of %d rounds of %v", h.rounds, h.duration)
		if !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
		for _, e := range h.entries {
			rows[title] += e.row(r.measured())
		}
	}
	var tables string
	for _, title := range titles {
		tables += "\n### " + title + "\n\n" +
			"| Workload | Contender | Cycles/s | Range | ÷ best peer | p50 ms | p99 ms | Store µs | Broker µs | Client µs | Least served |\n" +
			"|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n" + rows[title]
	}
	return tables
}

func (e *entry) row(measured []*entry) string {
	start := fmt.Sprintf("| `%s` | %s |", e.workload, e.contender)
	if e.err != nil {
		return start + " failed |" + strings.Repeat(" |", 8) + "\n"
	}
	var ratio, broker string
	if !slices.Contains(peers, e.contender.name) {
		broker = fmt.Sprintf("%.0f", e.median(brokerCPU))
		if peer, _ := best(measured, e.workload, peers, rate); peer != nil {
			ratio = fmt.Sprintf("%.2f×", e.median(rate)/peer.median(rate))
		}
	}
	rates := e.sorted(rate)
	return start + fmt.Sprintf(" %.0f | %.0f–%.0f | %s | %.2f | %.2f | %.0f | %s | %.0f | %.0f%% |\n",
		e.median(rate), rates[0], rates[len(rates)-1], ratio, e.median(p50), e.median(p99),
		e.median(storeCPU), broker, e.median(clientCPU), e.sorted(leastServed)[0])
}

func failureList(failures []*entry) string {
	if len(failures) == 0 {
		return ""
	}
	list := "\n### Failures\n\n"
	for _, e := range failures {
		cause, _, _ := strings.Cut(e.err.Error(), "\n")
		list += fmt.Sprintf("- `%s`, %s: %s\n", e.workload, e.contender, cause)
	}
	return list
}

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
	plan          plan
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

// outcomes is empty if the plan has a rate of its own, which no target is about.
func (r report) outcomes() (outcomes []outcome) {
	for _, t := range targets {
		if o, ok := t.judge(r.measured()); ok && r.plan.rate == 0 {
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}

func (r report) markdown() string {
	return r.conditions() + targetTable(r.outcomes()) + r.detailTables() +
		errorList("Steps that ended in an error", r.measured(), func(e *entry) []error { return e.stepErrs }) +
		errorList("Failures", r.failures(), func(e *entry) []error { return append(e.stepErrs, e.err) })
}

func (r report) conditions() string {
	model := "unknown CPU"
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	return fmt.Sprintf("%d cores (%s), %s/%s, %s. Warm-ups of at least %v. The run took %v.\n",
		runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version(), r.plan.warmup, time.Since(r.start).Round(time.Second))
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

// column is a heading, and what an entry that was measured has under it.
type column struct {
	heading string
	cell    func(*entry) string
}

func medianColumn(heading, format string, f figure) column {
	return column{heading, func(e *entry) string { return fmt.Sprintf(format, e.median(f)) }}
}

func (c column) onlyForBrokers() column {
	return column{c.heading, func(e *entry) string {
		if !e.hasBrokers() {
			return ""
		}
		return c.cell(e)
	}}
}

// layout is the title and the columns of the table that a heat belongs in.
func (r report) layout(h *heat) (string, []column) {
	ratio := func(f figure) column {
		return column{"÷ best peer", func(e *entry) string {
			peer, _ := best(r.measured(), e.workload, replicatedPeers, f)
			if peer == nil || slices.Contains(peers, e.contender.name) {
				return ""
			}
			return fmt.Sprintf("%.2f×", e.median(f)/peer.median(f))
		}}
	}
	costs := []column{
		medianColumn("p50 ms", "%.2f", p50), medianColumn("p99 ms", "%.2f", p99), medianColumn("Store µs", "%.0f", storeCPU),
		medianColumn("Broker µs", "%.0f", brokerCPU).onlyForBrokers(), medianColumn("Client µs", "%.0f", clientCPU),
	}
	if h.searches {
		overloaded := column{"Overloaded/s", func(e *entry) string { return fmt.Sprintf("%.0f", e.overloaded.rate) }}
		doubt := column{"Range", func(e *entry) string {
			low, high := e.steps.doubt()
			return fmt.Sprintf("%.0f–%.0f", low, high)
		}}
		return fmt.Sprintf("Highest rates with a p99 wait under %d ms, in steps of %v", waitLimit, h.duration),
			slices.Concat([]column{medianColumn("Locks/s", "%.0f", offered), doubt, ratio(offered)}, costs, []column{overloaded.onlyForBrokers()})
	}
	title := fmt.Sprintf("Medians of %d rounds of %v", h.rounds, h.duration)
	columns := []column{medianColumn("Cycles/s", "%.0f", rate), {"Range", func(e *entry) string {
		rates := rate.sorted(e.rounds)
		return fmt.Sprintf("%.0f–%.0f", rates[0], rates[len(rates)-1])
	}}}
	if w := h.entries[0].workload; w.openLoop() {
		return fmt.Sprintf("%s, with %.0f/s offered", title, w.rate), slices.Concat(columns, costs)
	}
	least := column{"Least served", func(e *entry) string { return fmt.Sprintf("%.0f%%", leastServed.sorted(e.rounds)[0]) }}
	return title, slices.Concat(columns, []column{ratio(rate)}, costs, []column{least})
}

// detailTables has a table for each kind, number and length of rounds.
func (r report) detailTables() string {
	var titles []string
	tables := map[string]string{}
	for _, h := range r.heats {
		title, columns := r.layout(h)
		if tables[title] == "" {
			titles = append(titles, title)
			tables[title] = "| Workload | Contender |"
			for _, c := range columns {
				tables[title] += " " + c.heading + " |"
			}
			tables[title] += "\n|---|---|" + strings.Repeat("--:|", len(columns)) + "\n"
		}
		for _, e := range h.entries {
			tables[title] += e.row(columns)
		}
	}
	var text string
	for _, title := range titles {
		text += "\n### " + title + "\n\n" + tables[title]
	}
	return text
}

func (e *entry) row(columns []column) string {
	row := fmt.Sprintf("| `%s` | %s |", e.workload, e.contender)
	if e.err != nil {
		return row + " failed |" + strings.Repeat(" |", len(columns)-1) + "\n"
	}
	for _, c := range columns {
		row += " " + c.cell(e) + " |"
	}
	return row + "\n"
}

func errorList(title string, entries []*entry, errorsOf func(*entry) []error) string {
	var list string
	for _, e := range entries {
		for _, err := range errorsOf(e) {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			list += fmt.Sprintf("- `%s`, %s: %s\n", e.workload, e.contender, cause)
		}
	}
	if list == "" {
		return ""
	}
	return "\n### " + title + "\n\n" + list
}

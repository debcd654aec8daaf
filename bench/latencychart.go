package main

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strings"
)

// Each is readable on both backgrounds. lockbroker's lines take the blues, and are thicker.
var (
	blues  = []string{"#2f7ed8", "#17b3c9", "#7a6ff0"}
	colors = map[string]string{
		goZooKeeper: "#b07d3c", curator: "#c860c0", etcd: "#2da44e", redlock: "#e8890c", oneRedis: "#e5534b", postgres: "#9aa520",
	}
)

const grey = "#8c959f"

// latencyChart draws the p99 wait of every step in the searches against its offered rate.
func latencyChart(entries []*entry) string {
	const width, left, right, top, bottom = 900, 86, 630, 70, 430
	const lowWait, highWait = 1, 500
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return len(e.steps) == 0 || !e.workload.target || e.contender.connect == nil && !slices.Contains(peers, e.contender.name)
	})
	low, high := 0.0, 1.0 // doublings of firstRate
	for _, e := range entries {
		for _, r := range e.steps {
			doublings := math.Log2(r.offered / firstRate)
			low, high = min(low, math.Floor(doublings)), max(high, math.Ceil(doublings))
		}
	}
	x := func(rate float64) float64 { return left + (right-left)*(math.Log2(rate/firstRate)-low)/(high-low) }
	y := func(wait float64) float64 {
		return bottom - (bottom-top)*math.Log(min(max(wait, lowWait), highWait)/lowWait)/math.Log(highWait/lowWait)
	}

	svg := newCanvas(width, bottom+52, "The p99 wait for a lock, as random arrivals come faster",
		"Each dot is one step of the search, and a ring marks the rate that it found. Both scales are logarithmic.")
	for doublings := low; doublings <= high; doublings++ {
		rate := firstRate * math.Exp2(doublings)
		svg.gridLine(x(rate), top, bottom, fmt.Sprintf("%.0f", rate))
	}
	svg.draw(`<text class="faint" x="%d" y="%d" text-anchor="middle">Locks offered a second</text>`, (left+right)/2, bottom+40)
	for _, wait := range []float64{lowWait, 2, 5, 10, 20, waitLimit, 100, 200, highWait} {
		class, label := "grid", fmt.Sprintf("%g ms", wait)
		switch wait {
		case waitLimit:
			class = "limit"
		case highWait:
			label = "≥ " + label
		}
		svg.draw(`<path class="%s" d="M%d %.1fH%d"/><text class="faint" x="%d" y="%.1f" text-anchor="end">%s</text>`, class, left, y(wait), right, left-8, y(wait)+4, label)
	}

	ranked := slices.SortedStableFunc(slices.Values(entries), func(a, b *entry) int { return cmp.Compare(b.median(offered), a.median(offered)) })
	ours := 0
	for _, e := range entries {
		color, thickness := cmp.Or(colors[e.contender.name], grey), 1.5
		if e.hasBrokers() {
			color, thickness = blues[ours%len(blues)], 3
			ours++
		}
		svg.draw(`<g fill="%s">`, color)
		for _, r := range e.steps {
			svg.draw(`<circle cx="%.1f" cy="%.1f" r="2.5" opacity=".5"/>`, x(r.offered), y(r.p99))
		}
		var points string
		for _, r := range e.steps.smoothed() {
			points += fmt.Sprintf("%.1f,%.1f ", x(r.offered), y(r.p99))
		}
		row := top + 10 + 24*slices.Index(ranked, e)
		svg.draw(`</g><g fill="none" stroke="%s" stroke-width="%g" stroke-linejoin="round"><polyline points="%s"/>`, color, thickness, points)
		svg.draw(`<circle cx="%.1f" cy="%.1f" r="6"/><path d="M%d %dh20"/></g>`, x(e.median(offered)), y(e.median(p99)), right+18, row-4)
		label := e.contender.name
		if variant, ok := strings.CutPrefix(e.workload.name, e.workload.base+"-"); ok {
			label += ", " + variant
		}
		svg.draw(`<text x="%d" y="%d">%s</text>`, right+46, row, html.EscapeString(label))
		svg.draw(`<text x="%d" y="%d" text-anchor="end" font-weight="600">%.0f/s</text>`, width-16, row, e.median(offered))
	}
	return svg.finish()
}

// smoothed has the median rate and p99 of the steps in each quarter of a doubling, in rising order.
func (s steps) smoothed() (points []round) {
	bins := map[float64][]round{}
	for _, r := range s {
		bin := math.Round(4 * math.Log2(r.offered/firstRate))
		bins[bin] = append(bins[bin], r)
	}
	for _, bin := range slices.Sorted(maps.Keys(bins)) {
		points = append(points, round{offered: offered.median(bins[bin]), p99: p99.median(bins[bin])})
	}
	return points
}

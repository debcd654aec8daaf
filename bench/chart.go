package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart paints its own background, since a page's theme need not be the system's.
const chartStyle = `<style>
svg{--back:#fff;--ink:#1f2328;--faint:#59636e;--grid:#d1d9e0;font:13px system-ui,sans-serif}
@media (prefers-color-scheme:dark){svg{--back:#0d1117;--ink:#e6edf3;--faint:#9198a1;--grid:#30363d}}
text{fill:#1f2328;fill:var(--ink)}.faint{fill:#59636e;fill:var(--faint)}.back{fill:#fff;fill:var(--back)}
.grid{stroke:#d1d9e0;stroke:var(--grid)}.mark{stroke:#1f2328;stroke:var(--ink);stroke-width:2}
.limit{stroke:#1f2328;stroke:var(--ink);stroke-dasharray:5 4}
.met{fill:#2f7ed8}.missed{fill:#d9730d}
</style>
`

// canvas is an SVG image in the making.
type canvas struct{ strings.Builder }

func newCanvas(width, height int, title, subtitle string) *canvas {
	c := &canvas{}
	c.draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img"><title>%s</title>`, width, height, title)
	c.WriteString(chartStyle)
	c.draw(`<rect class="back" width="100%%" height="100%%" rx="6"/>`)
	c.draw(`<text x="16" y="26" font-size="16" font-weight="600">%s</text>`, title)
	c.draw(`<text class="faint" x="16" y="46">%s</text>`, subtitle)
	return c
}

func (c *canvas) draw(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

// gridLine is upright, with its label below.
func (c *canvas) gridLine(x float64, top, bottom int, label string) {
	c.draw(`<path class="grid" d="M%.1f %dV%d"/><text class="faint" x="%.1[1]f" y="%[4]d" text-anchor="middle">%s</text>`, x, top, bottom, bottom+18, label)
}

func (c *canvas) finish() string { return c.String() + "</svg>\n" }

// chart draws each advantage over a peer as a bar on a logarithmic scale, with a mark at its target.
func chart(outcomes []outcome) string {
	const width, left, right, top, pitch = 900, 230, 680, 64, 24
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return !slices.Contains(peers, o.best.contender.name) })
	low, high := -1.0, 1.0 // powers of two
	for _, o := range outcomes {
		measured, wanted := math.Log2(o.advantage(o.measured())), math.Log2(o.advantage(o.ratio))
		low, high = min(low, math.Floor(measured)), max(high, math.Ceil(measured), math.Ceil(wanted))
	}
	x := func(ratio float64) float64 { return left + (right-left)*(math.Log2(ratio)-low)/(high-low) }
	bottom := top + pitch*len(outcomes)

	svg := newCanvas(width, bottom+34, "How many times better lockbroker is than the best peer",
		"Locks a second, unless a row says otherwise. The scale is logarithmic, and the upright mark is the target.")
	for power := low; power <= high; power++ {
		svg.gridLine(x(math.Exp2(power)), top, bottom, fmt.Sprintf("%g×", math.Exp2(power)))
	}
	for i, o := range outcomes {
		y, advantage := top+pitch*i, o.advantage(o.measured())
		class, note := "met", ""
		if !o.met {
			class, note = "missed", ", missed"
		}
		svg.draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+16, html.EscapeString(o.label))
		svg.draw(`<rect class="%s" x="%.1f" y="%d" width="%.1f" height="14"/>`, class, min(x(1), x(advantage)), y+5, math.Abs(x(advantage)-x(1)))
		svg.draw(`<path class="mark" d="M%.1f %dv20"/>`, x(o.advantage(o.ratio)), y+2)
		svg.draw(`<text x="%d" y="%d" text-anchor="end" font-weight="600">%.1f×</text>`, right+48, y+16, advantage)
		svg.draw(`<text class="faint" x="%d" y="%d">%s%s</text>`, right+54, y+16, o.best.contender, note)
	}
	return svg.finish()
}

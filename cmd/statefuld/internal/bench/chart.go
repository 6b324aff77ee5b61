package bench

import (
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/status"
)

// The picture has a column for each network, with a plot for each direction and a legend below them.
const (
	width, height     = 880, 650
	calmLeft, badLeft = 70.0, 485.0
	plotWidth         = 365.0
	plotHeight        = 150.0
	upTop, downTop    = 140.0, 330.0
	legendTop         = 548.0
	lineHeight        = 21.0
	maxPoints         = 600
)

// Chart returns an SVG of the bytes so far after each request, in each direction, on a calm
// network and on the bad one. It has its own white ground, so it reads on a dark page too.
func (r *Report) Chart() string {
	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="13" role="img">`, width, height)
	c.printf(`<title>Bytes uploaded and downloaded so far, by request</title><rect width="100%%" height="100%%" fill="#fff"/>`)
	c.text(calmLeft, 30, `font-size="18" font-weight="bold" fill="#222"`, "Bytes uploaded and downloaded so far")
	c.text(calmLeft, 52, `fill="#555"`, r.Source)
	r.column(&c, calmLeft, "On a calm network", false)
	r.column(&c, badLeft, "On a bad network, which drops five times", true)
	c.printf("</svg>")
	return c.String()
}

var directions = []struct {
	name string
	top  float64
	sums func(*Way) []int64
}{
	{"Uploaded", upTop, func(w *Way) []int64 { return w.Cumulative }},
	{"Downloaded", downTop, func(w *Way) []int64 { return w.CumulativeDown }},
}

func (r *Report) column(c *canvas, left float64, title string, isBad bool) {
	ways := slices.DeleteFunc(slices.Clone(r.Ways), func(w *Way) bool { return w.BadNetwork != isBad })
	c.text(left, 86, `font-size="15" font-weight="bold" fill="#222"`, title)
	p := plot{canvas: c, left: left, requests: r.Requests}
	for _, d := range directions {
		var most float64 // Both networks are drawn on one scale.
		for _, way := range r.Ways {
			most = max(most, float64(slices.Max(d.sums(way))))
		}
		p.top, p.yStep = d.top, status.RoundStep(most/4)
		p.yMax = math.Ceil(most/p.yStep) * p.yStep
		p.yAxis(d.name)
		if isBad {
			p.marks(r.faults)
		}
		for _, way := range ways {
			p.line(way, d.sums(way))
		}
	}
	p.xAxis()
	p.legend(ways)
}

type plot struct {
	*canvas
	left, top   float64
	requests    int
	yStep, yMax float64
}

func (p *plot) x(request float64) float64 { return p.left + plotWidth*request/float64(p.requests) }

func (p *plot) y(bytes float64) float64 { return p.top + plotHeight*(1-bytes/p.yMax) }

func (p *plot) yAxis(name string) {
	for bytes := 0.0; bytes < p.yMax+p.yStep/2; bytes += p.yStep {
		p.printf(`<path d="M%g %.1fh%g" stroke="#e2e2e2"/>`, p.left, p.y(bytes), plotWidth)
		if p.left == calmLeft {
			p.text(p.left-8, p.y(bytes)+4, `text-anchor="end" fill="#555"`, size(int64(bytes)))
		}
	}
	if p.left == calmLeft {
		p.text(p.left, p.top-9, `font-weight="bold" fill="#222"`, name)
	}
}

func (p *plot) xAxis() {
	xStep := int(max(1, status.RoundStep(float64(p.requests)/7)))
	for request := 0; request <= p.requests; request += xStep {
		p.text(p.x(float64(request)), p.y(0)+18, `text-anchor="middle" fill="#555"`, fmt.Sprint(request))
	}
	p.text(p.left+plotWidth/2, p.y(0)+36, `text-anchor="middle" fill="#555"`, "requests")
}

// marks shows where the faults fell, and names them above the upper plot.
func (p *plot) marks(faults map[int]fault) {
	const style = `text-anchor="middle" font-size="11" fill="#555"`
	for _, at := range slices.Sorted(maps.Keys(faults)) {
		x, above, name := p.x(float64(at)), "", "drop"
		switch f := faults[at]; {
		case f.isInAnswer:
			x, above, name = p.x(float64(at)+0.5), "mid-", "answer"
		case f.isOutage:
			name = "outage"
		case f.changesEffort:
			above, name = "new", "effort"
		}
		p.printf(`<path d="M%.1f %gv%g" stroke="#c8c8c8"/>`, x, p.top, plotHeight)
		if p.top == upTop {
			p.text(x, p.top-19, style, above)
			p.text(x, p.top-6, style, name)
		}
	}
}

func (p *plot) line(way *Way, sums []int64) {
	var points strings.Builder
	for n, bytes := range sums {
		if n%(p.requests/maxPoints+1) == 0 || n == p.requests-1 {
			fmt.Fprintf(&points, " %.1f,%.1f", p.x(float64(n+1)), p.y(float64(bytes)))
		}
	}
	p.printf(`<polyline points="%g,%g%s" %s/>`, p.left, p.y(0), points.String(), way.stroke())
}

func (p *plot) legend(ways []*Way) {
	row := func(y float64, colour string, cells ...string) {
		for i, right := range []float64{plotWidth - 125, plotWidth - 62, plotWidth} {
			p.text(p.left+right, y, `text-anchor="end" font-size="12" fill="`+colour+`"`, cells[i])
		}
	}
	row(legendTop-14, "#555", "", "", "repeated")
	row(legendTop, "#555", "up", "down", "calls")
	for i, way := range ways {
		y := legendTop + float64(i+1)*lineHeight
		p.printf(`<path d="M%g %gh18" %s/>`, p.left, y-4, way.stroke())
		p.text(p.left+24, y, `font-size="12" fill="`+way.colour+`"`, way.label)
		row(y, "#222", size(way.Bytes), size(way.DownBytes), fmt.Sprint(way.RepeatedCalls))
	}
}

func (w *Way) stroke() string {
	stroke := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="2.5" stroke-linejoin="round"`, w.colour)
	if w.link { // On a calm network its line lies on that of deflate, which shows through the gaps.
		stroke += ` stroke-dasharray="7 4"`
	}
	return stroke
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // Writing to a Builder cannot fail.
	c.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, escaped.String())
}

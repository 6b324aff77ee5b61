package bench

import (
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// The picture has two plots side by side, on one scale. Each has its legend below it.
const (
	width, height     = 880, 500
	calmLeft, badLeft = 70.0, 485.0
	plotWidth         = 365.0
	top, bottom       = 126.0, 350.0
	legendTop         = 418.0
	lineHeight        = 21.0
	maxPoints         = 600
)

// Chart returns an SVG of the upload so far after each request, on a calm network
// and on the bad one. It has its own white ground, so it reads on a dark page too.
func (r *Report) Chart() string {
	var most float64
	var calm []*Way
	bad := []*Way{r.Ways[0]} // HTTP uploads the same on any network, so it is the yardstick of both.
	for _, way := range r.Ways {
		most = max(most, float64(way.Bytes))
		if way.BadNetwork {
			bad = append(bad, way)
		} else {
			calm = append(calm, way)
		}
	}

	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="13" role="img">`, width, height)
	c.printf(`<title>Bytes uploaded so far, by request</title><rect width="100%%" height="100%%" fill="#fff"/>`)
	c.text(calmLeft, 30, `font-size="18" font-weight="bold" fill="#222"`, "Bytes uploaded so far")
	c.text(calmLeft, 52, `fill="#555"`, r.Source)

	p := plot{canvas: &c, left: calmLeft, requests: r.Requests, yStep: roundStep(most / 5)}
	p.yMax = math.Ceil(most/p.yStep) * p.yStep
	p.axes("On a calm network")
	p.lines(calm)
	p.left = badLeft
	p.axes("On a bad network")
	p.marks(r.faults)
	p.lines(bad)
	c.printf("</svg>")
	return c.String()
}

type plot struct {
	*canvas
	left        float64
	requests    int
	yStep, yMax float64
}

func (p *plot) x(request int) float64 {
	return p.left + plotWidth*float64(request)/float64(p.requests)
}

func (p *plot) y(bytes float64) float64 { return bottom - (bottom-top)*bytes/p.yMax }

func (p *plot) axes(title string) {
	p.text(p.left, 86, `font-size="15" font-weight="bold" fill="#222"`, title)
	for bytes := 0.0; bytes < p.yMax+p.yStep/2; bytes += p.yStep {
		p.printf(`<path d="M%g %.1fh%g" stroke="#e2e2e2"/>`, p.left, p.y(bytes), plotWidth)
		if p.left == calmLeft {
			p.text(p.left-8, p.y(bytes)+4, `text-anchor="end" fill="#555"`, size(int64(bytes)))
		}
	}
	xStep := int(max(1, roundStep(float64(p.requests)/7)))
	for request := 0; request <= p.requests; request += xStep {
		p.text(p.x(request), bottom+20, `text-anchor="middle" fill="#555"`, fmt.Sprint(request))
	}
	p.text(p.left+plotWidth/2, bottom+40, `text-anchor="middle" fill="#555"`, "requests")
}

// marks shows where the faults fell.
func (p *plot) marks(faults map[int]fault) {
	const style = `text-anchor="middle" font-size="11" fill="#555"`
	for _, at := range slices.Sorted(maps.Keys(faults)) {
		p.printf(`<path d="M%.1f %gV%g" stroke="#c8c8c8"/>`, p.x(at), top, bottom)
		name := "drop"
		if faults[at].isOutage {
			name = "outage"
		}
		p.text(p.x(at), top-6, style, name)
		if faults[at].changesEffort {
			p.text(p.x(at), top-19, style, "new effort,")
		}
	}
}

func (p *plot) lines(ways []*Way) {
	for i, way := range ways {
		var points strings.Builder
		for n, bytes := range way.Cumulative {
			if n%(p.requests/maxPoints+1) == 0 || n == p.requests-1 {
				fmt.Fprintf(&points, " %.1f,%.1f", p.x(n+1), p.y(float64(bytes)))
			}
		}
		stroke := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="2.5" stroke-linejoin="round"`, way.colour)
		if way.link { // On a calm network its line lies on that of deflate, which shows through the gaps.
			stroke += ` stroke-dasharray="7 4"`
		}
		p.printf(`<polyline points="%g,%g%s" %s/>`, p.left, bottom, points.String(), stroke)

		y := legendTop + float64(i)*lineHeight
		p.printf(`<path d="M%g %gh18" %s/>`, p.left, y-4, stroke)
		p.text(p.left+24, y, `fill="`+way.colour+`"`, way.label)
		p.text(p.left+plotWidth, y, `text-anchor="end" fill="#222"`, way.summary())
	}
}

func (w *Way) summary() string {
	if w.Ratio < 1.05 { // It would be printed as "1.0 times less".
		return size(w.Bytes)
	}
	return fmt.Sprintf("%s, %.1f times less", size(w.Bytes), w.Ratio)
}

// roundStep returns the least of 1, 2 and 5 times a power of ten that is at least n.
func roundStep(n float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(n)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= n {
			return factor * power
		}
	}
	return 10 * power
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // Writing to a Builder cannot fail.
	c.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, escaped.String())
}

package bench

import (
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The plot's edges within the picture.
const (
	width, height            = 850, 400
	left, right, top, bottom = 70.0, 630.0, 76.0, 345.0
	labelHeight              = 36.0
	maxPoints                = 600
)

// colours tell the ways apart for readers with any common colour blindness.
var colours = []string{"#c4480a", "#0072b2", "#00795a"}

// Chart returns an SVG of the upload so far after each request.
func (r *Report) Chart() string {
	var most float64
	for _, way := range r.Ways {
		most = max(most, float64(way.Bytes))
	}
	yStep, xStep := roundStep(most/5), max(1, roundStep(float64(r.Requests)/8))
	yMax := math.Ceil(most/yStep) * yStep
	x := func(request float64) float64 { return left + (right-left)*request/float64(r.Requests) }
	y := func(bytes float64) float64 { return bottom - (bottom-top)*bytes/yMax }

	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="13" role="img">`, width, height)
	c.printf(`<title>Bytes uploaded so far, by request</title><rect width="100%%" height="100%%" fill="#fff"/>`)
	c.text(left, 30, `font-size="18" font-weight="bold" fill="#222"`, "Bytes uploaded so far")
	c.text(left, 52, `fill="#555"`, r.Source)
	for bytes := 0.0; bytes < yMax+yStep/2; bytes += yStep {
		c.printf(`<path d="M%g %.1fH%g" stroke="#e2e2e2"/>`, left, y(bytes), right)
		c.text(left-8, y(bytes)+4, `text-anchor="end" fill="#555"`, size(int64(bytes)))
	}
	for request := 0.0; request <= float64(r.Requests); request += xStep {
		c.text(x(request), bottom+20, `text-anchor="middle" fill="#555"`, fmt.Sprintf("%.0f", request))
	}
	c.text((left+right)/2, bottom+42, `text-anchor="middle" fill="#555"`, "requests")

	labelY := bottom + labelHeight
	for i, way := range slices.Backward(r.Ways) { // Start at the lowest line, so that a label which would overlap moves up.
		var points strings.Builder
		for n, bytes := range way.Cumulative {
			if n%(r.Requests/maxPoints+1) == 0 || n == r.Requests-1 {
				fmt.Fprintf(&points, " %.1f,%.1f", x(float64(n+1)), y(float64(bytes)))
			}
		}
		c.printf(`<polyline points="%g,%g%s" fill="none" stroke="%s" stroke-width="2.5" stroke-linejoin="round"/>`, left, bottom, points.String(), colours[i])
		labelY = min(y(float64(way.Bytes)), labelY-labelHeight)
		c.text(right+10, labelY, `font-weight="bold" fill="`+colours[i]+`"`, way.label)
		c.text(right+10, labelY+16, `fill="#333"`, way.summary())
	}
	c.printf("</svg>")
	return c.String()
}

func (w *Way) summary() string {
	if w.Ratio <= 1 {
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

package status

import (
	"math"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
)

const (
	colors       = 5  // for the largest models; the others share one more
	maxDailyBars = 92 // a longer period has a bar for each week, or its bars would be hairs
	dateLayout   = "Jan 2"
)

// A series is one color of the charts.
type series struct {
	Name  string
	Color int
}

// colorModels gives each of the ranked models its color, from 1, and returns the legend.
func colorModels(models []*group) (legend []series) {
	for i, m := range models {
		m.Color = min(i, colors) + 1
		if i < colors {
			legend = append(legend, series{m.Name, m.Color})
		}
	}
	if others := len(models) - colors; others > 0 {
		legend = append(legend, series{Plural(others, "other"), colors + 1})
	}
	return legend
}

func (v view) colors() map[string]int {
	colorOf := map[string]int{}
	for _, m := range v.Models {
		colorOf[m.Name] = m.Color
	}
	return colorOf
}

// A chart has stacked bars. Its positions are percentages of the plot from the top left,
// so that it fits any screen while its text keeps its size.
type chart struct {
	Title        string
	Without      string // the usage that its bars leave out
	Bars         []bar
	Lines, Dates []mark
}

type bar struct {
	X, Width float64
	Tip      string
	Parts    []part
}

type part struct {
	Y, Height float64
	Color     int
}

type mark struct {
	At           float64
	Text, Anchor string
}

// A span is the days of one bar, and their sums: of each color, and of all at 0.
type span struct {
	first, last time.Time
	sums        [colors + 2]sum
}

func (v view) charts() []chart {
	step, unit := 1, "day"
	if v.keptPeriod().Days() > maxDailyBars {
		step, unit = 7, "week"
	}
	spans := v.spans(step)
	tokens := plot("Tokens by "+unit, spans, func(s sum) float64 { return float64(s.Tokens()) }, sum.TokensText)
	cost := plot("Cost by "+unit, spans, func(s sum) float64 { return s.Cost }, sum.CostText)
	var unknown []string
	if v.Total.Unmetered > 0 {
		tokens.Without, unknown = "estimates", []string{"estimates"}
	}
	if v.Total.Cost == 0 {
		return []chart{tokens}
	}
	if v.Total.IsPartlyUnpriced() {
		unknown = append(unknown, "unpriced turns")
	}
	cost.Without = strings.Join(unknown, " and ")
	return []chart{tokens, cost}
}

// spans divides the period from its end, so that only the oldest span can be short.
func (v view) spans(step int) []span {
	period := v.keptPeriod()
	spans, spanOf := make([]span, (period.Days()+step-1)/step), map[ledger.Day]*span{}
	for age := range period.Days() {
		s, day := &spans[len(spans)-1-age/step], period.To.Time().AddDate(0, 0, -age)
		s.first = day
		if s.last.IsZero() {
			s.last = day
		}
		spanOf[ledger.DayOf(day)] = s
	}
	colorOf := v.colors()
	for _, row := range v.Rows {
		if s := spanOf[row.Day]; s != nil && row.Model != "" {
			s.sums[0].Add(row.Counts)
			s.sums[colorOf[row.Model]].Add(row.Counts)
		}
	}
	return spans
}

func plot(title string, spans []span, value func(sum) float64, format func(sum) string) chart {
	highest := 0.0
	for _, s := range spans {
		highest = max(highest, value(s.sums[0]))
	}
	c := chart{Title: title, Dates: dates(spans)}
	if highest == 0 {
		return c
	}
	step := RoundStep(highest / 4)
	lines := math.Ceil(highest / step)
	for i := 0.0; i <= lines; i++ {
		c.Lines = append(c.Lines, mark{At: 100 - 100*i/lines, Text: short(i * step)})
	}
	slot := 100 / float64(len(spans))
	width := min(0.74*slot, 12)
	for i, s := range spans {
		b, y := bar{X: slot*(float64(i)+0.5) - width/2, Width: width, Tip: s.label() + ": " + format(s.sums[0])}, 100.0
		for color := 1; color < len(s.sums); color++ {
			if height := percentOf(value(s.sums[color]), lines*step); height > 0 {
				y -= height
				b.Parts = append(b.Parts, part{Y: max(0, y), Height: height, Color: color})
			}
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

// RoundStep returns the least of 1, 2, 5, 10, 20 and so on, at any scale, that is at least n.
func RoundStep(n float64) float64 {
	scale := math.Pow(10, math.Floor(math.Log10(n)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*scale >= n {
			return factor * scale
		}
	}
	return 10 * scale
}

// dates labels both ends of the axis and its middle, which is all that fits on a phone.
// Dates with a year leave no room for the middle.
func dates(spans []span) []mark {
	first, last, layout := spans[0].first, spans[len(spans)-1].last, dateLayout
	if first.Year() != last.Year() {
		layout += ", 2006"
	}
	if len(spans) == 1 {
		return []mark{{50, last.Format(layout), "middle"}}
	}
	marks := []mark{{0, first.Format(layout), "start"}, {100, last.Format(layout), "end"}}
	if middle := len(spans) / 2; len(spans) > 2 && layout == dateLayout {
		marks = append(marks, mark{100 * (float64(middle) + 0.5) / float64(len(spans)), spans[middle].first.Format(layout), "middle"})
	}
	return marks
}

func (s span) label() string {
	if s.first.Equal(s.last) {
		return s.last.Format(dateLayout)
	}
	return s.first.Format(dateLayout) + " to " + s.last.Format(dateLayout+", 2006")
}

package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/status"
)

// Table returns a line for each day and model, a total, and notes on what the figures leave out.
func Table(rows []ledger.Row) string {
	if len(rows) == 0 {
		return "No turns were counted.\n"
	}
	type label struct{ day, model string }
	sums, keys, total := map[label]*Sum{}, map[string]bool{}, &Sum{}
	for _, row := range rows {
		l := label{string(row.Day), row.Model}
		sums[l] = cmp.Or(sums[l], &Sum{})
		sums[l].Add(row.Counts)
		total.Add(row.Counts)
		keys[row.KeyName] = true
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	// No figure is wider than the total's, so that sets the width in which they stand to the right.
	header := []string{"Turns", "Input", "Cached", "Output"}
	line := func(day, model string, figures []string, cost string) {
		fmt.Fprintf(table, "%s\t%s\t", status.Visible(day), status.Visible(model))
		for i, widest := range total.figures() {
			fmt.Fprintf(table, "%*s\t", max(len(widest), len(header[i])), figures[i])
		}
		fmt.Fprintln(table, cost)
	}
	line("Day", "Model", header, "Cost")
	for _, l := range slices.SortedFunc(maps.Keys(sums), func(a, b label) int { return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.model, b.model)) }) {
		line(l.day, l.model, sums[l].figures(), sums[l].cost())
	}
	line("Total", "", total.figures(), total.cost())
	_ = table.Flush() // A strings.Builder takes all.

	notes := total.gaps()
	if !total.counts.Priced || total.counts.HasUnpriced() {
		notes = append(notes, "a model gets its price in the config file, as in price = { input = 0.5, output = 2 }")
	}
	if len(keys) > 1 {
		notes = append(notes, fmt.Sprintf("this is the usage of %d keys together", len(keys)))
	}
	for _, note := range notes {
		fmt.Fprintf(&text, "Note: %s.\n", note)
	}
	return text.String()
}

// figures are the turns, the input, the cache hits and the output. A + marks tokens of which some were not reported.
func (s *Sum) figures() []string {
	more := ""
	if s.counts.Unmetered > 0 || s.counts.EstimatedTokens > 0 {
		more = "+"
	}
	return []string{humanize.Comma(s.counts.Turns), humanize.Comma(s.counts.InputTokens) + more, s.cacheHits(), humanize.Comma(s.counts.OutputTokens) + more}
}

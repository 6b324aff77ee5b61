package httpapi

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"
	"unicode"

	"github.com/statefuld/statefuld/internal/ledger"
)

var usageColumns = []string{
	"day", "key", "model", "turns", "unmetered", "input_tokens", "cached_tokens", "output_tokens", "cost",
	"unpriced_turns", "unpriced_tokens", "estimated_tokens", "estimated_cost", "searches",
}

// sendUsageCSV replies with rows as a file to download.
func (r *request) sendUsageCSV(period ledger.Period, rows []ledger.Row, withTotals bool) error {
	records := [][]string{usageColumns}
	var total ledger.Counts
	for _, row := range rows {
		records = append(records, newUsageRow(row).cells())
		total.Add(row.Counts)
	}
	if withTotals {
		sum := newUsageRow(ledger.Row{Day: "total", Counts: total})
		sum.Key = ""
		records = append(records, sum.cells())
	}
	var file bytes.Buffer
	if err := csv.NewWriter(&file).WriteAll(records); err != nil {
		return err
	}
	h := r.Response().Header()
	h.Set("Content-Type", "text/csv; charset=utf-8")
	h.Set("Content-Disposition", `attachment; filename="usage-`+string(period.From)+"-to-"+string(period.To)+`.csv"`)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	return r.write(file.Bytes())
}

// cells are in the order of usageColumns.
func (u usageRow) cells() []string {
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	return []string{
		string(u.Day), textCell(u.Key), textCell(u.Model), whole(u.Turns), whole(u.Unmetered),
		whole(u.InputTokens), whole(u.CachedTokens), whole(u.OutputTokens), costCell(u.Cost),
		whole(u.UnpricedTurns), whole(u.UnpricedTokens), whole(u.EstimatedTokens), costCell(&u.EstimatedCost), whole(u.Searches),
	}
}

// costCell is empty for no price. It rounds off the noise that a sum of floats ends in.
func costCell(cost *float64) string {
	if cost == nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(*cost, 'f', 10, 64), "0"), ".")
}

// textCell puts an apostrophe wherever a spreadsheet could see the start of a formula. That is
// at the start of a name, and also after a semicolon, a tab or a line's end in it, because a spreadsheet
// that is set to another separator pays no heed to our quotes. Blanks and quotes do not hide a formula.
func textCell(name string) string {
	var cell strings.Builder
	isStart := true
	for _, c := range name {
		isBreak := strings.ContainsRune(";\t\r\n", c)
		if isStart && (strings.ContainsRune("=+-@＝＋－＠", c) || isBreak) {
			cell.WriteByte('\'')
		}
		cell.WriteRune(c)
		isStart = isBreak || isStart && (c == '"' || unicode.IsSpace(c) || !unicode.IsGraphic(c))
	}
	return cell.String()
}

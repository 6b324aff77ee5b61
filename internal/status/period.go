package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
)

// DefaultPeriod is the one that ends today and has the default length.
func DefaultPeriod(now time.Time) ledger.Period { return lastDays(now, ledger.DefaultDays) }

func lastDays(now time.Time, n int) ledger.Period {
	return ledger.Period{From: ledger.DayOf(now.AddDate(0, 0, 1-n)), To: ledger.DayOf(now)}
}

func periodInWords(p ledger.Period) string {
	const layout = dateLayout + ", 2006"
	from, to := p.From.Time(), p.To.Time()
	switch {
	case p.From == p.To:
		return to.Format(layout)
	case from.Year() == to.Year():
		return from.Format(dateLayout) + " to " + to.Format(layout)
	}
	return from.Format(layout) + " to " + to.Format(layout)
}

// keptPeriod is the part of the period that can have rows. Tomorrow can, from a replica whose clock is ahead.
func (v view) keptPeriod() ledger.Period {
	kept := lastDays(v.Now.AddDate(0, 0, 1), ledger.KeptDays+2)
	return ledger.Period{From: max(v.Period.From, kept.From), To: min(v.Period.To, kept.To)}
}

// IsPartlyForgotten reports whether the period starts before the oldest day that is kept.
func (v view) IsPartlyForgotten() bool { return v.keptPeriod().From > v.Period.From }

// IncludesToday reports whether a new turn would show in the period.
func (v view) IncludesToday() bool {
	today := ledger.DayOf(v.Now)
	return v.Period.From <= today && today <= v.Period.To
}

// A preset is a link to a period.
type preset struct {
	Name, Query string
	IsCurrent   bool
}

// Presets are the links to periods. They go by name, so that a bookmark stays fresh.
// On some days two of them are the same period, and then both are current.
func (v view) Presets() (presets []preset) {
	for _, p := range ledger.Presets(v.Now) {
		if p.Name != "yesterday" { // Six fill two lines on a phone.
			name := strings.ToUpper(p.Name[:1]) + strings.ReplaceAll(p.Name[1:], "-", " ")
			presets = append(presets, preset{name, "?period=" + p.Name, p.Period == v.Period})
		}
	}
	return append(presets, preset{Plural(ledger.DefaultDays, "day"), fmt.Sprint("?days=", ledger.DefaultDays), v.Period == DefaultPeriod(v.Now)})
}

// CSVLink leads to the same as a table, with totals.
func (v view) CSVLink() string {
	return v.UsageURL + "?" + v.Period.Encode() + "&format=csv&totals=true"
}

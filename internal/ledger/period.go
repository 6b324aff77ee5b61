package ledger

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultDays is the length of a period that nobody has chosen.
const DefaultDays = 30

// A Period is some days in UTC, both ends included.
type Period struct{ From, To Day }

// Days returns the length of the period.
func (p Period) Days() int {
	return int((p.To.Time().Unix()-p.From.Time().Unix())/int64(dayLength/time.Second)) + 1
}

// Of returns the query for one tenant's rows in the period, or for everyone's if tenant is empty.
func (p Period) Of(tenant string) Query { return Query{From: p.From, To: p.To, Tenant: tenant} }

// Encode returns the period as the query of a URL, which [ParsePeriod] reads.
func (p Period) Encode() string { return "from=" + string(p.From) + "&to=" + string(p.To) }

// A Preset is a period that is known by a name.
type Preset struct {
	Name string // as the parameter "period" takes it
	Period
}

// Presets returns the named periods at a moment. A week begins on Monday, as that of a budget does.
func Presets(now time.Time) []Preset {
	today := DayOf(now)
	monday, first := today.plus(-(int(today.Time().Weekday())+6)%7), today.plus(1-today.Time().Day())
	return []Preset{
		{"today", Period{today, today}},
		{"yesterday", Period{today.plus(-1), today.plus(-1)}},
		{"this-week", Period{monday, today}},
		{"last-week", Period{monday.plus(-7), monday.plus(-1)}},
		{"this-month", Period{first, today}},
		{"last-month", Period{DayOf(first.Time().AddDate(0, -1, 0)), first.plus(-1)}},
	}
}

// A ParamError says what is wrong with one parameter of a period.
type ParamError struct {
	Param   string
	Problem string // the rest of a sentence that begins with the parameter's name
}

func (e *ParamError) Error() string { return "'" + e.Param + "' " + e.Problem }

func badParam(name, format string, args ...any) *ParamError {
	return &ParamError{name, fmt.Sprintf(format, args...)}
}

// ParsePeriod reads either "period", which names a preset, or up to two of "from", "to" and "days".
// An empty value counts as absent, since a form sends its empty fields. others are the
// further parameters that the caller reads. Any other, and any that is repeated, is refused,
// because figures for the wrong period look just like the right ones.
func ParsePeriod(query url.Values, now time.Time, others ...string) (Period, *ParamError) {
	known := append([]string{"from", "to", "days", "period"}, others...)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return Period{}, badParam(cut(name), "is not a parameter here. The parameters are %s.", strings.Join(known, ", "))
		}
		if len(query[name]) > 1 {
			return Period{}, badParam(name, "is given more than once.")
		}
	}
	value := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	from, to, days, preset := value("from"), value("to"), value("days"), value("period")
	switch {
	case preset != "" && from+to+days != "":
		return Period{}, badParam("period", "cannot be used with 'from', 'to' or 'days'.")
	case preset != "":
		return presetNamed(preset, now)
	case from != "" && to != "" && days != "":
		return Period{}, badParam("days", "cannot be used with both 'from' and 'to'.")
	}
	return Period{Day(from), Day(to)}.complete(days, DayOf(now))
}

func presetNamed(name string, now time.Time) (Period, *ParamError) {
	var names []string
	for _, preset := range Presets(now) {
		if strings.EqualFold(preset.Name, strings.NewReplacer(" ", "-", "_", "-").Replace(name)) {
			return preset.Period, nil
		}
		names = append(names, preset.Name)
	}
	return Period{}, badParam("period", "must be one of %s, and %.40q is not.", strings.Join(names, ", "), name)
}

// complete checks the ends that were given, and works out the others from a number of days, which may be empty too.
func (p Period) complete(days string, today Day) (Period, *ParamError) {
	if err := p.From.check("from"); err != nil {
		return Period{}, err
	}
	if err := p.To.check("to"); err != nil {
		return Period{}, err
	}
	length := DefaultDays
	if days != "" {
		var err error
		if length, err = strconv.Atoi(days); err != nil || length < 1 || length > KeptDays {
			return Period{}, badParam("days", "must be a whole number from 1 to %d, which is how long usage is kept.", KeptDays)
		}
	}
	switch {
	case p.To == "" && p.From != "" && days != "":
		p.To = p.From.plus(length - 1)
	case p.To == "":
		p.To = today
	}
	if p.From == "" {
		p.From = p.To.plus(1 - length)
	}
	if p.From > p.To {
		return Period{}, badParam("from", "(%s) must not be later than 'to' (%s).", p.From, p.To)
	}
	return p, nil
}

func (d Day) check(param string) *ParamError {
	if _, isDay := d.start(); d != "" && !isDay {
		return badParam(param, "must be a day of the calendar in the form YYYY-MM-DD, and %.40q is not.", d)
	}
	return nil
}

package ledger

import "time"

const (
	// KeptDays is how long a day's rows are kept after it has ended.
	KeptDays = 400
	// budgetDays is how far back Spent looks in the store. It covers the longest budget, a month.
	budgetDays = 31

	dayLength = 24 * time.Hour
)

func daysBefore(now time.Time, n int) Day { return DayOf(now.Add(-time.Duration(n) * dayLength)) }

// lastDays lists tomorrow, today and the n days before it. Tomorrow may have rows
// from a replica whose clock is ahead.
func lastDays(now time.Time, n int) []Day {
	days := make([]Day, 0, n+2)
	for i := -1; i <= n; i++ {
		days = append(days, daysBefore(now, i))
	}
	return days
}

// start returns the first moment of a day, and false if it is no day.
func (d Day) start() (time.Time, bool) {
	t, err := time.Parse(time.DateOnly, string(d))
	return t, err == nil
}

// lifeLeft returns how much longer the rows of a day are kept.
func (d Day) lifeLeft(now time.Time) time.Duration {
	start, _ := d.start()
	return max(start.Add((KeptDays+1)*dayLength).Sub(now), time.Second)
}

// Time returns the first moment of the day.
func (d Day) Time() time.Time {
	t, _ := d.start()
	return t
}

// plus returns the day that is n days later. It stops at the ends of what a Day can spell.
func (d Day) plus(n int) Day {
	t := d.Time().AddDate(0, 0, n)
	switch {
	case t.Year() < 0:
		return "0000-01-01"
	case t.Year() > 9999:
		return "9999-12-31"
	}
	return DayOf(t)
}

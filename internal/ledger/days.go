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

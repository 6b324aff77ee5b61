package ledger

import "time"

// A Day is a day in UTC, written as 2006-01-02. Days sort as text.
type Day string

// DayOf returns the day of a moment.
func DayOf(t time.Time) Day { return Day(t.UTC().Format(time.DateOnly)) }

// Counts are what one tenant used of one model on one day.
type Counts struct {
	Turns     int64 // in which the model accepted a call
	Unmetered int64 // accepted calls for which the upstream reported no usage

	InputTokens, CachedTokens, OutputTokens int64

	Priced bool    // the model had a price, so Cost means something
	Cost   float64 // in the unit of the prices

	// These are guesses for the unmetered calls. They count only against a budget.
	EstimatedTokens int64
	EstimatedCost   float64

	// These are the bytes of requests, from the client and to the upstream.
	BytesIn, BytesOut int64
}

// A Row is some counts, with whose they are.
type Row struct {
	Day     Day
	Tenant  string
	KeyName string // empty if the tenant's key has none
	Model   string // empty for the bytes of turns in which no call was accepted
	Counts
}

// Spent is what counts against a budget: all tokens of input and output, and their cost, with the estimates.
type Spent struct {
	Tokens int64
	Cost   float64
}

// A Query asks for the rows of some days, both ends included.
type Query struct {
	From, To Day
	Tenant   string // empty for everyone's
}

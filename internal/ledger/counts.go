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

	HasEstimates bool
}

// A Query asks for the rows of some days, both ends included.
type Query struct {
	From, To Day
	Tenant   string // empty for everyone's
}

// Add never lets a count shrink, wrap round or stop being a number, whatever an upstream reported.
func (c *Counts) Add(more Counts) {
	theirs := more.integers()
	for i, n := range c.integers() {
		*n = addCount(*n, *theirs[i])
	}
	c.Priced = c.Priced || more.Priced
	c.Cost = addCost(c.Cost, more.Cost)
	c.EstimatedCost = addCost(c.EstimatedCost, more.EstimatedCost)
}

// integers lists the whole numbers, in the order in which they are stored.
func (c *Counts) integers() [8]*int64 {
	return [...]*int64{
		&c.Turns, &c.Unmetered, &c.InputTokens, &c.CachedTokens, &c.OutputTokens, &c.EstimatedTokens, &c.BytesIn, &c.BytesOut,
	}
}

func (c *Counts) spent() Spent {
	return Spent{
		Tokens: addCount(addCount(c.InputTokens, c.OutputTokens), c.EstimatedTokens),
		Cost:   addCost(c.Cost, c.EstimatedCost),

		HasEstimates: c.EstimatedTokens > 0,
	}
}

func (s Spent) plus(more Spent) Spent {
	return Spent{Tokens: addCount(s.Tokens, more.Tokens), Cost: addCost(s.Cost, more.Cost), HasEstimates: s.HasEstimates || more.HasEstimates}
}

// The bounds leave room for readers to add up many rows without an overflow of their own.
const (
	maxCount = 1 << 53
	maxCost  = 1e18
)

func addCount(sum, n int64) int64 { return min(sum+min(max(n, 0), maxCount), maxCount) }

func addCost(sum, cost float64) float64 {
	if cost > 0 { // which a NaN is not
		return min(sum+cost, maxCost)
	}
	return sum
}

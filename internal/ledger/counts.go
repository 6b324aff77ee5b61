package ledger

import "time"

// A Day is a day in UTC, written as 2006-01-02. Days sort as text.
type Day string

// DayOf returns the day of a moment.
func DayOf(t time.Time) Day { return Day(t.UTC().Format(time.DateOnly)) }

// Counts are what one tenant used of one model on one day.
type Counts struct {
	Turns     int64 // in which this model was the last to accept a call
	Unmetered int64 // accepted calls for which the upstream reported no usage

	InputTokens, CachedTokens, OutputTokens int64

	Priced bool    // the model had a price for at least some of this, so Cost means something
	Cost   float64 // in the unit of the prices
	// These are the turns, and the reported tokens of input and output, that Cost leaves out for want of a price.
	UnpricedTurns, UnpricedTokens int64

	// These are guesses for the unmetered calls. They count against a budget, and are no part of the figures above.
	EstimatedTokens int64
	EstimatedCost   float64

	// These are the bytes of requests, from the client and to the upstream, in the turns that continued a thread.
	BytesIn, BytesOut int64
	// These are the bytes of answers over a link, as plain events and as they were sent. Other clients get them plain.
	DownloadPlain, DownloadSent int64

	Searches int64 // of the web
	// CacheMisses counts the turns whose prompt did not begin as the thread's last one did, for each of [MissCauses].
	CacheMisses [len(MissCauses)]int64
}

// MissCauses are the parts of a prompt that can change. The order is stored, so a new one goes at the end.
var MissCauses = [...]string{"model", "tools", "instructions", "settings", "items"}

// CommonestMiss returns the commonest cause of cache misses and its turns, which are 0 if there was none.
func (c Counts) CommonestMiss() (cause string, turns int64) {
	for i, n := range c.CacheMisses {
		if n > turns {
			cause, turns = MissCauses[i], n
		}
	}
	return cause, turns
}

// HasUnpriced reports whether Cost leaves something out for want of a price.
func (c Counts) HasUnpriced() bool { return c.UnpricedTurns > 0 || c.UnpricedTokens > 0 }

// A Row is some counts, with whose they are.
type Row struct {
	Day     Day
	Tenant  string
	KeyName string // empty if the tenant's key has none
	Model   string // empty for what used no model: a prewarm's upload, a link's download, and searches outside a turn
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
// Counts without a price stay marked as such in the sum.
func (c *Counts) Add(more Counts) {
	c.markUnpriced()
	more.markUnpriced()
	theirs, theirDetails := more.integers(), more.details()
	for i, n := range c.integers() {
		*n = addCount(*n, *theirs[i])
	}
	for i, n := range c.details() {
		*n = addCount(*n, *theirDetails[i])
	}
	c.Priced = c.Priced || more.Priced
	c.Cost = addCost(c.Cost, more.Cost)
	c.EstimatedCost = addCost(c.EstimatedCost, more.EstimatedCost)
}

func (c *Counts) markUnpriced() {
	if !c.Priced {
		c.UnpricedTurns, c.UnpricedTokens = c.Turns, addCount(addCount(0, c.InputTokens), c.OutputTokens)
	}
}

// details lists the whole numbers of a page's Details, in the order in which they are stored.
func (c *Counts) details() [10]*int64 {
	misses := &c.CacheMisses
	return [...]*int64{
		&c.UnpricedTurns, &c.UnpricedTokens, &c.DownloadPlain, &c.DownloadSent, &c.Searches,
		&misses[0], &misses[1], &misses[2], &misses[3], &misses[4],
	}
}

// integers lists the whole numbers of a page's Rows, in the order in which they are stored.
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

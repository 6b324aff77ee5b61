package messages

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// tokenCounts are an answer's usage as the Messages API counts it, where the
// input is in three parts that do not overlap.
type tokenCounts struct {
	uncached, cacheRead, cacheWrite int
	output, thinking                int
	total                           int // Only gateways report one.
}

// readUsage takes a report of usage, which is also where this API names the tier.
func (t *translator) readUsage(report rawjson.Value) {
	t.counts.update(report)
	t.tier = bytes.Clone(report.Get("service_tier").Or(t.tier))
}

// update takes a report. Its counts are totals so far, so each replaces the one
// before it. Some servers write zeros for what they do not know at that point,
// and no request is free of input, so an input of nothing but zeros is passed over.
func (c *tokenCounts) update(report rawjson.Value) {
	uncached, read, written := report.Get("input_tokens"), report.Get("cache_read_input_tokens"), report.Get("cache_creation_input_tokens")
	if max(uncached.Count(), read.Count(), written.Count()) > 0 {
		replaceCount(&c.uncached, uncached)
		replaceCount(&c.cacheRead, read)
		replaceCount(&c.cacheWrite, written)
	}
	if output := report.Get("output_tokens").Count(); output > 0 {
		c.output = output
	}
	replaceCount(&c.thinking, report.Get("output_tokens_details", "thinking_tokens"))
	if total := report.Get("total_tokens").Count(); total > 0 {
		c.total = total
	}
}

func replaceCount(count *int, reported rawjson.Value) {
	if n := reported.Count(); n >= 0 {
		*count = n
	}
}

// usage returns the counts as OpenAI adds them up, with the cache as a part of
// the input. It is nil if the upstream has counted nothing, or only a total.
func (c *tokenCounts) usage() *wire.Usage {
	if *c == (tokenCounts{total: c.total}) {
		return nil
	}
	u := &wire.Usage{InputTokens: c.uncached + c.cacheRead + c.cacheWrite, OutputTokens: c.output}
	u.InputDetails.CachedTokens, u.InputDetails.CacheWriteTokens = c.cacheRead, c.cacheWrite
	u.OutputDetails.ReasoningTokens = c.thinking
	u.SetTotal(c.total)
	return u
}

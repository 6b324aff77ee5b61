package wire

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Usage is a response's token counts, with every field that Codex and the SDKs insist on.
type Usage struct {
	InputTokens  int `json:"input_tokens"`
	InputDetails struct {
		CachedTokens     int `json:"cached_tokens"`
		CacheWriteTokens int `json:"cache_write_tokens"`
		CacheWrites      struct {
			Short int `json:"ttl_30m_tokens"`
			Long  int `json:"ttl_12h_tokens"`
		} `json:"cache_write_tokens_details,omitzero"`
	} `json:"input_tokens_details"`
	OutputTokens  int `json:"output_tokens"`
	OutputDetails struct {
		ReasoningTokens int `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	TotalTokens int `json:"total_tokens"`
	// LastInput is what the far side of a link tells the near side of a response that took several steps.
	LastInput StepInput `json:"statefuld_last_input,omitzero"`
}

// StepInput is the input of one step of a response.
type StepInput struct {
	Tokens int `json:"tokens"`
	Cached int `json:"cached"`
}

// ReadUsage reads usage under the names of either API. Any two of the three
// counts give the third; with fewer the result is nil, as counts are never
// invented. regular reports whether r was already as clients need it.
func ReadUsage(r rawjson.Value) (usage *Usage, regular bool) {
	in := r.Get("input_tokens").Or(r.Get("prompt_tokens")).Count()
	out := r.Get("output_tokens").Or(r.Get("completion_tokens")).Count()
	total := r.Get("total_tokens").Count()
	switch {
	case in >= 0 && out >= 0:
		total = max(total, in+out)
	case in >= 0 && total >= in:
		out = total - in
	case out >= 0 && total >= out:
		in = total - out
	default:
		return nil, r.Null()
	}
	inDetails := r.Get("input_tokens_details").Or(r.Get("prompt_tokens_details"))
	outDetails := r.Get("output_tokens_details").Or(r.Get("completion_tokens_details"))
	usage = &Usage{InputTokens: in, OutputTokens: out, TotalTokens: total}
	usage.InputDetails.CachedTokens = max(0,
		inDetails.Get("cached_tokens").Count(),
		r.Get("prompt_cache_hit_tokens").Count(), // DeepSeek
		r.Get("cached_tokens").Count(),           // Kimi
		r.Get("num_cached_tokens").Count(),       // Mistral
	)
	usage.InputDetails.CacheWriteTokens = max(0, inDetails.Get("cache_write_tokens").Count())
	usage.InputDetails.CacheWrites.Short = max(0, inDetails.Get("cache_write_tokens_details", "ttl_30m_tokens").Count())
	usage.InputDetails.CacheWrites.Long = max(0, inDetails.Get("cache_write_tokens_details", "ttl_12h_tokens").Count())
	usage.OutputDetails.ReasoningTokens = max(0, outDetails.Get("reasoning_tokens").Or(r.Get("reasoning_tokens")).Count())
	if last := r.Get("statefuld_last_input"); last != nil {
		usage.LastInput = StepInput{max(0, last.Get("tokens").Count()), max(0, last.Get("cached").Count())}
	}
	usage.countCacheBesideInput(r)
	usage.SetTotal(total)

	regular = true
	for _, count := range []rawjson.Value{
		r.Get("input_tokens"), r.Get("output_tokens"), r.Get("total_tokens"),
		r.Get("input_tokens_details", "cached_tokens"), r.Get("output_tokens_details", "reasoning_tokens"),
	} {
		regular = regular && count.Kind() == '0'
	}
	return usage, regular
}

// SetTotal takes the total that an upstream reports. Gemini and xAI leave thinking out of
// the output, so whatever a total has beyond the input and the output is added to the output.
// A count of reasoning that the upstream gave may be those very tokens, so the two are not summed.
func (u *Usage) SetTotal(total int) {
	hidden := max(0, total-u.InputTokens-u.OutputTokens)
	u.OutputTokens += hidden
	u.OutputDetails.ReasoningTokens = max(u.OutputDetails.ReasoningTokens, hidden)
	u.TotalTokens = u.InputTokens + u.OutputTokens
}

// countCacheBesideInput adds to the input the cached tokens that a report has only in its
// total, as gateways to Anthropic's models do. They would otherwise be charged as thinking.
func (u *Usage) countCacheBesideInput(report rawjson.Value) {
	excess, reasoning := u.TotalTokens-u.InputTokens-u.OutputTokens, u.OutputDetails.ReasoningTokens
	if excess == 0 || excess == reasoning {
		return
	}
	read := max(u.InputDetails.CachedTokens, report.Get("cache_read_input_tokens").Count())
	written := max(u.InputDetails.CacheWriteTokens, report.Get("cache_creation_input_tokens").Count())
	for _, beside := range []int{read + written, read, written} {
		explainsExcess := beside == excess || beside+reasoning == excess
		cannotBeInInput := beside > u.InputTokens && beside <= excess
		if explainsExcess || cannotBeInInput {
			u.InputTokens += beside
			u.InputDetails.CachedTokens, u.InputDetails.CacheWriteTokens = read, written
			return
		}
	}
}

// Plus returns the sum of two usages. Either may be nil, which means that none was reported.
func (u *Usage) Plus(other *Usage) *Usage {
	if u == nil || other == nil {
		return cmp.Or(u, other)
	}
	sum := *u
	sum.InputTokens += other.InputTokens
	sum.InputDetails.CachedTokens += other.InputDetails.CachedTokens
	sum.InputDetails.CacheWriteTokens += other.InputDetails.CacheWriteTokens
	sum.InputDetails.CacheWrites.Short += other.InputDetails.CacheWrites.Short
	sum.InputDetails.CacheWrites.Long += other.InputDetails.CacheWrites.Long
	sum.OutputTokens += other.OutputTokens
	sum.OutputDetails.ReasoningTokens += other.OutputDetails.ReasoningTokens
	sum.TotalTokens += other.TotalTokens
	return &sum
}

// Total returns the tokens of input and output together, or 0 if none were reported.
func (u *Usage) Total() int {
	if u == nil {
		return 0
	}
	return u.TotalTokens
}

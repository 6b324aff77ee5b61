package team

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/wire"
)

// Price is what a million tokens of each kind cost.
type Price struct {
	Input      float64 `json:"input"`
	Cached     float64 `json:"cached"`
	CacheWrite float64 `json:"cache_write"`
	Output     float64 `json:"output"`

	LongContext *Tier `json:"long_context,omitempty"` // nil if every call has the same price
}

// A Tier is the price of all the tokens of a call whose input is long.
type Tier struct {
	Above int `json:"above"` // tokens of input, with those that are cached
	Price
}

// PriceField has the Price in a model's entry under /models, so that the near side of a link can tell what a run cost.
const PriceField = "price_per_million_tokens"

// costOf prices a call. The input includes what was read from the cache, and what was written to it.
func (p Price) costOf(u *wire.Usage) float64 {
	// A link reports the sum of its far side's steps. No step's input was longer than the last one's.
	if tier := p.LongContext; tier != nil && cmp.Or(u.LastInput.Tokens, u.InputTokens) > tier.Above {
		p = tier.Price
	}
	cached := min(u.InputDetails.CachedTokens, u.InputTokens)
	written := min(u.InputDetails.CacheWriteTokens, u.InputTokens-cached)
	plain := u.InputTokens - cached - written
	return (float64(plain)*p.Input + float64(cached)*p.Cached + float64(written)*p.CacheWrite + float64(u.OutputTokens)*p.Output) / 1e6
}

package upstream

import (
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// This file sends a model's max_output_tokens where the API could do without a limit. Many providers
// have a small default, which cuts a long answer. But many also count the limit against
// the window, so it must never be why a request is refused.

// optionalLimit returns the model's limit, or as much of it as a known window has room for. It returns 0 for none.
func (m *modelAttempts) optionalLimit() int {
	limit, size := m.route.MaxOutputTokens, m.route.ContextWindow
	if limit == 0 || size == 0 {
		return limit
	}
	fieldBytes, itemBytes := 0, 0
	for _, field := range m.plan.Fields {
		fieldBytes += len(field.Value)
	}
	for _, item := range m.context {
		itemBytes += len(item.JSON)
	}
	roomAfter := func(tokens int) int { return size - tokens - tokens/8 } // An estimate may be low.
	if roomAfter(window.TokensIn(fieldBytes+itemBytes)) >= limit {
		return limit
	}
	// The bytes of an image say little of its tokens, so only now is it worth reading the items.
	room := roomAfter(window.TokensIn(fieldBytes) + window.Estimate(m.context...))
	// With less room than providers allow by default, a limit from an estimate could only cut the answer sooner.
	const usualDefault = 4096
	if room < min(limit, usualDefault) {
		return 0
	}
	return min(limit, room)
}

// dropLimit starts the attempts again without the optional limit, if that may be
// the cause of a refusal which no adaptation got past. It reports whether it has.
func (m *modelAttempts) dropLimit(f *failure.Upstream) bool {
	if !m.encoded.HasOptionalLimit || m.plan.onlyFields != nil || !adapt.MayBeAboutLimit(f) {
		return false
	}
	m.request.OptionalLimit = 0
	m.startAgain()
	return true
}

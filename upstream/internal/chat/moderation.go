package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// readModeration takes the verdicts on the input and the output, which may come in separate chunks.
func (t *translator) readModeration(moderation rawjson.Value) {
	for _, side := range []string{"input", "output"} {
		if verdict := moderation.Get(side); verdict.Kind() == '{' {
			t.moderation = t.moderation.With(rawjson.Field(side, bytes.Clone(oneResult(verdict))))
			t.setServed("moderation", t.moderation.Raw())
		}
	}
}

// oneResult returns the single result that the Responses API has where Chat has a
// list. One that was flagged stands for them all. An error is the same in both APIs.
func oneResult(verdict rawjson.Value) rawjson.Value {
	results := verdict.Get("results")
	for result := range results.Elements() {
		if result.Get("flagged").Kind() == 't' {
			return result
		}
	}
	return results.First().Or(verdict)
}

// awaitsVerdict reports whether the moderation of the output is still to come.
func (t *translator) awaitsVerdict() bool { return t.moderated && t.moderation.Get("output") == nil }

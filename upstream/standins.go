package upstream

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// contentFields are those that a model reads, or that choose it. They go as the client wrote them.
var contentFields = []string{"model", "instructions", "prompt", "tools", "tool_choice", "text"}

// withStandIns keeps our ids out of a request's other fields. Programs like to use
// a conversation's id as their cache key, their user or their metadata.
func withStandIns(fields rawjson.Object) rawjson.Object {
	for _, field := range fields {
		if slices.Contains(contentFields, field.Name) {
			continue
		}
		if sent := wire.WithStandIns(string(field.Value)); sent != string(field.Value) {
			fields = fields.With(rawjson.Field(field.Name, rawjson.Value(sent)))
		}
	}
	return fields
}

// standInsFor does the same for the values of a header.
func standInsFor(values []string) []string {
	sent := make([]string, len(values))
	for i, value := range values {
		sent[i] = wire.WithStandIns(value)
	}
	return sent
}

package testkit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Turn is the events that one request got.
type Turn []rawjson.Value

// Add appends copies of events.
func (t *Turn) Add(events ...[]byte) {
	for _, e := range events {
		*t = append(*t, slices.Clone(e))
	}
}

func (t Turn) String() string { return fmt.Sprintf("%.3000s", []rawjson.Value(t)) }

// Last returns the latest event.
func (t Turn) Last() rawjson.Value {
	if len(t) == 0 {
		return nil
	}
	return t[len(t)-1]
}

// Status is completed, incomplete, failed or error; or "" if the turn has not ended.
func (t Turn) Status() string {
	switch status := strings.TrimPrefix(t.Last().Get("type").Str(), "response."); status {
	case wire.Completed, wire.Incomplete, wire.Failed, "error":
		return status
	}
	return ""
}

// ID returns the response's id.
func (t Turn) ID() string { return t.Last().Get("response", "id").Str() }

// Error returns the error object of an error frame or of a failed response.
func (t Turn) Error() rawjson.Value {
	return t.Last().Get("error").Or(t.Last().Get("response", "error"))
}

// Code returns the code of [Turn.Error].
func (t Turn) Code() string { return t.Error().Get("code").Str() }

// Text joins the deltas of the answer's text.
func (t Turn) Text() string {
	var text strings.Builder
	for _, e := range t {
		if e.Get("type").Str() == "response.output_text.delta" {
			text.Write(e.Get("delta").Text())
		}
	}
	return text.String()
}

// Items returns the items of the output_item.done events, which is where Codex takes them from.
func (t Turn) Items() []rawjson.Value {
	var items []rawjson.Value
	for _, e := range t {
		if e.Get("type").Str() == "response.output_item.done" {
			items = append(items, e.Get("item"))
		}
	}
	return items
}

// Content is what a turn's finished items say.
type Content struct {
	Text, Reasoning string
	Calls           []string // "name input", sorted
}

// Content sums up the turn's finished items.
func (t Turn) Content() Content {
	var c Content
	for _, item := range t.Items() {
		switch item.Get("type").Str() {
		case wire.Message:
			c.Text += TextOf(item.Get("content"))
		case wire.Reasoning:
			c.Reasoning += TextOf(item.Get("summary")) + TextOf(item.Get("content"))
		case wire.FunctionCall, wire.CustomCall:
			c.Calls = append(c.Calls, item.Get("name").Str()+" "+item.Get("arguments").Or(item.Get("input")).Str())
		}
	}
	slices.Sort(c.Calls)
	return c
}

// Equal reports whether two contents are the same.
func (c Content) Equal(other Content) bool {
	return c.Text == other.Text && c.Reasoning == other.Reasoning && slices.Equal(c.Calls, other.Calls)
}

// TextOf returns a string, or the joined text of a list of parts.
func TextOf(content rawjson.Value) string {
	texts := []string{content.Str()}
	for part := range content.Elements() {
		texts = append(texts, part.Get("text").Or(part.Get("refusal")).Str())
	}
	return strings.Join(texts, "")
}

// Transcript is what a model would read in a list of items, a line for each.
func Transcript(items rawjson.Value) []string {
	var lines []string
	for item := range items.Elements() {
		switch h := wire.HeaderOf(item); {
		case h.Type == wire.Message:
			lines = append(lines, h.Role+": "+TextOf(item.Get("content")))
		case h.Type == wire.Reasoning:
			lines = append(lines, "reasoning: "+TextOf(item.Get("summary"))+TextOf(item.Get("content")))
		case h.IsCall():
			lines = append(lines, "call "+h.CallID+": "+item.Get("name").Str()+" "+item.Get("arguments").Or(item.Get("input")).Str())
		case h.IsOutput():
			lines = append(lines, "output "+h.CallID+": "+TextOf(item.Get("output")))
		default:
			lines = append(lines, h.Type)
		}
	}
	return lines
}

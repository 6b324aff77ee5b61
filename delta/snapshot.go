package delta

import (
	"bytes"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A snapshot is a whole item as it came in one piece, put into regular form.
type snapshot struct {
	kind, id, callID, name, status string

	claims  []claim         // its texts
	opaque  []rawjson.Value // parts of a message that hold no text
	thought []byte          // the parts of a message that are typed as reasoning
	fields  rawjson.Object  // the rest
	repairs repair.Set
}

// A claim is what an event says that one whole text is.
type claim struct {
	channel *channel
	text    []byte
	extra   rawjson.Object // annotations, logprobs and the like
}

// readSnapshot returns nil if the value is not an item. The texts of the claims
// may be slices of the value, and everything else is copied.
func readSnapshot(item rawjson.Value) *snapshot {
	var o rawjson.Object
	for name, value := range item.Members() {
		if len(o) < wire.MaxMembers {
			o = append(o, rawjson.Field(string(name), value))
		}
	}
	s := &snapshot{
		kind: o.Get("type").Str(), id: o.Get("id").Str(), status: strings.ToLower(o.Get("status").Str()),
		callID: o.Get("call_id").Str(), name: o.Get("name").Str(),
	}
	if s.kind == "" {
		s.kind, s.repairs = guessKind(o), repair.MalformedItem
	}
	switch s.kind {
	case "":
		return nil
	case wire.Message:
		s.require(o.Get("role").Kind() == '"' && o.Get("content").Kind() == '[')
		s.readParts(o.Get("content"), nil)
		if phase := o.Get("phase"); !phase.Null() && phase.Str() != "commentary" && phase.Str() != "final_answer" {
			s.require(false) // Codex drops a message with any other phase
			o = o.Without("phase")
		}
		o = o.Without("status", "role", "content")
	case wire.Reasoning:
		s.require(o.Get("summary").Kind() == '[')
		s.readParts(o.Get("summary"), summaryText)
		s.readParts(o.Get("content"), reasoningText)
		o = o.Without("status", "summary", "content")
	case wire.FunctionCall, wire.CustomCall:
		name, repairs := withoutMarker(s.name)
		s.name, s.repairs = name, s.repairs|repairs
		ch := callChannel(s.kind)
		s.require(o.Get(ch.field).Kind() == '"')
		s.claims = []claim{{channel: ch, text: textOf(o.Get(ch.field))}}
		o = o.Without("status", "call_id", "name", ch.field)
	}
	s.fields = retain(o.Without("type", "id"))
	return s
}

// guessKind tells the kind of an item that has no type by its other fields.
func guessKind(o rawjson.Object) string {
	has := func(name string) bool { return o.Get(name) != nil }
	switch {
	case has("summary"):
		return wire.Reasoning
	case has("content"):
		return wire.Message
	case has("arguments"):
		return wire.FunctionCall
	}
	return ""
}

// require notes a malformed item unless ok.
func (s *snapshot) require(ok bool) {
	if !ok {
		s.repairs |= repair.MalformedItem
	}
}

// readParts reads a list of parts, or a bare string. The parts are of the given
// channel; if that is nil, they are a message's, and each one's type decides.
func (s *snapshot) readParts(list rawjson.Value, of *channel) {
	if list.Kind() == '"' || list.Kind() == '{' {
		list = rawjson.Array(list)
	}
	for part := range list.Elements() {
		ch := of
		if ch == nil && part.Get("type").Str() == reasoningText.partType {
			s.thought = append(s.thought, textOf(part.Get("text"))...)
			continue
		}
		if ch == nil {
			ch = messageChannel(part.Get("type").Str())
		}
		if ch == nil {
			s.opaque = append(s.opaque, bytes.Clone(part.OneLine()))
			continue
		}
		s.require(part.Get("type").Str() == ch.partType)
		text := part.Get(ch.field).Or(part.Get("text")).Or(part)
		s.claims = append(s.claims, claim{ch, rawjson.ValidUTF8(text.Text()), partExtra(part)})
	}
}

// messageChannel returns nil for a part that holds no text.
func messageChannel(partType string) *channel {
	switch partType {
	case "refusal":
		return refusalText
	case "output_text", "text", "input_text", "summary_text", "":
		return outputText
	}
	return nil
}

func callChannel(kind string) *channel {
	if kind == wire.CustomCall {
		return customInput
	}
	return arguments
}

// textOf returns a string's text. Arguments that come as an object are their JSON.
func textOf(value rawjson.Value) []byte {
	if value.Null() {
		return nil
	}
	if value.Kind() == '"' {
		return rawjson.ValidUTF8(value.Text())
	}
	return rawjson.ValidUTF8(value.OneLine())
}

func partExtra(part rawjson.Value) rawjson.Object {
	var extra rawjson.Object
	if annotations := part.Get("annotations"); annotations.Kind() == '[' && !annotations.Blank() {
		extra = append(extra, rawjson.Field("annotations", annotations))
	}
	if logprobs := wire.ReadLogprobs(part.Get("logprobs")); len(logprobs) > 0 {
		extra = append(extra, rawjson.Field("logprobs", rawjson.Array(logprobs...)))
	}
	return retain(extra)
}

// retain makes fields safe to hold and to send: copied out of their event, on one
// line, and each name once.
func retain(fields rawjson.Object) rawjson.Object {
	var o rawjson.Object
	for _, m := range fields {
		if name := string(rawjson.ValidUTF8([]byte(m.Name))); o.Get(name) == nil {
			o = append(o, rawjson.Field(name, bytes.Clone(m.Value.OneLine())))
		}
	}
	return o
}

// text returns all of the snapshot's texts, joined.
func (s *snapshot) text() []byte {
	if len(s.claims) == 1 {
		return s.claims[0].text
	}
	var all []byte
	for _, c := range s.claims {
		all = append(all, c.text...)
	}
	return all
}

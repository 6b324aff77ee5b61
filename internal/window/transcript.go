package window

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Transcript is a context written out as one text, with its media in place.
// Unlike a list of items, it can be parted anywhere, even inside a huge tool output.
type Transcript []passage

// A passage has one of its fields set.
type passage struct {
	text  []byte
	media rawjson.Value // a content part
	item  rawjson.Value // another vendor's compaction item, which only that vendor can read
}

func (p passage) tokens() int {
	if p.media != nil {
		return mediaTokens
	}
	return EstimateText(p.text) + EstimateText(p.item)
}

// Transcribe writes a context out. It leaves out reasoning and the definitions of tools.
func Transcribe(items []wire.Item) (t Transcript) {
	for _, item := range items {
		raw := item.JSON
		switch h := wire.HeaderOf(raw); h.Type {
		case wire.AdditionalTools, wire.ConfigurationUpdate, wire.MCPListing:
		case wire.Reasoning:
			calls, _ := seal.OpenCalls(raw)                                                            // A damaged one has nothing to tell.
			for _, call := range slices.DeleteFunc(calls, func(c seal.Call) bool { return c.IsMCP }) { // Those have items of their own.
				t = t.withExchange(tools.Exchange{Name: call.Name, Arguments: call.Arguments, Output: call.Output})
			}
		case wire.MCPCall:
			t = t.withExchange(tools.ReadMCPCall(raw))
		case wire.Message:
			t = t.withEntry(h.Role, raw.Get("content"))
		case wire.Compaction:
			t = t.withCompaction(raw)
		default:
			heading := fmt.Sprint(h.Type, " ", cmp.Or(raw.Get("name").Str(), wire.WithStandIns(h.CallID)))
			body := raw.Get("arguments").Or(raw.Get("input")).Or(raw.Get("output")).Or(raw.Get("content"))
			t = t.withEntry(heading, body.Or(raw.Object().Without("type", "id", "status", "call_id", wire.ApprovalReference).Raw()))
		}
	}
	return t
}

// WithSummary returns the transcript with the summary of one more piece at its end.
func (t Transcript) WithSummary(summary string) Transcript {
	return t.withEntry("summary of a part of the conversation", rawjson.Quote(summary))
}

func (t Transcript) withExchange(e tools.Exchange) Transcript {
	return t.withEntry(wire.FunctionCall+" "+e.Name, rawjson.Quote(e.Arguments)).withEntry(wire.FunctionCallOutput+" "+e.Name, rawjson.Quote(e.Output))
}

func (t Transcript) withCompaction(item rawjson.Value) Transcript {
	if sealed, err := seal.Open(item.Get("encrypted_content")); sealed != nil && err == nil {
		return t.WithSummary(sealed.Summary)
	}
	return append(t, passage{item: item})
}

func (t Transcript) withEntry(heading string, body rawjson.Value) Transcript {
	t = append(t, passage{text: fmt.Appendf(nil, "\n\n[%s]\n", heading)})
	if body.Kind() != '[' {
		return t.withPart(body)
	}
	for part := range body.Elements() {
		t = append(t.withPart(part), passage{text: []byte("\n")})
	}
	return t
}

func (t Transcript) withPart(part rawjson.Value) Transcript {
	switch text := part.Get("text").Or(part); {
	case part.Get("type").Str() == "computer_screenshot": // A message takes it only as an image.
		return append(t, passage{media: part.Object().With(rawjson.Text("type", "input_image")).Raw()})
	case isMedia(part):
		return append(t, passage{media: part})
	case text.Kind() == '"':
		return append(t, passage{text: text.Text()})
	}
	return append(t, passage{text: part})
}

// Tokens estimates the size of the transcript.
func (t Transcript) Tokens() (tokens int) {
	for _, p := range t {
		tokens += p.tokens()
	}
	return tokens
}

// Take returns a start of the transcript of about so many tokens, and the rest. The start is never empty.
func (t Transcript) Take(tokens int) (piece, rest Transcript) {
	for i, p := range t {
		if p.tokens() <= tokens {
			tokens -= p.tokens()
			continue
		}
		at := breakAt(p.text, tokens*bytesPerToken)
		switch {
		case at > 0:
			return append(t[:i:i], passage{text: p.text[:at]}), append(Transcript{{text: p.text[at:]}}, t[i+1:]...)
		case i == 0:
			return t[:1], t[1:]
		}
		return t[:i], t[i:]
	}
	return t, nil
}

// breakAt returns where to part a text that is longer than limit: after white space
// if there is some near the limit, and never inside a character. A text that has
// no white space is not parted for the sake of a few bytes, and gives 0.
func breakAt(text []byte, limit int) int {
	const longestWord = 200
	if len(text) <= limit {
		return 0
	}
	if space := bytes.LastIndexAny(text[:limit], " \n"); limit-space <= longestWord {
		return space + 1
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return limit
}

// WithoutLoneMedia is for a piece that is too large, and cannot be parted because it is
// one file or image. It puts a note in its place. It returns nil for any other piece.
func (t Transcript) WithoutLoneMedia() Transcript {
	if len(t) != 1 || t[0].media == nil {
		return nil
	}
	return Transcript{{text: []byte("[An attachment was here. It is too large to be read.]")}}
}

// Items returns a context in which a model reads the transcript, and then a prompt.
func (t Transcript) Items(prompt string) (items []rawjson.Value) {
	var parts []rawjson.Value
	var text []byte
	endText := func() {
		if len(text) > 0 {
			parts, text = append(parts, wire.TextPart("user", rawjson.Quote(text))), nil
		}
	}
	for _, p := range t {
		text = append(text, p.text...)
		switch {
		case p.item != nil:
			items = append(items, p.item)
		case p.media != nil:
			endText()
			parts = append(parts, p.media)
		}
	}
	// Media in the last item counts as new, and a link's far side would not leave it out for a model that refuses it.
	if len(parts) > 0 {
		endText()
		items, parts = append(items, wire.UserParts(parts...)), nil
	}
	text = append(text, "\n\n"+prompt...)
	endText()
	return append(items, wire.UserParts(parts...))
}

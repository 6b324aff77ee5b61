package lower

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// A client may have been given a thought three times: as an item's content, in
// its seal and as its summary. Whichever come back, the model reads only one.

func (l *Lowerer) readReasoning(p *piece, item rawjson.Value) error {
	encrypted := item.Get("encrypted_content")
	sealed, err := seal.Open(encrypted)
	if err != nil {
		return errDamagedSeal
	}
	texts := rawTexts(item, sealed)
	if len(texts) == 0 {
		texts = textsOf(item.Get("summary"))
	}
	for _, text := range texts {
		p.addText(text)
	}
	if sealed != nil {
		p.copied += 2 * len(encrypted) // The piece holds the opened seal, and may hold its text again.
	}
	switch {
	case sealed != nil && sealed.Encrypted.Kind() == '"':
		p.Encrypted = sealed.Encrypted
	case sealed != nil:
		p.Seal = sealed
	case !encrypted.Blank():
		p.Encrypted = encrypted
	case len(texts) > 0 && p.UpstreamID == nil && mayHaveLostItsSeal(item):
		p.Seal = &seal.Data{Field: seal.ReasoningContentField} // Most servers know it by this name.
	}
	switch {
	case p.Seal == nil && len(p.Parts) == 0:
		if p.Encrypted != nil {
			p.drop(contract.Item + wire.Reasoning)
		}
	case p.Seal == nil && !l.accepts.ForeignReasoning:
		p.drop(contract.Item + wire.Reasoning)
	default:
		p.role, p.IsReasoning = reasoning, true
		if only := l.accepts.OnlyReasoningBy; only != "" && p.Seal.Field != only {
			p.drop(contract.Item + wire.Reasoning)
		}
	}
	return nil
}

// mayHaveLostItsSeal reports whether an item with no encrypted_content looks like
// one of ours, from a client that keeps only the id or the summary.
func mayHaveLostItsSeal(item rawjson.Value) bool {
	_, _, ours := wire.ParseItemID(item.Get("id").Str())
	return ours || item.Get("summary").First().Get("type").Str() == "summary_text"
}

// unsealedReasoning returns a reasoning item that has a seal of ours as a native
// upstream takes it, or nil if the item is to be left out.
func unsealedReasoning(item wire.Item, sealed *seal.Data) rawjson.Value {
	texts, summary := rawTexts(item.JSON, sealed), item.JSON.Get("summary")
	if len(texts) == 0 && summary.Blank() && sealed.Encrypted.Kind() != '"' {
		return nil // It has no text, and only carries data for a Chat Completions upstream.
	}
	o := wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Without("encrypted_content")
	if sealed.SummaryIsCopy || summary.Null() {
		o = o.With(rawjson.Field("summary", rawjson.Value("[]")))
	}
	if len(texts) > 0 && len(textsOf(item.JSON.Get("content"))) == 0 {
		o = o.With(rawjson.Field("content", reasoningParts(texts)))
	}
	if sealed.Encrypted.Kind() == '"' {
		o = o.With(rawjson.Field("encrypted_content", sealed.Encrypted))
	}
	return o.Raw()
}

// rawTexts returns the parts of an item's raw reasoning as JSON strings, from the
// first place that still has them. sealed may be nil.
func rawTexts(item rawjson.Value, sealed *seal.Data) []rawjson.Value {
	texts := textsOf(item.Get("content"))
	if len(texts) > 0 || sealed == nil {
		return texts
	}
	for _, text := range sealed.Text {
		texts = append(texts, rawjson.Quote(text))
	}
	if len(texts) == 0 && sealed.SummaryIsCopy {
		return textsOf(item.Get("summary"))
	}
	return texts
}

// textsOf returns the texts in a list of parts, apart from empty ones.
func textsOf(parts rawjson.Value) []rawjson.Value {
	var texts []rawjson.Value
	for part := range parts.Elements() {
		if text := part.Get("text"); text.Kind() == '"' && !text.Blank() {
			texts = append(texts, text)
		}
	}
	return texts
}

func reasoningParts(texts []rawjson.Value) rawjson.Value {
	parts := make([]rawjson.Value, len(texts))
	for i, text := range texts {
		parts[i] = rawjson.Object{rawjson.Text("type", "reasoning_text"), rawjson.Field("text", text)}.Raw()
	}
	return rawjson.Array(parts...)
}

// isFromElsewhere reports whether an item is reasoning that another upstream made, or that is
// bound to another key. Only its maker can read its signatures, and no other upstream may have them.
func (e *encoding) isFromElsewhere(item rawjson.Value) bool {
	origin, key := MarksOf(item)
	only := e.request.OnlyKeyMark
	return origin != "" && !slices.Contains(e.opts.Origin, origin) || only != "" && key != "" && key != only
}

// WithKeyMark returns the origin of reasoning that is made under one of an upstream's several keys.
func WithKeyMark(origin, key string) string { return origin + "/" + key }

// MarksOf returns the marks of the upstream and the key that made a reasoning item. Each is "" if it has none.
func MarksOf(item rawjson.Value) (origin, key string) {
	if item.Get("type").Str() != wire.Reasoning {
		return "", ""
	}
	if sealed, _ := seal.Open(item.Get("encrypted_content")); sealed != nil { // A damaged seal is refused when the item is lowered.
		origin, key, _ = strings.Cut(sealed.Origin, "/")
	}
	return origin, key
}

package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// Many clients drop a reasoning item's content, and keep only its summary or its
// encrypted_content. For them the raw reasoning is copied to those places.

const encryptedContent = "encrypted_content"

// reasoningCopies says which copies an item gets.
type reasoningCopies struct {
	inSeal      bool
	inSummary   bool // unless the upstream gives a summary
	asItStreams bool // the upstream cannot give one, so the copy need not wait for the item's end
}

func (s *Step) copiesFor(out *Output) reasoningCopies {
	if out.kind != wire.Reasoning {
		return reasoningCopies{}
	}
	inSummary := s.w.opts.ReasoningAsSummary
	return reasoningCopies{inSeal: s.w.opts.SealReasoning, inSummary: inSummary, asItStreams: inSummary && out.hasOnlyRawReasoning()}
}

// hasOnlyRawReasoning reports whether the reasoning comes from think tags or from
// Chat Completions. An item made from the latter has a seal of ours, and no id.
func (out *Output) hasOnlyRawReasoning() bool {
	sealed, _ := seal.Open(out.fields.Get(encryptedContent)) // A damaged seal tells nothing.
	return out.madeByUs || sealed != nil && out.id == ""
}

// openCopy starts a part of the summary that repeats a part of the content.
func (s *Step) openCopy(original *part) {
	it := s.w.open
	summary := it.inList[summaryText.list]
	at := append(it.place(), rawjson.Field(summaryText.index, rawjson.Int(len(summary))))
	original.copy = &part{text: original.text, channel: summaryText, at: at.AppendMembers(nil)}
	it.inList[summaryText.list] = append(summary, original.copy)
	s.w.emitPart(summaryText.partAdded, original.copy)
}

func (s *Step) emitCopyDelta(p *part, delta []byte) {
	if s.w.opts.Silent {
		return
	}
	start := s.w.startEvent(summaryText.delta, len(delta))
	s.w.buf = rawjson.AppendQuote(append(append(s.w.buf, p.at...), `,"delta":`...), delta)
	s.w.endEvent(start)
}

// closeCopy must be called once the original is closed.
func (s *Step) closeCopy(original *part) {
	original.copy.value = original.value
	s.w.emitPartEnd(original.copy)
}

// copyToEmptySummary is for the end of the open item, when it is known whether
// the upstream has a summary of its own.
func (s *Step) copyToEmptySummary() {
	it := s.w.open
	if !it.copies.inSummary || it.copies.asItStreams || it.output.hasSummary() {
		return
	}
	for _, p := range it.inList[reasoningText.list] {
		s.openCopy(p)
		s.emitCopyDelta(p.copy, p.value)
		s.closeCopy(p)
	}
}

func (out *Output) hasSummary() bool {
	return slices.ContainsFunc(out.byChannel[summaryText], (*text).hasWords)
}

// withSeal returns a reasoning item's fields with the encrypted_content that the
// client should get. For its added event, the item has no parts yet.
func (it *item) withSeal(fields rawjson.Object) rawjson.Object {
	content := it.inList[reasoningText.list]
	isCopied := it.copies.asItStreams || len(content) > 0 && content[0].copy != nil
	// An item of the upstream's is not sealed at its start, as it may have no raw reasoning at all.
	isSealed := it.copies.inSeal && (it.output.madeByUs || len(content) > 0)
	if !isCopied && !isSealed {
		return fields
	}
	sealed := sealOf(fields)
	if sealed.Encrypted != nil && !isCopied {
		return fields
	}
	sealed.SummaryIsCopy, sealed.Text = sealed.SummaryIsCopy || isCopied, nil
	for _, p := range content {
		sealed.Text = append(sealed.Text, string(rawjson.ValidUTF8(p.value)))
	}
	return fields.With(rawjson.Text(encryptedContent, sealed.String()))
}

package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// emitReceived sends what the upstream has streamed of the open item. A text that
// is known only from a claim waits, in case its deltas come, until a later one
// is streamed.
func (s *Step) emitReceived() {
	out := s.w.open.output
	last := len(out.texts) - 1
	for last >= out.firstUnsent && out.texts[last].received <= out.texts[last].sent {
		last--
	}
	for i := out.firstUnsent; i <= last; i++ {
		if t := out.texts[i]; i == last || t.received > 0 && !t.closed {
			s.emitText(t, t.received)
		} else {
			s.emitText(t, len(t.body))
		}
	}
	out.firstUnsent = max(out.firstUnsent, last)
}

// emitText sends a text up to an offset, in a new part if it has none.
func (s *Step) emitText(t *text, upTo int) {
	if upTo = min(upTo, t.sendable()); upTo <= t.sent {
		return
	}
	if upTo > t.received {
		s.repairs |= repair.MissingDeltas
	}
	if t.part == nil {
		s.openPart(t)
	}
	s.emitDelta(t.part, upTo)
}

func (s *Step) emitDelta(p *part, upTo int) {
	t := p.text
	if upTo = min(upTo, t.sendable()); upTo <= t.sent {
		return
	}
	if s.w.opts.Silent {
		t.sent = upTo
		return
	}
	start := s.w.startEvent(p.channel.delta, upTo-t.sent)
	s.w.buf = append(append(s.w.buf, p.at...), `,"delta":`...)
	s.w.buf = rawjson.AppendQuote(s.w.buf, t.body[t.sent:upTo])
	if p.channel == outputText {
		s.w.buf = t.appendUnsentLogprobs(append(s.w.buf, `,"logprobs":`...), upTo)
	}
	s.w.endEvent(start)
	if p.copy != nil {
		s.emitCopyDelta(p.copy, t.body[t.sent:upTo])
	}
	t.sent = upTo
}

// openPart starts a part for a text. The part before it is closed if the upstream has closed it.
func (s *Step) openPart(t *text) {
	it, p := s.w.open, &part{text: t, channel: t.channel, from: t.sent}
	if p.channel == refusalText && s.w.opts.RefusalAsText {
		p.channel = outputText
	}
	at, siblings := it.place(), it.inList[p.channel.list]
	if n := len(siblings); n > 0 && siblings[n-1].text.closed {
		s.closePart(siblings[n-1])
	}
	if p.channel.list != "" {
		at = append(at, rawjson.Field(p.channel.index, rawjson.Int(len(siblings))))
	}
	p.at, t.part = at.AppendMembers(nil), p
	it.parts, it.inList[p.channel.list] = append(it.parts, p), append(siblings, p)
	s.size += overhead
	if p.channel.list != "" {
		s.w.emitPart(p.channel.partAdded, p)
	}
	if it.copies.asItStreams && p.channel == reasoningText {
		s.openCopy(p)
	}
}

// closePart sends the rest of a part and its done events, unless it is closed already.
func (s *Step) closePart(p *part) {
	t := p.text
	if t.part != p {
		return
	}
	if t.final != nil && bytes.HasPrefix(t.final, t.body[:p.from]) {
		t.body, t.final, t.markup = t.final, nil, nil
		t.received, t.sent = len(t.body), len(t.body)
	}
	s.emitText(t, len(t.body))
	s.addCitations(p)
	p.value, t.part = t.body[p.from:len(t.body):len(t.body)], nil
	s.w.emitPartEnd(p)
	if p.copy != nil {
		s.closeCopy(p)
	}
}

package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A text is one streamable text of an output. It grows by deltas, and a [Repairer]
// may also tell it what the whole is, before or after them.
type text struct {
	output   *Output
	channel  *channel
	position int // among its output's texts
	notes

	body     []byte // the most that is known; what has been sent never changes
	received int    // how far into body the upstream's deltas have come
	sent     int    // how far into body our own deltas have come
	blank    int    // how far body is known to be white space
	final    []byte // a whole text that contradicts what was sent
	closed   bool   // the upstream has ended it

	part *part // where its deltas go now

	markup  *markupScanner // nil unless the text may end in calls; see markup.go
	wholeAt int            // the length at which it was last found to end in whole ones

	textEvents // only for a [Repairer]
}

func (out *Output) newText(ch *channel) *text {
	t := &text{output: out, channel: ch, position: len(out.texts)}
	if ch == outputText && out.step.options.Tools != nil {
		t.markup = new(markupScanner)
	}
	if out.byChannel == nil {
		out.byChannel = map[*channel][]*text{}
	}
	out.texts, out.byChannel[ch] = append(out.texts, t), append(out.byChannel[ch], t)
	out.step.size += overhead
	return t
}

// append takes a delta from any API. Every streamed text and call passes through here.
func (out *Output) append(t *text, delta []byte, logprobs wire.Logprobs) {
	out.addLogprobs(t, logprobs)
	if t.mayStartWithThought() {
		delta = out.streamThought(delta)
	} else {
		out.flushThought()
	}
	out.dropThoughtsLogprobs(t, delta)
	if len(delta) > 0 || out.step.prose.seal == nil { // Running text takes its place in line at its first word.
		out.stream(t, delta)
	}
}

// stream adds a delta to a text, and sends it on as soon as the text has its turn.
func (out *Output) stream(t *text, delta []byte) {
	out.receive(t, delta)
	if t.part != nil {
		out.step.emitDelta(t.part, t.received) // Nearly every delta ends here.
		return
	}
	out.enqueue()
	out.step.advance(out)
}

// receive takes a delta, which may repeat what a claim has already told.
func (out *Output) receive(t *text, delta []byte) {
	out.repeat.follow(delta)
	if t.received == 0 && t.sent == 0 && len(delta) > 0 && t.channel.list == "" && isPlaceholder(t.body) {
		t.body = t.body[:0]
	}
	claimed := t.body[t.received:]
	if bytes.HasPrefix(claimed, delta) {
		t.received += len(delta)
		return
	}
	out.extend(t, bytes.TrimPrefix(delta, claimed))
	t.received, t.final = len(t.body), nil
}

// replace lets a final text stand against the deltas: at once if the client has
// seen nothing that contradicts it, and otherwise from the text's done event on.
func (out *Output) replace(t *text, whole []byte) {
	if t.received > 0 || t.sent > 0 {
		out.step.repairs |= repair.FinalTextDiffers
	}
	out.step.size += int64(max(0, len(whole)-max(len(t.body), len(t.final))))
	if bytes.HasPrefix(whole, t.body[:t.sent]) {
		t.body, t.final = bytes.Clone(whole), nil
		t.received, t.blank = min(t.received, t.sent), 0
		if t.markup != nil {
			t.markup, t.wholeAt = new(markupScanner), 0
		}
	} else {
		t.final = bytes.Clone(whole)
	}
}

func (out *Output) extend(t *text, more []byte) {
	t.body = append(t.body, more...)
	out.step.size += int64(len(more))
	out.step.textBytes += len(more)
}

// value is the text as it will stand.
func (t *text) value() []byte {
	if t.final != nil {
		return t.final
	}
	return t.body
}

// hasWords reports whether the text has more than white space. It remembers how
// far it has looked, because a model can send white space for a long time.
func (t *text) hasWords() bool {
	t.blank = len(t.body) - len(trimStart(t.body[t.blank:]))
	return t.blank < len(t.body)
}

package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// take handles a streamed event that is about one item.
func (r *Repairer) take(e *event) {
	latest := r.items.latest
	up := r.items.itemOf(e)
	if r.items.latest != latest {
		r.inheritDamage(up, e)
	}
	if e.item != nil {
		r.takeItem(up, e)
		r.step.advance(nil)
	} else {
		r.takeText(up, e)
	}
}

// takeText handles an event that is about one text of an item.
func (r *Repairer) takeText(up *upstreamItem, e *event) {
	if up.isCall() && up.done && !up.awaitingArguments {
		r.step.repairs |= repair.RepeatedEvent
		return
	}
	if up.isCall() && !up.isTool() {
		// These are deltas for a kind of call that we do not stream. Ignore them: its done event will carry all of it.
		r.step.repairs |= repair.RenamedEvent
		return
	}
	if e.verb == textDelta && up.damaged {
		up.skipDelta(e)
		up.enqueue()
		return
	}
	t := r.textFor(up, e)
	if e.verb == textDelta {
		up.takeDelta(t, e)
		r.startRun(up, t, e)
		return
	}
	up.takeBoundary(t, e)
	up.compareWithOriginal()
	up.enqueue()
	r.step.advance(nil)
}

// textFor notes what any event about a text shows of its item, and returns that text.
func (r *Repairer) textFor(up *upstreamItem, e *event) *text {
	if e.kind != up.kind {
		r.step.repairs |= repair.RenamedEvent
		e.channel = up.ownChannel()
	}
	if !up.announced {
		r.step.repairs |= repair.MissingAdded
	}
	up.noteEarlierReasoning()
	up.takeNames(e)
	up.streamed = up.streamed || e.verb != partAdded
	return up.textAt(e)
}

func (up *upstreamItem) takeDelta(t *text, e *event) {
	up.resumed = up.done
	up.hadReasoningDeltas = up.hadReasoningDeltas || e.kind == wire.Reasoning
	var logprobs wire.Logprobs
	if !e.logprobs.Blank() {
		logprobs = wire.ReadLogprobs(e.logprobs)
	}
	up.append(t, up.decode(t, e.text), logprobs)
}

// takeBoundary takes an event that opens or closes one text.
func (up *upstreamItem) takeBoundary(t *text, e *event) {
	up.setExtra(t, e.extra)
	whole := textOf(e.text)
	if t.mayStartWithThought() {
		whole = up.claimThought(whole)
	}
	if e.verb == partAdded {
		t.announced = true
		up.prefill(t, whole)
		return
	}
	up.dropHalfTag(textOf(e.text))
	if len(up.texts) == 1 {
		up.recover(textOf(e.text))
	}
	t.closed = true
	up.claim(t, whole)
	up.claimLogprobs(t, e.logprobs)
}

// relay passes on a hosted tool's progress, if it is about the open item, or an annotation.
func (r *Repairer) relay(e *event) {
	if e.kind == wire.Message {
		r.takeAnnotation(e)
		return
	}
	it := r.step.w.open
	if it == nil || it.output.kind != e.kind || r.contradicts(e, it) {
		return
	}
	var fields rawjson.Object
	for _, name := range []string{"partial_image_index", "partial_image_b64"} {
		fields = append(fields, rawjson.Field(name, rawjson.ValidUTF8(e.raw.Get(name).OneLine())))
	}
	r.step.w.emitAt(e.name, it.place().AppendMembers(nil), fields...)
}

// takeAnnotation adds an annotation to the latest part of the latest message.
func (r *Repairer) takeAnnotation(e *event) {
	it, annotation := r.step.latestMessage(), e.raw.Get("annotation")
	if it != nil && len(it.parts) > 0 && annotation.Kind() == '{' && !r.contradicts(e, it) {
		r.step.annotate(it.parts[len(it.parts)-1].text, bytes.Clone(rawjson.ValidUTF8(annotation.OneLine())))
	}
}

// contradicts reports whether an event's identifiers show that it is not about an item of the client's.
func (r *Repairer) contradicts(e *event, it *item) bool {
	all := r.items.known()
	if it.output.step != r.step { // It stands in for a raised call.
		return false
	}
	return r.items.examine(all[it.output.order], e).conflicts() > 0
}

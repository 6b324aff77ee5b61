package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Add writes a whole item of the caller's own, which is a JSON object with a type and no id.
// Its texts get deltas like any other's. Call it before, between or after steps. Nothing
// can follow half a call that a step has left open, so then the item is not sent.
func (w *Writer) Add(item rawjson.Value) {
	w.Lead(item)
	w.makeWay()
	w.sendOwn()
}

// Lead is like [Writer.Add], but holds the item until the next one is shown, or until the
// response ends without a failure. It outlasts a step that is discarded.
func (w *Writer) Lead(item rawjson.Value) { w.waiting = append(w.waiting, item) }

// makeWay closes text that an answer has left open when it broke off, so that something else can follow it.
func (w *Writer) makeWay() {
	if w.open != nil && w.open.output.isText() {
		w.open.output.step.closeItem(wire.Incomplete)
	}
}

// sendOwn sends the items that are waiting, unless another is open.
func (w *Writer) sendOwn() {
	if w.open != nil {
		return
	}
	waiting := w.waiting
	w.waiting = nil
	for _, own := range waiting {
		if whole := readSnapshot(own); whole != nil {
			out := w.wholeOutput(whole)
			out.step.openItem(out)
			w.open.own = own
			out.step.closeItem(wire.Completed)
		}
	}
}

// wholeOutput returns an output that we have made. It is in a step of its own, so it
// counts neither towards an answer's size nor towards its repairs.
func (w *Writer) wholeOutput(whole *snapshot) *Output {
	out := &Output{step: &Step{w: w}, kind: whole.kind, callID: whole.callID, name: whole.name, fields: whole.fields, opaque: whole.opaque, done: true}
	for _, c := range whole.claims {
		t := out.newText(c.channel)
		t.extra, t.closed = c.extra, true
		out.receive(t, c.text)
	}
	return out
}

// IsBetweenItems reports whether no item is open, so that [Writer.Add] would cut nothing short.
func (w *Writer) IsBetweenItems() bool { return w.open == nil }

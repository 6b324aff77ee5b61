package delta

import "github.com/statefuld/statefuld/internal/rawjson"

// A deltaRun is a series of deltas that differ in nothing but their text, as those of a
// gateway that numbers nothing do. All but the first go to their text without being parsed or matched.
type deltaRun struct {
	envelope rawjson.Envelope
	item     *upstreamItem
	text     *text
}

// startRun begins a run at a delta that has just gone to a text, if the same event would go there again.
func (r *Repairer) startRun(up *upstreamItem, t *text, e *event) {
	// An event with a number or with logprobs differs from the next in more than its text.
	repeats := e.sequence < 0 && e.logprobs == nil && e.textIsDelta
	// Without an index, a delta moves on to another text once it has covered one that a whole item told of.
	staysPut := r.items.run == up && len(up.texts) == 1 && !t.closed && !up.done
	if repeats && staysPut {
		r.run.envelope.Learn(e.raw, e.text)
		r.run.item, r.run.text = up, t
	}
}

// continueRun takes an event if it is the next of the run, and reports whether it was. Any other event ends the run.
func (r *Repairer) continueRun(data []byte) bool {
	fragment := r.run.envelope.Open(data)
	if fragment == nil {
		r.run.envelope.Forget()
		return false
	}
	r.event.text, r.event.raw = fragment, data
	r.run.item.firstUnsent = 0
	r.run.item.takeDelta(r.run.text, &r.event)
	r.step.checkSize()
	return true
}

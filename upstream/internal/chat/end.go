package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// readFinishReason notes why the answer ended. Gateways put a "stop" of their
// own beside or after the model's reason, so a reason that tells of a cut stays.
func (t *translator) readFinishReason(reason string) {
	if reason == "" || reason == "null" {
		return
	}
	t.finished = true
	if wire.ReadFinish(t.ending.Reason) == wire.FinishComplete {
		t.ending.Reason = reason
	}
}

// setServed sets a field in which the response will say how it was served. It copies
// the value, unless that is null or the same as before, as it is in most chunks.
func (t *translator) setServed(name string, value rawjson.Value) {
	if !value.Null() && !bytes.Equal(value, t.ending.Served.Get(name)) {
		t.ending.Served = t.ending.Served.With(rawjson.Field(name, bytes.Clone(value)))
	}
}

// End takes the end of a stream that has had no [DONE].
func (t *translator) End() {
	switch {
	case t.finished:
		t.finish()
	case t.started:
		t.step.Cut()
	default:
		t.step.Fail(failure.Newf(failure.Cut, "The upstream sent no Chat Completions chunks."))
	}
}

// finish writes what has been held back, and ends the step. Whether the answer has calls
// is decided by the calls that arrived, since many servers say "stop" after them.
func (t *translator) finish() {
	t.step.EndThought() // Only a finished reasoning item carries its seal.
	t.step.Say(nil, t.takeLogprobs())
	switch wire.ReadFinish(t.ending.Reason) {
	case wire.FinishComplete:
		if !t.finished {
			t.ending.Reason = "" // The answer went on after it.
		}
		t.step.EndText()
		t.writeHeld()
	case wire.FinishTokenLimit, wire.FinishFiltered:
		t.writeHeld()
	case wire.FinishOverflow, wire.FinishFailed: // A failed response keeps no output.
	}
	t.step.Finish(t.ending)
}

// writeHeld writes the calls that never got arguments, and the vendor data that came late.
func (t *translator) writeHeld() {
	for _, c := range t.calls.all {
		if c.output == nil {
			t.announce(c)
		}
		t.takeExtra(c)
	}
	t.carryVendorData()
}

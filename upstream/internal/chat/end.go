package chat

import (
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/finish"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

const endedEarly = "The upstream's stream ended before the response was finished."

// readFinishReason notes why the answer ended. Gateways put a "stop" of their
// own beside or after the model's reason, so a reason that tells of a cut stays.
func (t *Translator) readFinishReason(reason string) {
	if reason == "" || reason == "null" {
		return
	}
	t.finished = true
	if t.cutReason == "" && finish.Read(reason) != finish.Complete {
		t.cutReason = reason
	}
}

// end writes the last events. Whether the answer has calls is decided by the
// calls that arrived, since many servers say "stop" after them.
func (t *Translator) end() {
	t.writeContent(t.tags.Flush())
	switch finish.Read(t.cutReason) {
	case finish.Complete:
		t.endComplete()
	case finish.TokenLimit:
		t.endIncomplete("max_output_tokens")
	case finish.Filtered:
		t.endIncomplete("content_filter")
	case finish.Overflow:
		t.endFailed(wire.CodeOverflow)
	case finish.Failed:
		t.endFailed(wire.CodeUpstream)
	}
	t.ended = true
}

// endComplete also ends a stream that has [DONE] and no finish reason. In such
// a stream, half a call or no output at all means that it was cut.
func (t *Translator) endComplete() {
	t.closeText()
	t.closeCalls(t.finished)
	t.carryVendorData()
	if !t.finished {
		t.Repairs |= repair.MissingTerminal
		if len(t.items) == 0 || slices.ContainsFunc(t.items, rawjson.Value.Null) {
			t.fail(wire.CodeCut, endedEarly)
			return
		}
	}
	t.emitTerminal(wire.Outcome{Status: wire.Completed, Usage: t.usage})
}

func (t *Translator) endIncomplete(reason string) {
	if t.open != nil && t.open.channel == reasoningText {
		t.closeText() // Only a finished reasoning item carries its seal.
	}
	t.closeCalls(false)
	t.carryVendorData()
	t.emitTerminal(wire.Outcome{Status: wire.Incomplete, IncompleteDetails: &wire.IncompleteDetails{Reason: reason}, Usage: t.usage})
}

// endFailed writes response.failed, because an error event has no place for the usage.
func (t *Translator) endFailed(code string) {
	message := fmt.Sprintf("The upstream stopped with finish_reason %s.", t.cutReason)
	t.emitTerminal(wire.Outcome{Status: wire.Failed, Error: &wire.Failure{Code: code, Message: message}, Usage: t.usage})
}

// fail ends the stream with a failure that the translator has noticed itself.
func (t *Translator) fail(code, message string) {
	t.passOnError(rawjson.Marshal(wire.Failure{Code: code, Message: message}))
}

// passOnError ends the stream with an error as the vendor wrote it. The reader
// of the events classifies it, as it does an error in a Responses stream.
func (t *Translator) passOnError(vendorError rawjson.Value) {
	t.ended = true
	t.emit("error", rawjson.Field("error", vendorError))
}

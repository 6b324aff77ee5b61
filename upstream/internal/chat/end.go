package chat

import (
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// readFinishReason notes why the answer ended. Gateways put a "stop" of their
// own beside or after the model's reason, so a reason that tells of a cut stays.
func (t *Translator) readFinishReason(reason string) {
	if reason == "" || reason == "null" {
		return
	}
	t.finished = true
	if t.cutReason == "" && wire.ReadFinish(reason) != wire.FinishComplete {
		t.cutReason = reason
	}
}

// End writes the last events. Whether the answer has calls is decided by the
// calls that arrived, since many servers say "stop" after them.
func (t *Translator) End() {
	t.writeContent(t.tags.Flush())
	t.flushLogprobs()
	t.flushCitations()
	switch wire.ReadFinish(t.cutReason) {
	case wire.FinishComplete:
		t.closeComplete()
	case wire.FinishTokenLimit, wire.FinishFiltered:
		t.closeIncomplete()
	case wire.FinishOverflow, wire.FinishFailed: // A failed response keeps no output.
	}
	if !t.out.Ended() {
		t.out.Finish("finish_reason", t.cutReason, t.usage)
	}
}

// closeComplete is also for a stream that has [DONE] and no finish reason. In
// such a stream, half a call or no output at all means that it was cut.
func (t *Translator) closeComplete() {
	t.closeText()
	t.closeCalls(t.finished)
	t.carryVendorData()
	if !t.finished {
		t.out.CheckWhole()
	}
}

func (t *Translator) closeIncomplete() {
	if t.out.OpenChannel() == convert.ReasoningText {
		t.closeText() // Only a finished reasoning item carries its seal.
	}
	t.closeCalls(false)
	t.carryVendorData()
}

package messages

import (
	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// A translator is the [endpoint.Translator] for one Messages stream, or one whole message.
type translator struct {
	step *delta.Step

	blocks      map[int]*answerBlock // the latest at each of the upstream's indexes
	latestIndex int
	thoughts    []*answerBlock // the thinking blocks, in order
	thinking    *answerBlock   // the block whose reasoning item is open, if any
	openCalls   []*answerBlock // the calls that are not done, in order

	started    bool
	stopReason string
	refusal    []byte // the upstream's explanation, if it stops the answer
	tier       rawjson.Value
	counts     tokenCounts
}

func newTranslator(step *delta.Step) endpoint.Translator {
	return &translator{step: step, blocks: map[int]*answerBlock{}}
}

func (t *translator) Finished() bool { return t.stopReason != "" }

func (t *translator) Translate(event rawjson.Value) {
	if !rawjson.IsObject(event) {
		endpoint.Unreadable(t.step, event, "event")
		return
	}
	switch string(event.Get("type").Escaped()) {
	case "content_block_delta":
		t.readDelta(t.indexOf(event), event.Get("delta"))
	case "content_block_start":
		t.startBlock(t.indexOf(event), event.Get("content_block"))
	case "content_block_stop":
		t.stopBlock(t.indexOf(event))
	case "message_start":
		t.readMessage(event.Get("message"))
	case "message_delta":
		t.readUsage(event.Get("usage").Or(event.Get("delta", "usage")))
		t.readStop(event.Get("delta"))
	case "message_stop":
		t.readUsage(event.Get("usage"))
		t.finish()
	case "ping":
	default:
		t.readOther(event)
	}
}

// readOther takes an error, a whole message, or an event that is newer than this code.
func (t *translator) readOther(event rawjson.Value) {
	switch {
	case failure.InObject(event):
		t.step.Fail(endpoint.InStream(event))
	case event.Get("type").Str() == "message" || event.Get("role").Str() == "assistant":
		t.readMessage(event)
		t.readStop(event)
		t.finish()
	default:
		t.step.Note(repair.StrayEvent)
	}
}

// indexOf returns the index of the block that an event is about. An event that
// has none is about the same block as the one before it.
func (t *translator) indexOf(event rawjson.Value) int {
	t.started = true
	if index := event.Get("index").Count(); index >= 0 {
		t.latestIndex = index
	}
	return t.latestIndex
}

// readMessage takes a whole message, or the one that opens a stream, which as a
// rule has no content yet.
func (t *translator) readMessage(message rawjson.Value) {
	t.started = true
	t.readUsage(message.Get("usage"))
	t.writeText(rawjson.ValidUTF8(message.Get("content").Text()))
	index := 0
	for block := range message.Get("content").Elements() {
		if t.step.Done() {
			return
		}
		t.startBlock(index, block)
		t.stopBlock(index)
		index++
	}
}

// readStop notes why the answer ended. Gateways put an end_turn of their
// own after the model's reason, so a reason that tells of a cut stays.
func (t *translator) readStop(message rawjson.Value) {
	if reason := message.Get("stop_reason").Str(); reason != "" && wire.ReadFinish(t.stopReason) == wire.FinishComplete {
		t.stopReason = reason
		if wire.ReadFinish(reason) == wire.FinishFiltered {
			t.refusal = explanation(message.Get("stop_details"))
		}
	}
}

// explanation returns what the details of a refusal say of its cause, or nil.
func explanation(details rawjson.Value) []byte {
	text := details.Get("explanation").Str()
	if category := details.Get("category").Str(); text == "" && category != "" {
		text = "The provider refused this request under its policy on " + category + "."
	}
	return rawjson.ValidUTF8([]byte(text))
}

// End takes the end of a stream that has had no message_stop.
func (t *translator) End() {
	switch {
	case t.Finished():
		t.finish()
	case t.started:
		t.step.Cut()
	default:
		t.step.Fail(failure.Newf(failure.Cut, "The upstream sent no events of the Messages API."))
	}
}

// finish writes what has been held back, and ends the step.
func (t *translator) finish() {
	switch reason := wire.ReadFinish(t.stopReason); reason {
	case wire.FinishComplete:
		t.closeText()
		for _, call := range t.openCalls {
			if t.Finished() || call.isWholeCall() {
				call.close()
			}
		}
		t.carryLateSignatures()
	case wire.FinishTokenLimit, wire.FinishFiltered:
		t.closeThinking() // Only a finished reasoning item carries its signature.
		t.endCutCalls(reason)
		t.carryLateSignatures()
		t.step.Refuse(t.refusal)
	case wire.FinishOverflow, wire.FinishFailed: // A failed response keeps no output.
	}
	served := rawjson.Object{rawjson.Field("service_tier", t.tier)}
	t.step.Finish(delta.Ending{Field: "stop_reason", Reason: t.stopReason, Usage: t.counts.usage(), Served: served})
}

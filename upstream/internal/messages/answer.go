package messages

import (
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// A translator turns one Messages stream, or one whole message, into a regular
// Responses stream, which then gets the same repair as any other.
type translator struct {
	out convert.Writer

	blocks      map[int]*answerBlock // the latest at each of the upstream's indexes
	latestIndex int
	thoughts    []*answerBlock // the thinking blocks, in order
	thinking    *answerBlock   // the block whose reasoning item is open, if any
	openCalls   []*answerBlock // the calls that are not done, in order

	stopReason string
	counts     tokenCounts
}

// newStream translates one reply. limit bounds the bytes that are held beside the
// text, such as signatures and the input of calls.
func newStream(limit int64) *convert.Stream {
	t := &translator{out: convert.Writer{Limit: limit}, blocks: map[int]*answerBlock{}}
	return convert.NewStream(t, &t.out, "events of the Messages API")
}

func (t *translator) Finished() bool { return t.stopReason != "" }

func (t *translator) Translate(event rawjson.Value) {
	if !rawjson.IsObject(event) {
		t.out.Unreadable(event, "event")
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
		t.readStopReason(event.Get("delta", "stop_reason").Str())
	case "message_stop":
		t.readUsage(event.Get("usage"))
		t.End()
	case "ping":
	default:
		t.readOther(event)
	}
}

// readOther takes an error, a whole message, or an event that is newer than this code.
func (t *translator) readOther(event rawjson.Value) {
	switch {
	case failure.InObject(event):
		t.out.PassOnError(event)
	case event.Get("type").Str() == "message" || event.Get("role").Str() == "assistant":
		t.readMessage(event)
		t.readStopReason(event.Get("stop_reason").Str())
		t.End()
	default:
		t.out.Repairs |= repair.StrayEvent
	}
}

// indexOf returns the index of the block that an event is about. An event that
// has none is about the same block as the one before it.
func (t *translator) indexOf(event rawjson.Value) int {
	t.out.Start()
	if index := event.Get("index").Count(); index >= 0 {
		t.latestIndex = index
	}
	return t.latestIndex
}

// readMessage takes a whole message, or the one that opens a stream, which as a
// rule has no content yet.
func (t *translator) readMessage(message rawjson.Value) {
	t.out.Start()
	t.readUsage(message.Get("usage"))
	t.writeText(message.Get("content").Text())
	index := 0
	for block := range message.Get("content").Elements() {
		t.out.CheckLimit()
		if t.out.Ended() {
			return
		}
		t.startBlock(index, block)
		t.stopBlock(index)
		index++
	}
}

// readStopReason notes why the answer ended. Gateways put an end_turn of their
// own after the model's reason, so a reason that tells of a cut stays.
func (t *translator) readStopReason(reason string) {
	if reason != "" && wire.ReadFinish(t.stopReason) == wire.FinishComplete {
		t.stopReason = reason
	}
}

// End writes the last events.
func (t *translator) End() {
	if t.out.Ended() {
		return
	}
	switch reason := wire.ReadFinish(t.stopReason); reason {
	case wire.FinishComplete:
		t.closeComplete()
	case wire.FinishTokenLimit, wire.FinishFiltered:
		t.closeThinking() // Only a finished reasoning item carries its signature.
		t.closeCutCalls(reason)
		t.carryLateSignatures()
	case wire.FinishOverflow, wire.FinishFailed: // A failed response keeps no output.
	}
	if !t.out.Ended() {
		t.out.Finish("stop_reason", t.stopReason, t.counts.usage())
	}
}

// closeComplete is also for a stream that has message_stop and no stop reason. In
// such a stream, half a call or no output at all means that it was cut.
func (t *translator) closeComplete() {
	t.closeText()
	for _, call := range t.openCalls {
		if t.Finished() || call.isWholeCall() {
			t.closeCall(call)
		}
	}
	t.carryLateSignatures()
	if !t.Finished() {
		t.out.CheckWhole()
	}
}

package messages

import (
	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// blockOverhead is about what a block costs in memory beside its content.
const blockOverhead = 256

// answerKind is what a content block becomes.
type answerKind int

const (
	answerText answerKind = iota
	answerThinking
	answerCall
	answerSkipped // It has no streamed form in the Responses API, as a tool that the server runs has none.
)

// An answerBlock is one content block of the answer.
type answerBlock struct {
	kind    answerKind
	joiner  rawjson.Joiner
	stopped bool
	output  *delta.Output // for a call, or for thinking once it has an item

	// For thinking.
	signature []byte // what no seal holds yet
	resumed   bool   // its latest item is not its first

	// For a call.
	openingInput []byte
	done         bool
}

func (t *translator) newBlock(index int, kind answerKind) *answerBlock {
	b := &answerBlock{kind: kind}
	t.blocks[index] = b
	t.step.Hold(blockOverhead)
	if kind == answerThinking {
		t.thoughts = append(t.thoughts, b)
	}
	return b
}

func (t *translator) startBlock(index int, block rawjson.Value) {
	t.closeWholeCalls()
	switch block.Get("type").Str() {
	case "text":
		t.writeText(t.newBlock(index, answerText).joiner.Next(block.Get("text")))
	case "thinking":
		b := t.newBlock(index, answerThinking)
		t.addSignature(b, block.Get("signature"))
		t.openThinking(b)
		t.writeThinking(b, block.Get("thinking"))
	case "redacted_thinking":
		t.newBlock(index, answerSkipped)
		t.writeRedacted(block.Get("data").Str())
	case "tool_use":
		t.openCall(t.newBlock(index, answerCall), block)
	default:
		t.newBlock(index, answerSkipped)
	}
}

func (t *translator) stopBlock(index int) {
	if b := t.blocks[index]; b != nil {
		b.stopped = true
	}
}

// readDelta takes more of a block. Other kinds of delta, such as citations, add
// nothing that a Responses client could send back.
func (t *translator) readDelta(index int, piece rawjson.Value) {
	b := t.blocks[index]
	if b != nil && b.kind == answerSkipped {
		return
	}
	switch string(piece.Get("type").Escaped()) {
	case "text_delta":
		t.writeText(t.blockFor(index, answerText).joiner.Next(piece.Get("text")))
	case "thinking_delta":
		t.writeThinking(t.blockFor(index, answerThinking), piece.Get("thinking"))
	case "signature_delta":
		t.addSignature(t.blockFor(index, answerThinking), piece.Get("signature"))
	case "input_json_delta":
		t.addArguments(b, piece.Get("partial_json"))
	}
}

// blockFor returns the block for a delta of text or thinking. Some gateways send
// those with no start, or inside a block of the other kind, and then one begins here.
func (t *translator) blockFor(index int, kind answerKind) *answerBlock {
	b := t.blocks[index]
	if b != nil && b.kind == kind {
		return b
	}
	t.step.Note(repair.MissingAdded)
	return t.newBlock(index, kind)
}

// writeText streams the answer's text. Neighbouring blocks make one message,
// since the API cuts a text into blocks wherever a citation starts or ends.
func (t *translator) writeText(text []byte) {
	if len(text) > 0 {
		t.closeThinking()
		t.step.Say(text, nil)
	}
}

// closeText finishes the open message or reasoning item, if there is one.
func (t *translator) closeText() {
	t.closeThinking()
	t.step.EndText()
}

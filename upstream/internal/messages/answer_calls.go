package messages

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Clients run a call as soon as its item is done, and the API also sends
// content_block_stop for a call that a limit has cut. So a call is done only
// when the model has gone on to another block, or the stop reason has come.

func (t *translator) openCall(b *answerBlock, block rawjson.Value) {
	t.closeText()
	b.openingInput = bytes.Clone(inputText(block.Get("input")))
	b.output = t.step.OpenCall(block.Get("id").Str(), block.Get("name").Str())
	t.openCalls = append(t.openCalls, b)
	t.step.Hold(len(b.openingInput))
}

// inputText returns the JSON of a call's input, which some servers put in a string.
func inputText(input rawjson.Value) []byte {
	switch {
	case input.Null():
		return nil
	case input.Kind() == '"':
		return rawjson.ValidUTF8(input.Text())
	}
	return rawjson.ValidUTF8(input.OneLine())
}

// addArguments takes a fragment for the block b, which is nil if it never started.
func (t *translator) addArguments(b *answerBlock, fragment rawjson.Value) {
	if fragment.Kind() == '{' {
		fragment = rawjson.Quote(inputText(fragment))
	}
	if b == nil || b.kind != answerCall || b.done {
		if !isSpace(fragment.Text()) {
			t.step.Fail(failure.Newf(failure.Cut, "The upstream sent arguments that belong to no open tool call."))
		}
		return
	}
	b.output.Append(b.joiner.Next(fragment))
}

func isSpace(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// isWholeCall reports whether a call has ended, and its arguments are not half there.
func (b *answerBlock) isWholeCall() bool {
	return b.stopped && (isSpace(b.output.Text()) || rawjson.Valid(b.output.Text()))
}

// closeWholeCalls is for the start of another block, which shows that no limit
// has cut the calls that ended before it. They are done in their order.
func (t *translator) closeWholeCalls() {
	for len(t.openCalls) > 0 && t.openCalls[0].stopped {
		call := t.openCalls[0]
		if !call.isWholeCall() {
			call.stopped = false // The stop reason will tell, so it need not be read again at every block.
			return
		}
		call.close()
		t.openCalls = t.openCalls[1:]
	}
}

// close finishes a call. If no arguments were streamed, the opening input stands.
func (b *answerBlock) close() {
	if isSpace(b.output.Text()) {
		b.output.Append(b.openingInput)
	}
	b.output.Close()
	b.done, b.openingInput = true, nil
}

// endCutCalls ends the calls of an answer that stopped short. Only streamed
// arguments can show that they are whole, because the server closes an opening
// input wherever it was cut. A call that a filter has stopped never runs.
func (t *translator) endCutCalls(reason wire.Finish) {
	for _, b := range t.openCalls {
		if reason != wire.FinishFiltered && rawjson.Valid(b.output.Text()) {
			b.close()
		} else {
			b.output.Abandon()
		}
	}
}

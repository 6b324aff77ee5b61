package delta

import (
	"bytes"
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// raise asks what the client should see of a call with this input. It returns
// nil if the call stays as it is.
func (s *Stream) raise(src *source, input []byte) *snapshot {
	if s.opts.Raise == nil || src.kind != wire.FunctionCall && !s.opts.WholeCalls {
		return nil
	}
	call := rawjson.Object{
		rawjson.Text("type", src.kind), rawjson.Text("name", src.name),
		rawjson.Field(callChannel(src.kind).field, rawjson.Quote(input)),
	}
	if s.opts.WholeCalls {
		call = call.With(src.fields...)
	}
	return readSnapshot(s.opts.Raise(call.Raw()))
}

// isRaisedWhole reports whether a call must be whole before the client sees any of it.
func (s *Stream) isRaisedWhole(src *source) bool {
	if s.opts.WholeCalls {
		return src.isTool()
	}
	return s.changesType(src)
}

// changesType reports whether the client will see a function call as another type of item.
func (s *Stream) changesType(src *source) bool {
	if src.raised == nil && src.name != "" {
		src.raised = s.raise(src, nil)
	}
	return src.raised != nil && src.raised.kind != src.kind
}

// openRaised opens the item that a whole call is raised to.
func (s *Stream) openRaised(src *source) {
	raised := s.raise(src, src.text())
	if raised == nil || raised.kind == src.kind && bytes.Equal(raised.text(), src.text()) {
		// The call needs no stand-in, so fields that come late still reach its item.
		src.raised, src.repeat.of = raised, nil
		s.openItem(src)
		return
	}
	src.shown, src.done, src.awaitingArguments = true, true, false
	// The call has been counted towards the output bound, so its stand-in has a ledger of its own.
	standIn := &source{
		ledger: &ledger{}, kind: raised.kind, callID: src.callID, name: cmp.Or(raised.name, src.name), fields: raised.fields,
		done: true, raisedToOtherType: true,
	}
	for _, c := range raised.claims {
		standIn.receive(standIn.newText(c.channel), c.text)
	}
	s.openItem(standIn)
}

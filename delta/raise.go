package delta

import (
	"bytes"
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// raise asks what the client should see of a call with this input. It returns
// nil if the call stays as it is.
func (s *Step) raise(out *Output, input []byte) *snapshot {
	if s.options.Raise == nil || out.kind != wire.FunctionCall && !s.w.opts.WholeCalls {
		return nil
	}
	call := rawjson.Object{
		rawjson.Text("type", out.kind), rawjson.Text("name", out.name),
		rawjson.Field(callChannel(out.kind).field, rawjson.Quote(input)),
	}
	if s.w.opts.WholeCalls {
		call = call.With(out.fields...)
	}
	return readSnapshot(s.options.Raise(call.Raw()))
}

// isRaisedWhole reports whether a call must be whole before the client sees any of it.
func (s *Step) isRaisedWhole(out *Output) bool {
	if s.w.opts.WholeCalls || s.options.RaisesArguments {
		return out.isTool()
	}
	return s.changesType(out) || s.takes(out, out.raised)
}

// changesType reports whether the client will see a function call as another type of item.
func (s *Step) changesType(out *Output) bool {
	if out.raised == nil && out.name != "" {
		out.raised = s.raise(out, nil)
	}
	return out.raised != nil && out.raised.kind != out.kind
}

// openRaised opens the item that a whole call is raised to, unless the caller takes the call.
func (s *Step) openRaised(out *Output) {
	raised := s.raise(out, out.Text())
	if s.takes(out, raised) {
		s.take(out, raised)
		return
	}
	s.leadWithPreface(out)
	if raised == nil || raised.kind == out.kind && bytes.Equal(raised.text(), out.Text()) {
		// The call needs no stand-in, so fields that come late still reach its item.
		out.raised, out.repeat.of = raised, nil
		s.openItem(out)
		return
	}
	out.shown, out.done, out.awaitingArguments = true, true, false
	standIn := s.w.wholeOutput(raised)
	standIn.callID, standIn.name, standIn.id, standIn.raisedToOtherType = out.callID, cmp.Or(raised.name, out.name), "", true
	s.openItem(standIn)
}

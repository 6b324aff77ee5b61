package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

func (s *Step) openItem(out *Output) {
	s.w.sendOwn()
	it := &item{output: out, index: len(s.w.finished), isContinuation: out.shown, inList: map[string][]*part{}}
	it.id = s.w.opts.ItemID(out.kind, it.index)
	if out.isTool() || out.raisedToOtherType {
		it.callID = s.uniqueCallID(out.callID, it.id)
	}
	it.copies, it.origin = s.copiesFor(out), s.options.Origin
	s.w.noteApproval(it)
	s.w.open, out.shown, s.hasItems = it, true, true
	s.size += overhead
	s.w.emitItem("response.output_item.added", it, true)
}

// closeItem sends the rest of the open item, and its done events.
func (s *Step) closeItem(status string) {
	it, out := s.w.open, s.w.open.output
	if out.kind == wire.FunctionCall && isBlank(out.Text()) {
		if len(out.texts) == 0 {
			out.newText(arguments)
		}
		t := out.texts[0]
		out.firstUnsent = 0
		t.body = append(t.body, "{}"...)
		t.received = len(t.body)
	}
	for _, t := range out.texts[out.firstUnsent:] {
		if t.holdsMarkup() {
			t.markup = nil // The answer has broken off, so the markup is text.
		}
		if t.final == nil || t.part == nil { // An open part ends with its final text instead.
			s.emitText(t, len(t.body))
		}
	}
	for _, p := range it.parts {
		s.closePart(p)
	}
	s.copyToEmptySummary()
	if out.kind == wire.ShellCall {
		s.emitCommands()
	}
	if !out.done && status == wire.Completed && !s.Done() {
		s.repairs |= repair.OverlappingItems
	}
	it.status = status
	if out.cut {
		it.status = wire.Incomplete
	}
	it.opaqueFrom, it.opaqueTo = out.opaqueSent, max(out.opaqueSent, len(out.finalOpaque()))
	out.opaqueSent = it.opaqueTo
	out.firstUnsent, out.awaitingArguments = len(out.texts), false
	s.w.emitItem("response.output_item.done", it, false)
	s.w.open, s.w.finished = nil, append(s.w.finished, it)
	s.items = append(s.items, it)
}

// place returns the members that put an event in the open item.
func (it *item) place() rawjson.Object {
	return rawjson.Object{rawjson.Text("item_id", it.id), rawjson.Field("output_index", rawjson.Int(it.index))}
}

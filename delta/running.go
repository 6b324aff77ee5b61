package delta

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Running is an item of the caller's own that takes a while, as a search does.
// It is open until [Running.Finish], and nothing else may be written meanwhile.
type Running struct{ item *item }

// Begin opens an item of the caller's own, which has a type, no id and no text. Call
// it before the first step, or after one that has completed.
func (w *Writer) Begin(item rawjson.Value) Running {
	w.makeWay()
	out := w.wholeOutput(readSnapshot(item))
	out.done = false
	out.step.openItem(out)
	return Running{w.open}
}

// Progress writes an event about the item.
func (r Running) Progress(eventType string, fields rawjson.Object) {
	r.item.output.step.w.emitAt(eventType, r.item.place().AppendMembers(nil), fields...)
}

// Finish closes the item with the fields of its final form, and returns it as the client has it.
func (r Running) Finish(final rawjson.Value) wire.Item {
	out := r.item.output
	out.fields, out.done = readSnapshot(final).fields, true
	out.step.closeItem(wire.Completed)
	return wire.Item{JSON: r.item.json()}
}

// A TakenCall is a call that the caller runs, so the client sees nothing of it. See [StepOptions.Takes].
type TakenCall struct{ ID, Name, Arguments string }

// takes reports whether the caller runs a call. raised is what that is raised to, or nil.
func (s *Step) takes(out *Output, raised *snapshot) bool {
	if s.options.Takes == nil || out.kind != wire.FunctionCall {
		return false
	}
	if raised == nil {
		return out.fields.Get("namespace").Blank() && s.options.Takes(out.name)
	}
	return raised.kind == wire.FunctionCall && raised.fields.Get("namespace").Blank() && s.options.Takes(cmp.Or(raised.name, out.name))
}

// take keeps a whole call for the caller.
func (s *Step) take(out *Output, raised *snapshot) {
	name, arguments := out.name, out.Text()
	if raised != nil {
		name, arguments = cmp.Or(raised.name, name), raised.text()
	}
	if isBlank(arguments) {
		arguments = []byte("{}")
	}
	out.shown, out.done, out.awaitingArguments = true, true, false
	id := s.uniqueCallID(out.callID, s.w.opts.ItemID(out.kind, len(s.w.finished)))
	s.taken = append(s.taken, TakenCall{id, name, string(arguments)})
}

// addCitations gives a text the caller's annotations, just before its part is closed.
func (s *Step) addCitations(p *part) {
	if s.options.Annotate == nil || p.channel != outputText || p.from > 0 || len(p.text.allAnnotations()) > 0 {
		return
	}
	for _, annotation := range s.options.Annotate(string(p.text.body)) {
		s.annotate(p.text, annotation)
	}
}

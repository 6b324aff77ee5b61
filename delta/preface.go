package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Preface is like [Writer.Lead], for an item that must not be taken for the answer. It is sent only if a message
// with words or a whole call follows it, so the step's other items, such as reasoning, wait until that is known.
// It replaces a preface that has not been sent, and may be nil.
func (w *Writer) Preface(item rawjson.Value) { w.preface = item }

// awaitsPreface reports whether the queue must wait, because it is not known yet whether a preface comes before it.
func (s *Step) awaitsPreface(streaming *Output) bool {
	return s.w.preface != nil && !slices.ContainsFunc(s.queue, func(out *Output) bool {
		return out.isAnswer() && (!out.isCall() || out.needsNoMore(streaming))
	})
}

// leadWithPreface is called before an output is shown.
func (s *Step) leadWithPreface(next *Output) {
	if w := s.w; w.preface != nil && (next.isAnswer() || slices.ContainsFunc(s.queue, (*Output).isAnswer)) {
		w.Lead(w.preface)
		w.preface = nil
	}
}

// isAnswer is false for what may yet be taken out of the answer.
func (out *Output) isAnswer() bool {
	return (out.kind == wire.Message || out.isCall()) && !out.isEmpty() && !out.keptBlank &&
		!out.holdsOnlyMarkup() && !out.step.withholds(out)
}

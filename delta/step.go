package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Step is one answer from a model, on its way into a response. An API writes to it by
// opening outputs, appending to them and closing them, or as running text (see [Step.Say]),
// and then calls [Step.Finish]. Once the step is done, all writes are ignored.
type Step struct {
	w       *Writer
	options StepOptions
	limits  Limits // see [Step.StopsAt]

	// What the model has written.
	outputs     []*Output // in the order in which they began
	reasoning   *Output   // the latest of that kind
	prose       prose
	promisedIDs map[string]bool // see [Step.CallID]
	size        int64           // bytes of output, in this step and those before it
	held        int64           // see [Step.Hold]
	textBytes   int
	repairs     repair.Set

	// Whose turn it is.
	queue []*Output
	ready int // how many in the queue have something to show

	// What it has added to the response.
	taken        []TakenCall
	hasItems     bool
	items        []*item // the finished ones
	firstIndex   int     // the length of the response's output when it began
	servedBefore rawjson.Object

	// How it has ended.
	ending      bool // the upstream has said all that it will
	retired     bool // it was discarded, or another step has begun
	outcome     wire.Outcome
	justStopped bool // see [StepResult]
	served      rawjson.Object
	failure     *failure.Upstream
}

// Step begins the next answer, and ends the writing of the one before. If that has left
// the client with half a call, nothing can follow it, and the new step has failed.
func (w *Writer) Step(o StepOptions) *Step {
	s := &Step{w: w, options: o, servedBefore: w.served}
	if n := len(w.steps); n > 0 {
		w.steps[n-1].retired, s.size = true, w.steps[n-1].size
	}
	w.makeWay()
	s.firstIndex, w.steps = len(w.finished), append(w.steps, s)
	if w.opts.Silent {
		w.open = nil
	} else if w.open != nil {
		s.failCut("An earlier answer ended in the middle of a tool call.")
	}
	return s
}

// Done reports whether the answer has ended, well or badly.
func (s *Step) Done() bool { return s.outcome.Status != "" || s.retired }

// Shown reports whether a client has been sent an item of this step, or of a later one.
func (s *Step) Shown() bool {
	return !s.w.opts.Silent && slices.ContainsFunc(s.onwards(), func(step *Step) bool { return step.hasItems })
}

// onwards returns the step and those after it, or nothing if it has been discarded.
func (s *Step) onwards() []*Step {
	if at := slices.Index(s.w.steps, s); at >= 0 {
		return s.w.steps[at:]
	}
	return nil
}

// Discard takes the step, and any after it, out of the response, so that another can
// replace it. An item cannot be taken back, so once [Step.Shown] it changes nothing and
// returns false.
func (s *Step) Discard() bool {
	if s.Shown() {
		return false
	}
	w, gone := s.w, s.onwards()
	if len(gone) == 0 {
		return true
	}
	if w.opts.Silent {
		w.takeBack(s.firstIndex)
	}
	for _, step := range gone {
		step.retired = true
	}
	w.steps, w.served = w.steps[:len(w.steps)-len(gone)], s.servedBefore
	return true
}

// takeBack forgets the items from an index on. Those that are our own wait to be sent again.
func (w *Writer) takeBack(index int) {
	gone := w.finished[index:]
	if w.open != nil {
		gone = append(gone, w.open)
	}
	var own []rawjson.Value
	for _, it := range gone {
		delete(w.callIDs, it.callID)
		delete(w.approvals, it.output.id)
		if it.own != nil {
			own = append(own, it.own)
		}
	}
	w.open, w.finished, w.waiting = nil, w.finished[:index], append(own, w.waiting...)
}

// TextBytes returns the size of all text and arguments that have been written.
func (s *Step) TextBytes() int { return s.textBytes }

// Note records faults that were mended on the way to the step.
func (s *Step) Note(repairs repair.Set) { s.repairs |= repairs }

// Hold counts bytes that the caller keeps beside the output, or releases them if size is
// negative. [Options.MaxOutput] bounds them too.
func (s *Step) Hold(size int) {
	s.held += int64(size)
	s.checkSize()
}

func (s *Step) checkSize() {
	if limit := s.w.opts.MaxOutput; limit > 0 && max(s.size, s.held) > limit && s.failure == nil {
		s.Fail(failure.PastLimit(limit))
	}
}

// begin starts an output of the upstream's. Reasoning that follows a thought between
// tags may be that thought again.
func (s *Step) begin(kind string) *Output {
	out := &Output{kind: kind, order: len(s.outputs)}
	if kind == wire.Reasoning && s.reasoning != nil && s.reasoning.thoughtOf != nil {
		out.repeat.of = s.reasoning
	}
	return s.add(out)
}

func (s *Step) add(out *Output) *Output {
	out.step, s.outputs = s, append(s.outputs, out)
	if out.kind == wire.Reasoning {
		s.reasoning = out
	}
	s.size += overhead
	return out
}

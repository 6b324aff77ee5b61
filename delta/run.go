package delta

import "github.com/statefuld/statefuld/internal/rawjson"

// A deltaRun is a series of deltas that differ in nothing but their text, as those of a
// translated stream do. All but the first go to their text without being parsed or matched.
type deltaRun struct {
	envelope rawjson.Envelope
	text     *text
}

// startRun begins a run at a delta that has just gone to a text, if the same event would go there again.
func (s *Stream) startRun(t *text, e *event) {
	// An event with a number or with logprobs differs from the next in more than its text.
	repeats := e.sequence < 0 && e.logprobs == nil && e.textIsDelta
	// Without an index, a delta moves on to another text once it has covered one that a whole item told of.
	staysPut := s.sources.run == t.source && len(t.source.texts) == 1 && !t.closed && !t.source.done
	if repeats && staysPut {
		s.run.envelope.Learn(e.raw, e.text)
		s.run.text = t
	}
}

// continueRun takes an event if it is the next of the run, and reports whether it was. Any other event ends the run.
func (s *Stream) continueRun(data []byte) bool {
	fragment := s.run.envelope.Open(data)
	if fragment == nil {
		s.run.envelope.Forget()
		return false
	}
	s.event.text, s.event.raw = fragment, data
	s.run.text.source.firstUnsent = 0
	s.takeDelta(s.run.text.source, s.run.text, &s.event)
	s.checkSize()
	return true
}

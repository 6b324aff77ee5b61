package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/repair"
)

// A Repairer stands between a Responses stream and a [Step]. Such a stream says most things
// several times, under identifiers that may be missing or wrong. The Repairer works out
// which output each event is about and what is new in it, and writes only that.
type Repairer struct {
	step  *Step
	items matcher

	event     event // the latest; kept so that a delta allocates nothing
	run       deltaRun
	inspected [][]byte
	previous  []byte // the last numbered event, to notice it coming twice
	numbered  int    // the highest sequence_number so far
	sawEvent  bool   // the upstream has sent a Responses event

	lostItems        []int // the output index, or -1, of each damaged event that no known item accounts for
	nextMayBeDamaged bool  // a damaged event since the last new item did not name its item
}

// NewRepairer returns a Repairer for a step to which nothing else writes.
func NewRepairer(s *Step) *Repairer {
	return &Repairer{step: s, numbered: -1, items: matcher{step: s, families: map[string]*family{}}}
}

// Push takes upstream events, each the data of one SSE event. It keeps none of their memory.
func (r *Repairer) Push(events ...[]byte) {
	if inspect := r.step.options.Inspect; inspect != nil {
		r.inspected = append(r.inspected[:0], events...) // A copy, or every caller's list would move to the heap.
		inspect(r.inspected)
		events = r.inspected
	}
	for _, data := range events {
		if r.step.Done() {
			break
		}
		r.push(bytes.TrimSpace(data))
	}
}

// End says that the upstream's stream has ended cleanly.
func (r *Repairer) End() {
	if !r.step.Done() {
		r.endWithoutTerminal(false)
	}
}

func (r *Repairer) push(data []byte) {
	if r.continueRun(data) {
		return
	}
	e := &r.event
	e.read(data)
	if r.isDuplicate(e, data) {
		r.step.repairs |= repair.RepeatedEvent
		return
	}
	r.step.repairs |= e.repairs
	if !r.sawEvent && e.verb != stray && e.verb != damaged && e.verb != sentinel {
		r.sawEvent = true
		if e.verb != lifecycle {
			r.step.repairs |= repair.MissingStart
		}
	}
	switch e.verb {
	case stray, lifecycle:
	case damaged:
		r.takeDamaged(data)
	case sentinel:
		r.endWithoutTerminal(true)
	case upstreamError:
		r.step.Fail(failure.Read(0, data))
	case terminal:
		r.takeTerminal(e)
	case progress:
		r.relay(e)
	default:
		r.take(e)
	}
	r.step.checkSize()
}

// isDuplicate notices a numbered event that comes twice. Equal deltas can be
// honest, so an upstream whose numbers have never risen is not judged.
func (r *Repairer) isDuplicate(e *event, data []byte) bool {
	const worthKeeping = 4 << 10
	if len(data) > 0 && bytes.Equal(data, r.previous) {
		return true
	}
	r.previous = r.previous[:0]
	if e.sequence > r.numbered && r.numbered >= 0 && len(data) <= worthKeeping {
		r.previous = append(r.previous, data...)
	}
	r.numbered = max(r.numbered, e.sequence)
	return false
}

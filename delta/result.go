package delta

import (
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// Result is how a response ended.
type Result struct {
	Status string      // "completed", "incomplete" or "failed"
	Output []wire.Item // the finished items

	// For a failed response: the error's code, and its message in the upstream's own words.
	Code, Message string
	// Err is the same failure in full, if the upstream's stream is what failed.
	// Only a [Stream] sets it, and not after [Stream.Fail].
	Err error

	// Outcome is a JSON object with the fields of the response that tell how it
	// ended: status, completed_at, incomplete_details, error, usage and any end_turn.
	// It also has what the upstream says of its serving, such as its service_tier.
	Outcome []byte

	// Repairs names the kinds of fault that the upstream's stream had.
	Repairs []string
}

// Result returns the response as it stands, with the given time as that of its end.
func (w *Writer) Result(at time.Time) Result {
	var repairs repair.Set
	for _, s := range w.steps {
		repairs |= s.repairs
	}
	r := Result{
		Status: w.outcome.Status, Output: outputOf(w.finished), Repairs: repairs.Names(),
		Outcome: rawjson.AppendMerged(nil, rawjson.Marshal(w.outcomeAt(at)), w.served.Raw()),
	}
	if e := w.outcome.Error; e != nil {
		r.Code, r.Message = e.Code, e.Message
	}
	return r
}

func (w *Writer) outcomeAt(at time.Time) wire.Outcome {
	outcome := w.outcome
	if outcome.Status == wire.Completed {
		outcome.CompletedAt = new(at.Unix())
	}
	return outcome
}

// StepResult is what one answer has come to.
type StepResult struct {
	Outcome   wire.Outcome // its Status is "" if the answer never ended
	Served    rawjson.Object
	Output    []wire.Item       // the finished items of this step
	Taken     []TakenCall       // its calls that are for the caller to run
	Failure   *failure.Upstream // set if the answer failed
	Repairs   repair.Set
	TextBytes int // of all text and arguments that have arrived, finished or not

	// JustStopped says that the stream stopped between two items, with neither a terminal event nor [DONE].
	JustStopped bool
}

// Result returns the answer as it stands. Its items share their memory with those of [Writer.Result].
func (s *Step) Result() StepResult {
	return StepResult{
		Outcome: s.outcome, Served: s.served, Output: outputOf(s.items), Taken: s.taken, Failure: s.failure,
		Repairs: s.repairs, TextBytes: s.textBytes, JustStopped: s.justStopped,
	}
}

func outputOf(items []*item) (output []wire.Item) {
	for _, it := range items {
		entry := wire.Item{JSON: it.json()}
		if !it.isContinuation && it.origin == "" {
			entry.UpstreamID = it.output.id
		}
		output = append(output, entry)
	}
	return output
}

package outlet

import (
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// The methods in this file change or read the response, and send nothing.

// Restart forgets the answer of an earlier attempt, if there was one.
func (o *Outlet) Restart() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replaceStep(delta.StepOptions{})
}

func (o *Outlet) replaceStep(options delta.StepOptions) {
	if o.step.Discard() {
		o.step, o.outcome, o.failure = o.writer.Step(options), wire.Outcome{}, nil
	}
}

// Expect tells the outlet how to raise the calls of the answer that is about to
// come, and how to mark its reasoning.
func (o *Outlet) Expect(options delta.StepOptions) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replaceStep(options)
}

// SetResponse replaces the fields that the response has in the events that follow.
func (o *Outlet) SetResponse(response []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writer.SetResponse(response)
}

// SetUsage replaces the usage that the upstream reported.
func (o *Outlet) SetUsage(usage []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outcome.Usage, _ = wire.ReadUsage(usage)
	if o.outcome.Status != "" {
		o.writer.End(o.outcome)
	}
}

// SetEndTurn replaces the end_turn that the upstream reported.
func (o *Outlet) SetEndTurn(ends bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outcome.EndTurn = &ends
	o.writer.End(o.outcome)
}

// LeadWith has the output start with an item of statefuld's own.
func (o *Outlet) LeadWith(item []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writer.Lead(item)
}

// Interrupt ends the response with the items that it has finished.
func (o *Outlet) Interrupt() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.outcome.Status == "" {
		o.outcome = wire.Outcome{Status: wire.Incomplete, IncompleteDetails: &wire.IncompleteDetails{Reason: "interrupted"}}
		o.writer.End(o.outcome)
	}
}

// Fail ends the response as failed.
func (o *Outlet) Fail(f wire.Failure) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outcome, o.failure = wire.Outcome{Status: wire.Failed, Error: &wire.Failure{Code: f.Code, Message: f.Message}, Usage: o.outcome.Usage}, nil
	o.writer.End(o.outcome)
}

// HasOutput reports whether an output item has gone out.
func (o *Outlet) HasOutput() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.step.Shown()
}

// An Ending is how a stream ended, and when. The stored response and the
// terminal event are both made from it, so that they agree.
type Ending struct {
	delta.Result
	At        time.Time
	TextBytes int
}

// IncompleteReason is empty unless the response is incomplete.
func (e Ending) IncompleteReason() string {
	return rawjson.Value(e.Outcome).Get("incomplete_details", "reason").Str()
}

// Ending returns the response as it stands now.
func (o *Outlet) Ending() Ending {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	end := Ending{o.writer.Result(now), now, o.step.TextBytes()}
	if o.outcome.Status == "" {
		end.Status, end.Code, end.Message, end.Outcome = "", "", "", rawjson.Marshal(o.outcome)
	}
	if o.failure != nil {
		end.Err = o.failure
	}
	return end
}

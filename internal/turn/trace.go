package turn

import (
	"cmp"
	"context"
	"slices"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/upstream"
)

// traceCall adds a call that has ended to the turn's trace. noted is what the report has of it.
func (t *turn) traceCall(ctx context.Context, q *question, call upstream.Call, noted report.Call) {
	if call.Tap == nil {
		return
	}
	if noted.Estimate == nil {
		noted.Estimate = estimateOf(ctx, q, call)
	}
	counts := t.member.Count(noted)
	traced := trace.Call{
		Model: noted.Model, Upstream: noted.Upstream, IsSummary: q.isOurs || t.compacting || t.policy.Summary, Sent: call.Sent,
		Adapted: distinct(slices.Concat(call.Adapted, call.Tap.Adapted)), Dropped: call.Dropped, Repairs: call.Repairs,
		Usage: cmp.Or(noted.Estimate, noted.Usage), IsEstimated: noted.Estimate != nil,
		IsPriced: counts.Priced, Cost: counts.Cost + counts.EstimatedCost,
	}
	if noted.Cause != nil {
		traced.Error = noted.Cause.Whole()
	} else if call.Err != nil {
		traced.Error = t.withoutKeys(call.Err.Error())
	}
	t.recording.Add(traced, call.Tap)
}

// keepTrace hands the turn to the recorder. A prewarm that worked has nothing to show, and would hide the last real turn.
func (t *turn) keepTrace(r *report.Turn) {
	if t.Recorder == nil || !t.recording.HasCalls() && r.Failure == nil {
		return
	}
	recording := t.recording
	t.recording = trace.Recording{}
	recording.Keys, recording.Fields = []string{t.call.Key}, t.request.Fields
	traced := trace.Turn{
		Ended: r.Ended, Took: r.Took, RequestID: r.RequestName.RequestID, ID: r.ID, Thread: r.Thread, KeyName: r.KeyName,
		Outcome: r.Outcome, Cause: r.IncompleteReason, PrefixChanged: r.PrefixChanged,
	}
	if r.Cause != nil {
		traced.Cause = r.Cause.Whole()
	} else if r.Failure != nil {
		traced.Cause = t.withoutKeys(r.Failure.Message)
	}
	t.Recorder.Keep(&recording, traced)
}

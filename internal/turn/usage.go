package turn

import (
	"cmp"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A tally is what a turn's tools have done, in all of its steps.
type tally struct {
	searches  int           // ours, and those that upstreams report
	toolUsage rawjson.Value // the latest that an upstream has reported
	hasActed  bool          // a tool has run that may have changed something
	// lastInput is that of the latest answer, in a turn that has run jobs or whose link's far side has.
	lastInput wire.StepInput
	hasJobs   bool
}

// noImages is the part of tool_usage that the SDKs require beside the searches.
var noImages = rawjson.Value(`{"image_gen":{"input_tokens":0,"input_tokens_details":{"image_tokens":0,"text_tokens":0},` +
	`"output_tokens":0,"output_tokens_details":{"image_tokens":0,"text_tokens":0},"total_tokens":0}}`)

// noteAnswer counts an answer that the client has seen.
func (t *tally) noteAnswer(answer upstream.Answer) {
	if reported := answer.Served.Get("tool_usage"); reported != nil {
		t.toolUsage = reported
		t.searches += max(0, reported.Get("web_search", "num_requests").Count())
	}
	if usage := answer.Outcome.Usage; usage != nil {
		if t.lastInput = usage.LastInput; t.hasJobs {
			t.lastInput = cmp.Or(t.lastInput, wire.StepInput{Tokens: usage.InputTokens, Cached: usage.InputDetails.CachedTokens})
		}
	}
}

// sayToolUsage makes tool_usage cover all the steps.
func (t *turn) sayToolUsage() {
	if t.tally.hasJobs && t.tally.searches > 0 {
		all := t.tally.toolUsage.Or(noImages).Object().WithPath(rawjson.Field("web_search.num_requests", rawjson.Int(t.tally.searches)))
		t.out.change(func(w *delta.Writer) { w.SetServed(rawjson.Object{rawjson.Field("tool_usage", all.Raw())}) })
	}
}

// usage sums up what the turn's calls have used. It is nil if none has reported any.
func (t *turn) usage() (sum *wire.Usage) {
	for _, call := range t.calls {
		sum = sum.Plus(call.Usage)
	}
	return sum
}

// toldUsage returns the usage for the response. The near side of a link gets
// the true sum, and beside it what it needs in order to tell Codex.
func (t *turn) toldUsage() *wire.Usage {
	sum := t.usage()
	if sum == nil {
		return nil
	}
	told := *sum
	if told.LastInput = (wire.StepInput{}); wire.IsOverLink(t.call.Header) {
		told.LastInput = t.tally.lastInput
	}
	return new(t.policy.Usage(told, t.tally.lastInput))
}

package turn

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

const (
	// usualCalls is how many calls of hosted tools a response may make if it has no max_tool_calls, and mostCalls if it has.
	usualCalls, mostCalls = 20, 100
	// maxRefusals is the number of steps in which no call could be run, at which the response is given up.
	maxRefusals = 3
	// leastAnswer is the lowest max_output_tokens that providers take.
	leastAnswer = 16
)

// What the model reads for a call that is not run. The tools stay declared, since
// a model that sees calls in its context and no tools may write calls as text.
const (
	pastLimit  = "This call was not run, because the limit on tool calls has been reached. Answer now with what you have, and do not call this tool again."
	notAllowed = "This call was not run, because this tool may not be used here. Do not call it again."
)

// A hoster is the script of a turn with tools that statefuld can run. It follows the script of an
// ordinary answer. When that answer calls such a tool, it has the calls run, and starts that script again.
type hoster struct {
	answer  script
	fitter  *fitter // the one inside answer
	hosting *tools.Hosting

	callsLeft int
	// The client knows of a limit that it has set. It is told when one of ours has kept a call from running.
	isOwnLimit, hasMetLimit bool
	refusals                int
	final                   *step // the one to follow the jobs that are running, if the model is not to be asked again
}

func newHoster(answer script, f *fitter, hosting *tools.Hosting) *hoster {
	h := &hoster{answer: answer, fitter: f, hosting: hosting, callsLeft: usualCalls, isOwnLimit: true}
	if limit := wire.CallLimit(f.fields.Get("max_tool_calls")); limit > 0 {
		h.callsLeft, h.isOwnLimit = min(limit, mostCalls), limit > mostCalls
	}
	return h
}

func (h *hoster) next(ctx context.Context, last *reply) (step, error) {
	switch {
	case last == nil:
	case last.ranJobs && h.final != nil:
		return *h.final, nil
	case last.ranJobs:
		if slices.ContainsFunc(last.Output, func(item wire.Item) bool { return item.JSON.Get("type").Str() != wire.MCPListing }) {
			h.hosting.FreeChoice()
		}
		h.fitter.extend(last.Output)
		h.hosting.Open(h.fitter.visible)
		last = nil
	case errors.Is(last.err, upstream.ErrUnready):
		return h.begin(last.Offer)
	}
	next, err := h.answer.next(ctx, last)
	switch {
	case err != nil:
	case next.question != nil && !next.question.isAside:
		next.question.hosting, next.question.isPastOwnLimit = h.hosting, h.isOwnLimit && h.hasMetLimit
	case next.question == nil && len(last.Taken) > 0 && last.Outcome.Status == wire.Completed:
		return h.runCalls(last), nil
	}
	return next, err
}

// begin begins the sessions that a model needs.
func (h *hoster) begin(offer *tools.Offer) (step, error) {
	opening, err := h.hosting.Begin(offer, hostRequest(h.fitter.fields, h.fitter.visible))
	jobs := make([]job, len(opening)) // Even if there are none, the loop comes back here with their reply.
	for i, j := range opening {
		jobs[i].Job = j
	}
	return step{jobs: jobs}, err
}

func hostRequest(fields rawjson.Object, visible []wire.Item) tools.HostRequest {
	return tools.HostRequest{Fields: fields, Context: visible, Sources: sync.OnceValue(func() []tools.Source { return sourcesIn(visible) })}
}

func sourcesIn(context []wire.Item) (sources []tools.Source) {
	for _, item := range context {
		calls, _ := seal.OpenCalls(item.JSON) // A damaged seal is refused when the model is asked.
		for _, call := range calls {
			sources = append(sources, call.Sources...)
		}
	}
	return sources
}

// runCalls returns the step that runs an answer's calls, and decides whether the model is asked again after them.
func (h *hoster) runCalls(answer *reply) step {
	var jobs []job
	hasRun := false
	awaitsClient := slices.ContainsFunc(answer.Output, func(item wire.Item) bool { return isForClient(item.JSON) })
	for _, taken := range answer.Taken {
		j := job{call: seal.Call{ID: taken.ID, Name: taken.Name, Arguments: taken.Arguments}}
		switch {
		case !answer.Offer.Allows(taken.Name):
			j.call.Output = notAllowed
		case h.callsLeft == 0:
			j.call.Output, h.hasMetLimit = pastLimit, true
		default:
			j.Job, hasRun = answer.Offer.Call(taken.Name, taken.Arguments), true
			awaitsClient = awaitsClient || j.Run == nil
			h.callsLeft--
		}
		jobs = append(jobs, j)
	}
	if !hasRun {
		h.refusals++
	}
	h.fitter.extend(answer.Output)
	switch {
	case awaitsClient:
		h.final = &step{}
	case h.refusals == maxRefusals:
		h.final = &step{cutShort: wire.TooManyCalls}
	case !h.spend(answer.Outcome.Usage):
		h.final = &step{cutShort: "max_output_tokens"}
	}
	return step{jobs: jobs}
}

// isForClient reports whether an item of an answer waits for the client. A provider's own tool may have a call id too.
func isForClient(item rawjson.Value) bool {
	h := wire.HeaderOf(item)
	return h.Type == wire.ApprovalRequest || h.IsCall() && item.Get("execution").Str() != "server"
}

// spend takes a step's output from max_output_tokens, which is for the whole response. It reports whether any is left.
func (h *hoster) spend(usage *wire.Usage) bool {
	const name = "max_output_tokens"
	limit := h.fitter.fields.Get(name).Count()
	if limit <= 0 || usage == nil {
		return true
	}
	left := limit - usage.OutputTokens
	h.fitter.fields = h.fitter.fields.With(rawjson.Field(name, rawjson.Int(left)))
	return left >= leastAnswer
}

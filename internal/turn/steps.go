package turn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// maxSteps is far above what a summary in pieces of the largest context takes. It stops a script that has a bug.
const maxSteps = 1 << 20

// A script chooses the steps of a turn. It calls no model, and writes nothing.
type script interface {
	// next takes the reply to the last step, which is nil at first.
	next(ctx context.Context, last *reply) (step, error)
}

// A step is what a turn does next. It adds its items to the response, and then asks
// its question, or runs its jobs. A step with neither is the last.
type step struct {
	items    []rawjson.Value
	question *question
	jobs     []job  // not nil for a step that runs them, even if there are none
	cutShort string // for the last step: why the response is incomplete, although its last answer was not
}

// A question gets one answer from a model.
type question struct {
	fields     rawjson.Object
	context    []wire.Item
	contextFor func(upstream.Recipient) []wire.Item // nil if every model reads the same
	lastInput  rawjson.Value                        // as in [upstream.Request]
	canShorten bool
	hosting    *tools.Hosting
	isAside    bool // the client sees nothing of its answer
	// isOurs says that statefuld wrote it. An image in it is then from the thread's past, and may be left out.
	isOurs bool
	// isPastOwnLimit says that a call of a hosted tool was not run, for a limit that the client did not set.
	isPastOwnLimit bool
}

// withOwnChanges adds what the turn itself has changed to a call's adaptations. Those
// reach a program, Codex's user, the log and the near side of a link.
func (q *question) withOwnChanges(call upstream.Call) upstream.Call {
	if q.isPastOwnLimit {
		call.Adapted = append(slices.Clip(call.Adapted), wire.OwnCallLimit)
	}
	return call
}

// A reply is what came of a question, or of some jobs.
type reply struct {
	upstream.Answer
	err         error
	ranJobs     bool // only its Output is set
	tokensSpent int  // by all of the turn's calls so far
}

// runSteps is the loop of a turn. It returns the outcome of the last answer that the client saw.
func (t *turn) runSteps(ctx context.Context, s script) (wire.Outcome, error) {
	outcome := wire.Outcome{Status: wire.Completed}
	var last *reply
	for range maxSteps {
		next, err := s.next(ctx, last)
		if err != nil {
			return outcome, err
		}
		// Each item waits for the next output, so that a step which is refused can still be a plain error.
		for _, item := range next.items {
			t.out.change(func(w *delta.Writer) { w.Lead(item) })
		}
		switch {
		case next.cutShort != "":
			return endedFor(next.cutShort), nil
		case next.jobs != nil:
			t.tally.hasJobs = t.tally.hasJobs || len(next.jobs) > 0
			last, err = t.runJobs(ctx, next.jobs)
		case next.question == nil:
			return outcome, nil
		case !next.question.isAside && t.target.isSteered(): // A summary is finished first, since the successor needs it too.
			return endedFor(wire.Steered), nil
		default:
			if last, err = t.ask(ctx, next.question); err == nil && last.err == nil && !next.question.isAside {
				outcome = last.Outcome
				t.tally.noteAnswer(last.Answer)
			}
		}
		if err != nil {
			return outcome, err
		}
	}
	return outcome, fmt.Errorf("the turn had not ended after %d steps", maxSteps)
}

// ask gets the answer to a question. Unless that is an aside, it goes to the client as it comes.
// The model's failure is in the reply, for the script. An error is the budget's, and ends the turn.
func (t *turn) ask(ctx context.Context, q *question) (*reply, error) {
	request := t.upstreamRequest(q)
	var refusal error
	request.BeforeCall = func(model string, input []wire.Item, maxOutputTokens int) error {
		refusal = t.reserve(ctx, q, model, input, maxOutputTokens)
		return refusal
	}
	defer func() { t.reservation.Release(ledger.Spent{}) }() // Only a panic leaves one.
	request.Tapped = t.Recorder != nil
	request.OnAccept = func(call upstream.Call) { t.noteAcceptance(q, q.withOwnChanges(call)) }
	request.OnEnd = func(call upstream.Call) { t.noteCall(ctx, q, q.withOwnChanges(call)) }
	var out upstream.Output
	if !q.isAside {
		out, request.OnLinkDown = t.out, t.tellOfOutage
	}
	answer, err := t.Upstream.Ask(ctx, request, out)
	if q.isAside && err == nil {
		t.out.change(func(w *delta.Writer) { w.SetServed(answer.Served) })
	}
	if answer.FarLimits != nil {
		t.farLimits = answer.FarLimits
	}
	return &reply{Answer: answer, err: err, tokensSpent: t.usage().Total()}, refusal
}

// upstreamRequest returns a question as a request on behalf of the turn's caller.
func (t *turn) upstreamRequest(q *question) upstream.Request {
	request := upstream.Request{
		Fields: q.fields, Context: q.context, ContextFor: q.contextFor, LastInput: q.lastInput, CanShorten: q.canShorten, Hosting: q.hosting,
		Tenant: t.call.Tenant, Header: t.call.Header, Needs: t.policy.Needs, Allow: t.member.CheckModel,
	}
	switch {
	case q.isOurs:
		request.Needs.Attended, request.AsideOf = true, t.upstreamThread(t.id.Tree)
	case t.keep() != state.KeepNothing:
		request.Thread = t.upstreamThread(t.id.Tree)
	default:
		request.Thread = t.upstreamThread("")
	}
	return request
}

// upstreamThread names the turns whose contexts start alike: those of the request's
// conversation, or else those of a tree of responses. Under that name the upstream prepares
// their items once, and remembers their adaptations. With neither, it returns "".
func (t *turn) upstreamThread(tree string) string {
	name := cmp.Or(t.request.Conversation, tree)
	if name == "" {
		return ""
	}
	return t.call.Tenant + name
}

package upstream

import (
	"context"
	"errors"
	"net/http"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// Request asks for one answer of a model.
type Request struct {
	// Fields are those of a Responses request: all but input, stream and store, and none that needs state.
	Fields rawjson.Object
	// Context is the whole input. Its bytes are sent from where they are, and
	// must be valid JSON that never changes.
	Context []wire.Item
	// ContextFor, if set, gives each model a context of its own in place of Context,
	// since a model and its fallbacks have different windows.
	ContextFor func(Recipient) []wire.Item
	// LastInput, if set, is the last item that the client sent, where a summary has since taken its place.
	LastInput rawjson.Value
	// CanShorten says that the caller acts on the fields truncation and context_management
	// for a model that cannot. Such a model is not sent them.
	CanShorten bool
	// Hosting, if set, has the tools that the caller runs for a model whose provider cannot.
	// Such a model is offered functions, and its calls of them are the answer's Taken.
	Hosting *tools.Hosting
	// Thread, if set, names a series of requests whose contexts start with the same
	// items, so that each of those is prepared only once. An adaptation that loses
	// something is remembered only for its thread.
	Thread string
	// AsideOf, if set, is the Thread that a request with a context of its own is made for, such as for a summary.
	AsideOf string
	// Tenant is who asks. What is learned for one tenant is never used for another.
	Tenant string
	// Header is the client's. Its key and Codex's own headers are passed on.
	Header http.Header
	// Needs are the client's, if it is Codex or the near side of a link.
	Needs codex.Needs
	// AsWritten makes a refusal final, where the request would be adapted.
	AsWritten bool
	// Allow, if set, returns an error for a model that the client may not use. It gets
	// a model's own name, and not an alias. A fallback that it refuses is skipped.
	Allow func(model string) error

	// BeforeCall, if set, is asked before every call, and may wait. It gets the model's own name, what that is
	// to read, and its MaxOutputTokens. An error from it ends the request, and OnEnd is then told nothing.
	BeforeCall func(model string, input []wire.Item, maxOutputTokens int) error
	// OnAccept, if set, is told of a call that an upstream has accepted, before any of its answer is written.
	// Over a link it is told again, if the far side goes on to another call.
	OnAccept func(Call)
	// OnEnd, if set, is told of every call once it has ended, even if it ends in a panic.
	OnEnd func(Call)
	// Tapped gives each call a Tap, for a trace.
	Tapped bool
	// OnLinkDown, if set, is told when a link that is waited for has been down for some
	// seconds. It is called on another goroutine, and never after [Client.Ask] has returned.
	OnLinkDown func()
}

// Output is the response that an answer becomes a part of.
type Output interface {
	// Write lends the response's Writer to a function that does not block, and then
	// delivers the events that it wrote.
	Write(func(*delta.Writer)) error
}

// Answer is what came of a request. After a failure it holds what the last call had brought.
type Answer struct {
	delta.StepResult
	// From is the model that answered, or whose failure is reported.
	From Recipient
	// Overflow is the failure, if that is a refusal of the request's size and the client
	// has seen nothing of it. A shorter request can then take this one's place.
	Overflow *failure.Upstream
	// Misfit is the failure, if the answer was whole but not what the request demands.
	Misfit *Misfit
	// Offer is what that model was offered of the request's Hosting, or nil.
	Offer *tools.Offer
	// FarLimits is the event in which the far side of a link told Codex of its budget, if it did.
	FarLimits []byte
}

// Ask gets one answer, and writes it to out as one step. If out is nil, the answer is only
// returned. It makes as many calls as that takes, by adapting a request that is refused, waiting for
// an upstream that is restarting, and falling back to another model. It makes no further call once
// the client has seen some of an answer. An error's text is fit for the client.
func (c *Client) Ask(ctx context.Context, r Request, out Output) (Answer, error) {
	p, err := c.newPlan(&r)
	if err != nil {
		return Answer{}, err
	}
	p.absence = endpoint.NewAbsence(r.OnLinkDown)
	defer p.absence.End()
	var answer Answer
	isShown := false
	from, err := p.run(ctx, func(m *modelAttempts) (isFinal bool, err error) {
		if offer := m.offer(); !offer.IsReady() {
			answer = Answer{Offer: offer}
			return true, ErrUnready
		}
		if r.BeforeCall != nil {
			if err := r.BeforeCall(m.route.Name, m.context, m.route.MaxOutputTokens); err != nil {
				return true, err
			}
		}
		attempt := call{modelAttempts: m, out: out}
		err = attempt.make(ctx)
		c.learnWindow(r.Tenant, m.route, attempt.told)
		answer, isShown = Answer{StepResult: attempt.result, Offer: m.offer(), FarLimits: attempt.relayed.Limits}, attempt.isShown
		answer.Misfit, _ = errors.AsType[*Misfit](err)
		return isShown || answer.Misfit != nil, err
	})
	answer.From = from
	if f := upstreamFailure(err); f != nil && !isShown && (f.Kind == failure.Overflow || f.Status == http.StatusRequestEntityTooLarge) {
		answer.Overflow = f
	}
	return answer, err
}

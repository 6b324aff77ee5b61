package turn

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// prepare reads the request, rebuilds its context, and sets up its stream.
func (t *turn) prepare(ctx context.Context) error {
	err := t.decode()
	if t.streaming && t.call.CannotStream != nil {
		t.streaming, err = false, t.call.CannotStream // Not even the refusal can be sent in a stream.
	}
	t.choosePolicy()
	if err != nil {
		return err
	}
	if err := t.rebuild(ctx); err != nil {
		return err
	}
	if t.script, err = t.chooseScript(); err != nil {
		return err
	}
	t.watchPrefix()
	t.openStream()
	return nil
}

// choosePolicy decides, once the request has been read, what is done for its client.
func (t *turn) choosePolicy() {
	t.policy = t.threads.PolicyFor(codex.Request{
		Tenant: t.call.Tenant, Header: t.call.Header, Fields: t.request.Fields, Began: t.began,
		OnSocket: t.call.Socket != nil, IsLive: t.streaming && !t.request.Background, IsStored: t.request.Store, IsPrewarm: t.isPrewarm(),
	})
}

// chooseScript decides which steps answer the request.
func (t *turn) chooseScript() (_ script, err error) {
	p := t.prompt
	switch {
	case t.compacting:
		return p.compactionScript(), nil
	case t.policy.Summary:
		return p.clientsSummaryScript(), nil
	case !p.compacts:
		return t.withRescue(t.answerScript(upstream.Recipient{})), nil
	}
	first := t.Upstream.FirstRecipient(t.upstreamRequest(&question{fields: p.fields}))
	// A model that takes the field itself may know forms of it that we do not.
	if p.compactAt, err = wire.ReadThreshold(p.fields.Get("context_management")); err != nil && first.LacksCompaction {
		return nil, err
	}
	return t.answerScript(first), nil
}

// answerScript returns the script of a turn that asks for an answer.
func (t *turn) answerScript(first upstream.Recipient) script {
	f := newFitter(t.prompt, first)
	answer := &corrector{script: f}
	if t.hosting = tools.NewHosting(t.Hosts, f.fields.Get("tools")); t.hosting == nil {
		return answer
	}
	return newHoster(answer, f, t.hosting)
}

// rebuild works out the context and the fields that are for the model.
func (t *turn) rebuild(ctx context.Context) (err error) {
	if err := t.begin(ctx); err != nil {
		return err
	}
	if t.input, err = t.tenant().Resolve(ctx, t.request.Conversation, "input", t.request.Input); err != nil {
		return err
	}
	tools.RestoreMCPOutputs(t.input)
	linkApprovals(t.draft.Context(), t.input)
	if err := t.checkRepeats(); err != nil {
		return err
	}
	if err := checkOutputs(t.draft.Context(), t.input); err != nil {
		return err
	}
	t.addSteeredInput()
	t.context = slices.Concat(t.draft.Context(), t.input)
	// The context has its own copy of the input for the upstream. This one is stored.
	for i, item := range t.input {
		t.input[i].JSON = wire.WithoutCredentials(item.JSON)
	}
	t.prompt, err = t.newPrompt()
	return err
}

func (t *turn) tenant() resource.Tenant {
	return resource.Tenant{Store: t.Store, Name: t.call.Tenant, MaxSize: t.MaxSize}
}

func (t *turn) decode() error {
	r, err := wire.DecodeRequest(t.call.Body)
	if err == nil && r.Background && t.call.Socket != nil {
		err = wire.BadParam("background", "is not supported on a WebSocket.")
	}
	if err != nil {
		t.skim()
		return err
	}
	t.request, t.streaming = r, t.streaming || r.Stream
	return t.takeCompaction()
}

// skim reads what it can of a request that is not valid. The report still names its
// model, and its refusal is still sent in the form that it asked for.
func (t *turn) skim() {
	if body := rawjson.Value(t.call.Body); rawjson.IsObject(body) {
		t.request.Fields = rawjson.Object{rawjson.Field("model", body.Get("model"))}
		t.streaming = t.streaming || body.Get("stream").Kind() == 't'
	}
}

func (t *turn) keep() state.Keep {
	switch {
	case t.request.Store:
		return state.KeepStored
	case t.call.Socket != nil:
		return state.KeepTransient
	}
	return state.KeepNothing
}

// begin loads the context of the parent or the conversation, and starts the draft of the response.
func (t *turn) begin(ctx context.Context) (err error) {
	r := t.request
	turn := state.Turn{Tenant: t.call.Tenant, Keep: t.keep(), Parent: r.Parent, Conversation: r.Conversation, Lane: t.call.Lane}
	if t.call.Socket != nil {
		turn.Session = t.call.Socket.session
	}
	began := time.Now()
	t.draft, err = t.Store.Begin(ctx, turn)
	t.facts.loadTime = time.Since(began)
	switch {
	case errors.Is(err, state.ErrNotFound) && r.Parent != "":
		t.facts.missingParent = r.Parent
		return wire.Errorf(t.policy.ParentNotFoundStatus(), wire.CodeParentNotFound, "Previous response with id %s %v.", wire.QuoteID(r.Parent), err).On("previous_response_id")
	case errors.Is(err, state.ErrNotFound):
		return wire.AsError(resource.Explain(err, "Conversation", r.Conversation)).On("conversation")
	case err != nil:
		return resource.Explain(err, "", "")
	}
	t.id, _ = wire.ParseID(t.draft.ID())
	return nil
}

package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// These are variables so that tests can shorten them.
var (
	maxOutage      = 2 * time.Minute // how long a turn of Codex's waits for an upstream that is away
	redialInterval = time.Second
)

// Plan gets one answer to one request. Make a call with [Plan.Call]. If it fails
// before any of its output has been used, ask [Plan.Revise] whether to make
// another. A Plan is for one goroutine.
type Plan struct {
	client *Client
	header http.Header
	err    error // why the request cannot be sent at all

	request lower.Request
	encoded *lower.Encoded // for the next call

	scope    adapt.Scope
	fixed    adapt.Set // what the operator and the profile apply from the start
	recalled adapt.Set // what earlier turns have needed
	search   *adapt.Search
	refused  map[[sha256.Size]byte]bool // the digests of the bodies that were tried

	began    time.Time
	accepted bool // the upstream accepted the latest call
}

// Plan prepares a request, with the adaptations that it is known to need.
func (c *Client) Plan(r Request) *Plan {
	p := &Plan{client: c, began: time.Now()}
	if p.header, p.err = c.header(r.Header); p.err != nil {
		return p
	}
	clientFields := rawjson.Value(r.Fields).Object()
	model := clientFields.Get("model").Str()
	accepts := c.profile.For(model)
	p.request = lower.Request{
		Fields: moveSocketMetadata(clientFields, p.header), Thread: r.Thread, Length: len(r.Context),
		Item: func(i int) lower.Item {
			return lower.Item{JSON: r.Context[i].JSON, UpstreamID: r.Context[i].UpstreamID}
		},
		FromCodex: codex.Is(r.Header),
		// A model that is offered tools may call one, and Codex would then take its last answer for the summary.
		NoTools: codex.IsCompaction(r.Header, clientFields),
		Efforts: accepts.Efforts, SetFields: c.setFields, Defaults: accepts.Defaults,
	}
	situation := p.situation()
	p.scope = adapt.Scope{Tenant: r.Tenant, Model: model, Thread: cmp.Or(codex.Thread(r.Header, clientFields), r.Thread)}
	p.fixed = c.adapt.With(stepsOf(accepts)...)
	p.recalled = c.memory.Recall(p.scope).Where(situation.Permits)
	p.search = adapt.NewSearch(situation, p.fixed.With(p.recalled...))
	p.encoded, p.err = p.encode(p.search.Set())
	return p
}

// stepsOf returns the adaptations that a profile applies from the start.
func stepsOf(p profile.Profile) (steps adapt.Set) {
	if len(p.Adapt) > 0 {
		steps, _ = adapt.Parse(p.Adapt) // A test holds the profiles' names to the table.
	}
	if len(p.Efforts) > 0 {
		steps = steps.With(adapt.Step{Row: adapt.NearestEffort})
	}
	return steps
}

func (p *Plan) situation() adapt.Situation {
	r := &p.request
	s := adapt.Situation{
		Fields: r.Fields, Length: r.Length, Efforts: r.Efforts, Attended: r.FromCodex,
		Native: p.client.native, ProfileIsNamed: p.client.profileIsNamed(),
		HasHostedTool: func() bool { return lower.HasHostedTool(r.Fields.Get("tools")) },
	}
	if r.Length > 0 {
		s.LastItem = r.Item(r.Length - 1).JSON
	}
	return s
}

func (p *Plan) encode(set adapt.Set) (*lower.Encoded, error) {
	request := p.request
	request.Adapt = set
	return p.client.api.Encode(request)
}

// Call makes the next call, and returns when the upstream has accepted it. Ending
// ctx ends the call. An error's text is fit for the client.
func (p *Plan) Call(ctx context.Context) (*Stream, error) {
	if p.err != nil {
		return nil, p.err
	}
	header := http.Header{}
	maps.Copy(header, p.encoded.Header)
	maps.Copy(header, p.header)
	answer, err := p.client.api.Send(ctx, header, p.encoded)
	p.accepted = err == nil
	if err != nil {
		return nil, err
	}
	p.client.hasWorked.Store(true)
	p.remember()
	return newStream(answer, p.encoded, p.request.FromCodex), nil
}

// Adapted names the adaptations that changed the request of the latest call.
func (p *Plan) Adapted() []string {
	if p.encoded == nil {
		return nil
	}
	return p.encoded.Adapted.Names()
}

// Revise takes the error of the latest call, or of its stream. It returns nil if
// another call is worth making, and otherwise the error for the client.
func (p *Plan) Revise(ctx context.Context, err error) error {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case !upstreamFailed || p.accepted: // A call that was accepted may have been billed.
		return err
	case f.Unsent:
		return p.awaitUpstream(ctx, f)
	case p.client.opts.NoAutoAdapt:
		return f
	}
	if standing := p.search.Next(f, p.try); standing != nil {
		p.forgetCauseOf(standing)
		return standing
	}
	return nil
}

// awaitUpstream pauses before the next try at an upstream that is restarting. An
// error would cost Codex a full upload, so it waits. Other clients decide for
// themselves, and an upstream that has never worked is more likely a wrong URL.
func (p *Plan) awaitUpstream(ctx context.Context, f *failure.Upstream) error {
	if !p.request.FromCodex || !p.client.hasWorked.Load() || time.Since(p.began) >= maxOutage {
		return f
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(redialInterval):
		return nil
	}
}

// try is the search's [adapt.Trial]. A request that it accepts is that of the next call.
func (p *Plan) try(set adapt.Set, wanted adapt.Rows) bool {
	encoded, err := p.encode(set)
	if err != nil || encoded.Adapted&wanted == 0 {
		return false
	}
	if p.refused == nil {
		p.refused = map[[sha256.Size]byte]bool{p.encoded.Body.Digest(): true}
	}
	digest := encoded.Body.Digest()
	if p.refused[digest] {
		return false
	}
	p.encoded, p.refused[digest] = encoded, true
	return true
}

// remember keeps the steps that this plan has found, now that they have worked.
func (p *Plan) remember() {
	found := p.search.Set().Where(func(step adapt.Step) bool {
		return p.encoded.Adapted.Has(step.Row) && !slices.Contains(p.fixed, step) && !slices.Contains(p.recalled, step)
	})
	if len(found) == 0 {
		return
	}
	p.client.memory.Keep(p.scope, p.client.memory.Recall(p.scope).With(found...))
	for _, step := range found {
		p.client.logLearned(step)
	}
}

// forgetCauseOf drops the remembered steps that may be why the request was
// refused, so that the next turn starts without them.
func (p *Plan) forgetCauseOf(f *failure.Upstream) {
	suspects := p.recalled.Where(func(step adapt.Step) bool { return p.encoded.Adapted.Has(step.Row) && step.MayHaveCaused(f) })
	if len(suspects) > 0 {
		innocent := p.client.memory.Recall(p.scope).Where(func(step adapt.Step) bool { return !slices.Contains(suspects, step) })
		p.client.memory.Keep(p.scope, innocent)
	}
}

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
	"github.com/statefuld/statefuld/upstream/internal/api"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// These are variables so that tests can shorten them.
var (
	maxOutage      = 2 * time.Minute // how long a turn of Codex's waits for an upstream that is away
	redialInterval = time.Second
)

// A course is the calls that one plan makes to one model.
type course struct {
	route    *route
	provider *provider
	header   http.Header
	err      error // why the request cannot be sent to this model at all

	request lower.Request
	encoded *lower.Encoded // for the next call

	scope    adapt.Scope
	fixed    adapt.Set // what the operator and the profile apply from the start
	recalled adapt.Set // what earlier turns have needed
	search   *adapt.Search
	refused  map[[sha256.Size]byte]bool // the digests of the bodies that were tried

	waitUntil time.Time   // until then, an upstream that cannot be connected to is waited for
	accepted  bool        // the upstream accepted the latest call
	relayed   api.Relayed // what a link said of it
}

// newCourse writes the plan's request for a model, with the adaptations that it is known to need.
func (p *Plan) newCourse(ctx context.Context, to *route) *course {
	r, c := p.request, &course{route: to, provider: to.provider}
	if c.header, c.err = to.provider.header(r.Header); c.err != nil {
		return c
	}
	accepts := to.provider.profile.For(to.UpstreamModel)
	if len(to.Efforts) > 0 {
		accepts.Efforts = to.Efforts
	}
	c.request = lower.Request{
		Fields: moveSocketMetadata(p.fields, c.header), Thread: r.Thread, Tenant: r.Tenant, Length: len(r.Context), Item: p.item,
		FromCodex: codex.Is(r.Header),
		// A model that is offered tools may call one, and Codex would then take its last answer for the summary.
		NoTools: codex.IsCompaction(r.Header, p.fields),
		Efforts: accepts.Efforts, SetFields: to.setFields, Defaults: accepts.Defaults, MaxOutput: to.MaxOutputTokens,
		OnlyFields: p.onlyFields,
	}
	if p.isRouted {
		c.request.Fields = c.request.Fields.With(rawjson.Text("model", to.UpstreamModel))
	}
	if to.provider.kind.NeedsListing {
		c.request.Listed = to.provider.listing(ctx, r.Header).byID[to.UpstreamModel]
		c.request.MaxOutput = cmp.Or(to.MaxOutputTokens, max(0, listedFact(c.request.Listed.Object(), "max_output_tokens").Count()))
	}
	// An error would cost Codex a full upload, so it waits for an upstream that is
	// restarting, and on a link every client does. One that has never worked is more likely a wrong URL.
	if (c.request.FromCodex || to.provider.kind.KeepsState) && !p.hasFallback() && to.provider.hasWorked.Load() {
		c.waitUntil = time.Now().Add(maxOutage)
	}

	c.scope = adapt.Scope{Tenant: r.Tenant, Model: to.UpstreamModel, Thread: cmp.Or(codex.Thread(r.Header, p.fields), r.Thread)}
	c.fixed = to.adapt.With(stepsOf(accepts)...)
	c.encodeFirst(c.situation())
	// Which adaptations are safe depends on the effort and the format, and only now is it known that items replace those.
	if c.err == nil && c.encoded.Updates != nil {
		situation := c.situation()
		situation.Fields = lower.WithUpdates(situation.Fields, c.encoded.Updates)
		c.encodeFirst(situation)
	}
	return c
}

// encodeFirst writes the request of the first call, and starts the search for any that follow.
func (c *course) encodeFirst(situation adapt.Situation) {
	c.recalled = c.provider.memory.Recall(c.scope).Where(situation.Permits)
	c.encoded, c.err = c.encode(c.fixed.With(c.recalled...))
	if c.err != nil && !c.provider.Options.NoAutoAdapt {
		c.leaveOutMedia(situation)
	}
	c.search = adapt.NewSearch(situation, c.fixed.With(c.recalled...))
}

// leaveOutMedia tries text_only on a request that cannot be written. An image or a
// sound that the API has no form for would otherwise block its thread for good.
func (c *course) leaveOutMedia(situation adapt.Situation) {
	textOnly := adapt.Step{Row: adapt.TextOnly}
	if !situation.Permits(textOnly) {
		return
	}
	fixed := c.fixed.With(textOnly)
	if encoded, err := c.encode(fixed.With(c.recalled...)); err == nil {
		c.fixed, c.encoded, c.err = fixed, encoded, nil
	}
}

// item returns an item of the context. Nothing says which provider gave a stored
// item its id, so a router sends none.
func (p *Plan) item(position int) lower.Item {
	item := p.request.Context[position]
	if p.isRouted {
		return lower.Item{JSON: item.JSON}
	}
	return lower.Item{JSON: item.JSON, UpstreamID: item.UpstreamID}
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

func (c *course) situation() adapt.Situation {
	r := &c.request
	s := adapt.Situation{
		Fields: r.Fields, Length: r.Length, Efforts: r.Efforts, Attended: r.FromCodex,
		Native: c.provider.isNative(), ProfileIsNamed: c.provider.profileIsNamed(),
		HasHostedTool: func() bool { return lower.HasHostedTool(r.Fields.Get("tools")) },
	}
	if r.Length > 0 {
		s.LastItem = r.Item(r.Length - 1).JSON
	}
	return s
}

func (c *course) encode(set adapt.Set) (*lower.Encoded, error) {
	request := c.request
	request.Adapt = set
	return c.provider.api.Encode(request)
}

// nextHeader returns a header for the next call, which may change it.
func (c *course) nextHeader() http.Header {
	header := http.Header{}
	maps.Copy(header, c.encoded.Header)
	maps.Copy(header, c.header)
	return header
}

// adapts reports whether a request that the provider refuses may be tried in another form.
func (p *provider) adapts() bool { return !p.Options.NoAutoAdapt && !p.kind.KeepsState }

func (c *course) call(ctx context.Context) (*Stream, error) {
	if c.err != nil {
		return nil, c.err
	}
	ctx, receipt := endpoint.WithReceipt(ctx)
	answer, err := c.provider.api.Send(ctx, c.nextHeader(), c.encoded)
	c.accepted = err == nil
	c.provider.observe(c.scope.Tenant, err)
	if f, failed := errors.AsType[*failure.Upstream](err); failed && f.Status != 0 && !c.provider.kind.KeepsState {
		f.Sent = c.encoded.Body.Len() // A link sends less than the body, and counts for itself.
	}
	if err != nil {
		return nil, c.provider.explain(err)
	}
	c.provider.hasWorked.Store(true)
	c.provider.rests.end(c.scope.Model, c.scope.Tenant)
	c.provider.logDropped(c.encoded.Dropped)
	c.remember()
	if relay, isLink := answer.(api.Relay); isLink {
		c.relayed = relay.Relayed()
		return &Stream{answer: answer, from: c.provider, request: c.encoded, sent: c.relayed.Sent}, nil
	}
	stream := newStream(answer, c.provider, c.encoded, c.request.FromCodex)
	stream.requestID = receipt.RequestID
	return stream, nil
}

// revise returns nil if another call to this model is worth making, and otherwise its failure.
func (c *course) revise(ctx context.Context, err error) error {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case !upstreamFailed:
		return err
	case c.accepted: // A call that was accepted may have been billed.
		c.provider.observe(c.scope.Tenant, f)
		return c.provider.explain(err)
	case f.Unsent:
		return c.awaitUpstream(ctx, f)
	case !c.provider.adapts():
		return f
	}
	if standing := c.search.Next(f, c.try); standing != nil {
		c.forgetCauseOf(standing)
		return standing
	}
	return nil
}

// awaitUpstream pauses before the next try at an upstream that cannot be connected to.
func (c *course) awaitUpstream(ctx context.Context, f *failure.Upstream) error {
	if time.Now().After(c.waitUntil) {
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
func (c *course) try(set adapt.Set, wanted adapt.Rows) bool {
	encoded, err := c.encode(set)
	if err != nil || encoded.Adapted&wanted == 0 {
		return false
	}
	if c.refused == nil {
		c.refused = map[[sha256.Size]byte]bool{c.encoded.Body.Digest(): true}
	}
	digest := encoded.Body.Digest()
	if c.refused[digest] {
		return false
	}
	c.encoded, c.refused[digest] = encoded, true
	return true
}

// remember keeps the steps that this course has found, now that they have worked.
func (c *course) remember() {
	found := c.search.Set().Where(func(step adapt.Step) bool {
		return c.encoded.Adapted.Has(step.Row) && !slices.Contains(c.fixed, step) && !slices.Contains(c.recalled, step)
	})
	if len(found) == 0 {
		return
	}
	c.provider.memory.Keep(c.scope, c.provider.memory.Recall(c.scope).With(found...))
	for _, step := range found {
		c.provider.logLearned(step)
	}
}

// forgetCauseOf drops the remembered steps that may be why the request was
// refused, so that the next turn starts without them.
func (c *course) forgetCauseOf(f *failure.Upstream) {
	suspects := c.recalled.Where(func(step adapt.Step) bool { return c.encoded.Adapted.Has(step.Row) && step.MayHaveCaused(f) })
	if len(suspects) > 0 {
		innocent := c.provider.memory.Recall(c.scope).Where(func(step adapt.Step) bool { return !slices.Contains(suspects, step) })
		c.provider.memory.Keep(c.scope, innocent)
	}
}

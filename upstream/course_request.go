package upstream

import (
	"cmp"
	"context"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// newCourse writes the plan's request for a model, with the adaptations that it is known to need.
func (p *Plan) newCourse(ctx context.Context, to *route) *course {
	r, c := p.request, &course{route: to, provider: to.provider, isCodex: codex.Is(p.request.Header)}
	if c.header, c.err = to.provider.header(r.Header); c.err != nil {
		return c
	}
	accepts := to.accepts()
	c.request = p.requestFor(ctx, to, accepts)
	c.request.Fields = moveSocketMetadata(c.request.Fields, c.header)
	c.request.Fields = to.provider.hideWorkspaces(c.request.Fields, c.header)
	// An error would cost Codex a full upload, so it waits for an upstream that is
	// restarting, and on a link every client does. One that has never worked is more likely a wrong URL.
	if (c.isCodex || to.provider.kind.KeepsState) && !p.hasFallback() && to.provider.hasWorked.Load() {
		c.waitUntil = time.Now().Add(maxOutage)
	}

	c.scope = adapt.Scope{Tenant: r.Tenant, Model: to.UpstreamModel, Thread: cmp.Or(codex.Thread(r.Header, p.fields), r.Thread)}
	c.fixed = to.adapt.With(stepsOf(accepts)...)
	c.encodeFirst(c.situation())
	// Which adaptations are safe depends on the effort and the format. Items of the context can
	// replace those, which shows only once the request is written, so then it is written again.
	if c.err == nil && c.encoded.Updates != nil {
		situation := c.situation()
		situation.Fields = lower.WithUpdates(situation.Fields, c.encoded.Updates)
		c.encodeFirst(situation)
	}
	return c
}

// accepts returns the model's profile, with the efforts that the routes give it.
func (r *route) accepts() profile.Profile {
	accepts := r.provider.profile.For(r.UpstreamModel)
	if len(r.Efforts) > 0 {
		accepts.Efforts = r.Efforts
	}
	return accepts
}

// requestFor returns the plan's request, with all that is known of one model.
func (p *Plan) requestFor(ctx context.Context, to *route, accepts profile.Profile) lower.Request {
	r := p.request
	request := lower.Request{
		Fields: p.fields, Thread: r.Thread, Tenant: r.Tenant, Context: r.Context,
		NoUpstreamIDs: !to.provider.marks.verbatim, // Nothing says which provider gave a stored item its id.
		NoPrefill:     codex.Is(r.Header), OnlyModelsAnswer: codex.Is(r.Header),
		// A model that is offered tools may call one, and Codex would then take its last answer for the summary.
		NoTools: codex.IsCompaction(r.Header, p.fields),
		Efforts: accepts.Efforts, SetFields: to.setFields, Defaults: accepts.Defaults, MaxOutput: to.MaxOutputTokens,
		OnlyFields: p.onlyFields,
	}
	if to.UpstreamModel != p.fields.Get("model").Str() {
		request.Fields = request.Fields.With(rawjson.Text("model", to.UpstreamModel))
	}
	if to.provider.kind.NeedsListing {
		request.Listed = to.provider.listing(ctx, r.Header).byID[to.UpstreamModel]
		request.MaxOutput = cmp.Or(to.MaxOutputTokens, max(0, listedFact(request.Listed.Object(), "max_output_tokens").Count()))
	}
	return request
}

func (c *course) encode(set adapt.Set) (*lower.Encoded, error) {
	request := c.request
	request.Adapt = set
	return c.provider.api.Encode(request)
}

package upstream

import (
	"context"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// nextModel writes the request for the next model in line, with the adaptations that it is known to need.
func (p *plan) nextModel(ctx context.Context) *modelAttempts {
	p.absence.End()
	to := p.waiting[0]
	p.waiting = p.waiting[1:]
	m := &modelAttempts{plan: p, route: to, provider: to.provider, context: p.Context}
	m.scope = p.scopeOf(to)
	if p.ContextFor != nil {
		m.context = p.ContextFor(p.recipient(to, p.learned(to)))
	}
	if m.header, m.unsendable = to.provider.header(p.Header); m.unsendable != nil {
		return m
	}
	m.chooseKey()
	accepts := to.accepts()
	m.request = m.requestFor(ctx, accepts)
	m.request.Fields = to.provider.hideWorkspaces(moveSocketMetadata(m.request.Fields, m.header), m.header)
	if !m.offer().IsReady() {
		return m
	}
	m.decideWaiting()
	m.fixed = to.adapt.With(stepsOf(accepts)...)
	m.encodeAnew()
	return m
}

// startAgain forgets the forms that were refused, since the request itself has changed.
func (m *modelAttempts) startAgain() {
	m.refused, m.doubtedOverflow = nil, nil
	m.encodeAnew()
}

// encodeAnew writes the request with only the adaptations that are known to be needed.
func (m *modelAttempts) encodeAnew() {
	m.encodeFirst(m.situation())
	// Which adaptations are safe depends on the effort and the format. Items of the context can
	// replace those, which shows only once the request is written, so then it is written again.
	if m.unsendable == nil && m.encoded.Updates != nil {
		situation := m.situation()
		situation.Fields = lower.WithUpdates(situation.Fields, m.encoded.Updates)
		m.encodeFirst(situation)
	}
}

// decideWaiting decides how long an upstream that is away is waited for, and tells a link's far side.
// On a link every client waits.
func (m *modelAttempts) decideWaiting() {
	p, isLink := m.plan, m.provider.kind.KeepsState
	mayWait := !p.hasFallback() && !p.Needs.Impatient && p.onlyFields == nil
	if mayWait && (p.Needs.Patient || isLink) {
		m.waitUntil = time.Now().Add(p.outage.longest)
	}
	switch {
	case isLink && mayWait:
		m.header.Set(wire.LinkHeader, wire.LinkWait)
	case isLink:
		m.header.Set(wire.LinkHeader, wire.LinkNoWait)
	}
}

// accepts returns the model's profile, with the efforts that the routes give it.
func (r *route) accepts() profile.Profile {
	accepts := r.provider.profile.For(r.UpstreamModel)
	if len(r.Efforts) > 0 {
		accepts.Efforts = r.Efforts
	}
	return accepts
}

// requestFor returns the plan's request, with all that is known of the model.
func (m *modelAttempts) requestFor(ctx context.Context, accepts profile.Profile) lower.Request {
	p, to := m.plan, m.route
	request := lower.Request{
		Fields: withStandIns(p.Fields), Thread: p.Thread, Tenant: p.Tenant, Context: m.context,
		NoUpstreamIDs: !to.provider.marks.verbatim, // Nothing says which provider gave a stored item its id.
		NoPrefill:     p.Needs.Attended, OnlyModelsAnswer: p.Needs.Attended, ForProgram: !p.Needs.Attended,
		// A model that is offered tools may call one, and Codex would then take its last answer for the summary.
		NoTools: p.Needs.Summary,
		Efforts: accepts.Efforts, SetFields: to.setFields, Defaults: accepts.Defaults,
		OnlyFields: p.onlyFields,
	}
	if to.UpstreamModel != p.Fields.Get("model").Str() {
		request.Fields = request.Fields.With(rawjson.Text("model", to.UpstreamModel))
	}
	if to.provider.kind.NeedsListing {
		listed := to.provider.listing(ctx, p.Header)
		request.Listed, request.Owner = listed.byID[to.UpstreamModel], listed.serving(to.UpstreamModel).Get("owned_by").Str()
		request.MaxOutput = to.outputLimit(request.Listed.Object())
	} else if !to.provider.kind.KeepsState { // The far side of a link has its own config.
		request.OptionalLimit = m.optionalLimit()
	}
	return request
}

func (m *modelAttempts) encode(set adapt.Set) (*lower.Encoded, error) {
	request := m.request
	isNative := m.provider.isNative() && !set.Rules().Has(adapt.Plain)
	request.Adapt, request.Fields, request.Hosted = set, m.fieldsIn(isNative), m.offerIn(isNative)
	if m.ownKeyOnly {
		request.OnlyKeyMark = m.keys.key.Mark
	}
	if m.plan.CanShorten {
		request.Fields = m.plan.recipient(m.route, set).withoutLacking(request.Fields)
	}
	return m.provider.api.Encode(request)
}

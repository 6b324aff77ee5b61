package upstream

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

// Health tells what real calls have shown of each upstream, in the order of the routes. The models
// that are cooling down and the learned adaptations are those of one tenant, or everyone's if tenant is empty.
func (c *Client) Health(tenant string) []report.UpstreamHealth {
	t := c.table.Load()
	var all []report.UpstreamHealth
	for _, p := range t.providers {
		h := p.condition.read()
		h.Name, h.Keys, h.RestingKeys = p.Name, len(p.pool), p.restingKeys()
		fixed, cooldownEnds := p.adapt.With(stepsOf(p.profile)...), p.cooldowns.endsFor(tenant)
		for _, r := range t.routes {
			if r.provider != p {
				continue
			}
			fixed = fixed.With(r.adapt...).With(stepsOf(p.profile.For(r.UpstreamModel))...)
			if until := cooldownEnds[r.UpstreamModel]; time.Now().Before(until) {
				h.Resting = append(h.Resting, report.Cooldown{Model: r.Name, Until: until})
			}
		}
		h.Fixed, h.Learned = fixed.Rules().Names(), p.memory.Learned(tenant).Names()
		all = append(all, h)
	}
	return all
}

func (p *provider) restingKeys() (resting []report.RestingKey) {
	for _, key := range p.pool {
		if rest := key.LongestRest(); rest.Cause != nil {
			resting = append(resting, report.RestingKey{Number: key.Number, Until: rest.Until, Reason: rest.Cause.Summary()})
		}
	}
	return resting
}

// endsFor returns when each model's cooldown ends for a tenant, or for the last of all
// tenants if that is empty.
func (r *cooldowns) endsFor(tenant string) map[string]time.Time {
	ends := map[string]time.Time{}
	for _, key := range r.ends.Keys() {
		end, _ := r.ends.Peek(key)
		if (tenant == "" || key.forEveryone || key.tenant == tenant) && end.After(ends[key.model]) {
			ends[key.model] = end
		}
	}
	return ends
}

// strikesToBeDown is how many calls must fail in a row, where one alone proves nothing.
const strikesToBeDown = 3

// A condition is whether a provider is up. It is safe for concurrent use.
type condition struct {
	mu     sync.Mutex
	state  report.UpstreamState // empty until a call has shown something
	since  time.Time
	reason string

	lastServed string // the tenant of the last call that was accepted
	hasServed  bool
	isShared   bool // calls of more than one tenant have been accepted

	// These count the failures since the last call that was accepted.
	strikes     int
	firstTenant string
	hitOthers   bool // a tenant other than the first has had one

	// These tell of the calls that the provider has failed since its last whole answer. They
	// need no proof that it fails for everyone, since they only warn the reader of the status page.
	failedCalls  int
	failingSince time.Time
	lastFailure  string
}

func (c *condition) read() report.UpstreamHealth {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.state == report.Down:
		return report.UpstreamHealth{State: report.Down, Since: c.since, Reason: c.reason, FailedCalls: c.failedCalls}
	case c.failedCalls > 0:
		return report.UpstreamHealth{State: report.Failing, Since: c.failingSince, Reason: c.lastFailure, FailedCalls: c.failedCalls}
	case c.state == "":
		return report.UpstreamHealth{State: report.NotCalled}
	}
	return report.UpstreamHealth{State: report.Up, Since: c.since}
}

// noteEnd takes note of how a call ended. Acceptance is not enough to end
// the warning, since a provider may accept every call and break off every answer.
func (c *condition) noteEnd(err error) {
	_, isMisfit := errors.AsType[*Misfit](err)
	f := upstreamFailure(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil || isMisfit:
		if c.failedCalls > 0 {
			c.failedCalls, c.since = 0, time.Now()
		}
	case f == nil || f.IsClientsFault() || f.Kind == failure.Overflow || f.Kind == failure.TooLarge || f.Code == wire.CodeMisfit:
	default:
		if c.failedCalls == 0 {
			c.failingSince = time.Now()
		}
		c.failedCalls++
		c.lastFailure = reasonOf(f)
	}
}

// reasonOf says what a provider did, to a reader who must not take the server's key for their own.
func reasonOf(f *failure.Upstream) string {
	switch {
	case report.TroubleOf(f) == report.ServersKey:
		return "wants a valid key from the server"
	case f.Kind == failure.Broken && f.Status >= http.StatusInternalServerError:
		return fmt.Sprint("answers with status ", f.Status)
	}
	return f.Summary()
}

// Lists reports whether the routes have a model of this name, so that it is the operator's word and not a client's.
func (c *Client) Lists(model string) bool {
	for _, r := range c.table.Load().routes {
		if r.Name == model {
			return true
		}
	}
	return false
}

// observe takes note of a tenant's call. err is nil if the provider accepted it.
func (p *provider) observe(tenant string, err error) {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	c := &p.condition
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.serve(tenant)
	case !upstreamFailed: // The client left, which says nothing of the provider.
	case p.failsForEveryone(f):
		c.become(report.Down, reasonOf(f))
	case isOutOfOrder(f):
		c.strike(tenant, f, f.MayBeAboutForm() || c.servesOtherThan(tenant))
	case f.Kind == failure.Overloaded && f.Status != http.StatusTooManyRequests,
		!p.usesClientsKey && (f.Kind == failure.QuotaSpent || f.RefusesKey()):
		c.strike(tenant, f, true) // The request's size or its words may be the cause.
	case c.state == "": // It answers, though it refuses this request or this tenant.
		c.become(report.Up, "")
	}
}

// isOutOfOrder reports whether a failure is one that a working provider does not have.
func isOutOfOrder(f *failure.Upstream) bool {
	return f.Kind == failure.Unreachable || f.Kind == failure.Silent || f.NoAPI() || f.Kind == failure.Broken && !f.IsTemplateRefusal()
}

// serve takes note of a call that was accepted.
func (c *condition) serve(tenant string) {
	c.isShared = c.servesOtherThan(tenant)
	c.lastServed, c.hasServed, c.strikes = tenant, true, 0
	c.become(report.Up, "")
}

// servesOtherThan reports whether the provider has worked for another tenant. Even
// a timeout may be due to one tenant's request, so theirs alone then prove nothing.
func (c *condition) servesOtherThan(tenant string) bool {
	return c.isShared || c.hasServed && c.lastServed != tenant
}

// strike counts a failure that may be chance. With needsOthers, the failures must
// also have come to more than one tenant before the provider is down.
func (c *condition) strike(tenant string, f *failure.Upstream, needsOthers bool) {
	c.strikes++
	if c.strikes == 1 {
		c.firstTenant, c.hitOthers = tenant, false
	}
	c.hitOthers = c.hitOthers || tenant != c.firstTenant
	switch {
	case c.strikes >= strikesToBeDown && (!needsOthers || c.hitOthers):
		c.become(report.Down, reasonOf(f))
	case c.state == "":
		c.become(report.Up, "")
	}
}

func (c *condition) become(state report.UpstreamState, reason string) {
	if c.state != state {
		c.state, c.since = state, time.Now()
	}
	c.reason = reason
}

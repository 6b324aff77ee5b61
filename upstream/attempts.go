package upstream

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// An outage is how long a request waits for an upstream that is away, and how often it dials meanwhile.
type outage struct{ longest, redialEvery time.Duration }

var usualOutage = outage{longest: 2 * time.Minute, redialEvery: time.Second}

// modelAttempts are the calls that one plan makes to one model. attempts_request.go writes
// the request, attempts_adapt.go looks for a form of it that the model takes, and call.go makes one call.
type modelAttempts struct {
	plan       *plan
	route      *route
	provider   *provider
	header     http.Header
	context    []wire.Item
	unsendable error // why the request cannot be sent to this model at all

	request lower.Request
	encoded *lower.Encoded        // for the next call
	offers  map[bool]*tools.Offer // see [modelAttempts.offerIn]
	adaptations

	keys       keyChoice
	thread     threadDigest // set if the provider has a pool
	ownKeyOnly bool         // reasoning that was made under another key of the pool is left out

	waitUntil time.Time // until then, an upstream that cannot be connected to is waited for
	accepted  bool      // the upstream accepted the latest call
}

// nextHeads returns the heads for the next call, which may change them.
func (m *modelAttempts) nextHeads(ctx context.Context) (*endpoint.Heads, error) {
	m.accepted = false
	if err := m.keys.authorize(ctx, m.header); err != nil {
		m.provider.observe(m.scope.Tenant, err)
		return nil, err
	}
	header := http.Header{}
	maps.Copy(header, m.encoded.Header)
	maps.Copy(header, m.header)
	return &endpoint.Heads{Request: header, Absence: m.plan.absence}, nil
}

// revise returns nil if another call to this model is worth making, and otherwise its failure.
func (m *modelAttempts) revise(ctx context.Context, err error) error {
	f := upstreamFailure(err)
	switch {
	case f == nil, f.Kind == failure.NoToken:
		return err
	case m.keys.mayMend(f):
		return m.changeKey(f)
	case m.accepted: // A call that was accepted may have been billed.
		m.provider.observe(m.scope.Tenant, f)
		return m.provider.explain(err)
	case f.Unsent:
		return m.awaitUpstream(ctx, f)
	case m.dropOtherKeysReasoning(f):
		return nil
	}
	if standing := m.afterRefusal(f); standing != nil {
		if m.dropLimit(standing) {
			return nil
		}
		m.forgetCauseOf(standing)
		return standing
	}
	return nil
}

// awaitUpstream pauses before the next try at an upstream that cannot be connected to.
func (m *modelAttempts) awaitUpstream(ctx context.Context, f *failure.Upstream) error {
	if time.Now().After(m.waitUntil) || !m.provider.isKnownToExist() {
		return f
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(m.plan.outage.redialEvery):
		return nil
	}
}

// isKnownToExist is false for an upstream that has never worked, which is more likely a wrong URL than away.
func (p *provider) isKnownToExist() bool {
	link, isLink := p.api.(endpoint.Connector)
	return p.hasWorked.Load() || isLink && link.HasConnected()
}

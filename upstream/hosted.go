package upstream

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// ErrUnready says that no call was made, because the model needs a hosted tool whose session
// has not begun. The answer has the offer. Begin that, and ask again.
var ErrUnready = errors.New("a hosted tool is not ready")

// offerIn returns what the model is offered in the native form of the request, or in the lowered
// one. It is nil if statefuld runs no tool for the model. The far side of a link runs them itself.
func (m *modelAttempts) offerIn(isNative bool) *tools.Offer {
	if m.plan.Hosting == nil || m.request.Fields == nil || m.provider.kind.KeepsState {
		return nil
	}
	offer, isMade := m.offers[isNative]
	if !isMade {
		// A native provider that has needed lowering is sent no tool that is not a function.
		searches := m.provider.profile.Searches && isNative == m.provider.isNative()
		offer = m.plan.Hosting.Offer(m.request.Fields, func(toolType string) bool {
			if tools.IsSearch(toolType) {
				return searches
			}
			return isNative
		})
		if m.offers == nil {
			m.offers = map[bool]*tools.Offer{}
		}
		m.offers[isNative] = offer
	}
	return offer
}

// fieldsIn returns the request's fields for one of those forms.
func (m *modelAttempts) fieldsIn(isNative bool) rawjson.Object {
	if offer := m.offerIn(isNative); offer != nil {
		return offer.Fields
	}
	return m.request.Fields
}

// isNative reports whether the next call is sent as the client wrote it.
func (m *modelAttempts) isNative() bool {
	if m.encoded == nil {
		return m.provider.isNative()
	}
	return m.encoded.Native
}

// offer returns what the next call offers.
func (m *modelAttempts) offer() *tools.Offer { return m.offerIn(m.isNative()) }

// fields returns those of the next call, before it is adapted.
func (m *modelAttempts) fields() rawjson.Object { return m.fieldsIn(m.isNative()) }

// RelaySearch passes Codex's standalone search, whose body is r.Fields, to the far side of a link, which
// runs all tools for its models. It returns nil and no error if the search names no model of a link.
func (c *Client) RelaySearch(ctx context.Context, r Request) (rawjson.Value, error) {
	p, err := c.newPlan(&r)
	if err != nil {
		return nil, nil //nolint:nilerr // A search asks no model, so it need not name one that is served.
	}
	provider := p.asked.provider
	far, isLink := provider.api.(endpoint.Searcher)
	if !isLink {
		return nil, nil
	}
	header, err := provider.header(r.Header)
	if err != nil {
		return nil, err
	}
	var reply rawjson.Value
	err = provider.withAnyKey(ctx, header, func() (err error) {
		reply, err = far.Search(ctx, &endpoint.Heads{Request: header.Clone()}, r.Fields.Raw())
		return err
	})
	if err != nil {
		return nil, provider.explain(err)
	}
	return reply, nil
}

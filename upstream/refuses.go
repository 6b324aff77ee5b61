package upstream

import (
	"slices"

	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// Refuses reports whether a tenant's request for a model would be refused for
// having the field "truncation" or "context_management", because the model or one
// of its fallbacks cannot be sent it. The caller may then do that work itself.
func (c *Client) Refuses(tenant, model, field string) bool {
	asked, err := c.table.Load().find(model)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(append([]*route{asked}, asked.fallbacks...), func(to *route) bool {
		p := to.provider
		steps := to.adapt.With(p.memory.Recall(adapt.Scope{Tenant: tenant, Model: to.UpstreamModel})...)
		isNative := p.isNative() && !adapt.NewRewriter(steps).Applies(adapt.Plain)
		return !isNative && !slices.Contains(slices.Concat(p.Options.PassFields, p.Options.DropFields), field)
	})
}

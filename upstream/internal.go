package upstream

import (
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/report"
)

// Internal is the part of a [Client] that is for statefuld's own packages. It is
// not promised: any release may change or remove it.
type Internal struct{ client *Client }

// Internal is for statefuld's own packages, and is not promised.
func (c *Client) Internal() Internal { return Internal{c} }

// Health tells what real calls have shown of each upstream, in the order of the
// routes. The resting models and the learned adaptations are those of one tenant,
// or everyone's if tenant is empty.
func (i Internal) Health(tenant string) []report.UpstreamHealth {
	return i.client.table.Load().health(tenant)
}

// Refuses reports whether a tenant's request for a model would be refused for
// having the field "truncation" or "context_management", because the model or one
// of its fallbacks cannot be sent it. The caller may then do that work itself.
func (i Internal) Refuses(tenant, model, field string) bool {
	asked, err := i.client.table.Load().find(model)
	return err == nil && slices.ContainsFunc(asked.withFallbacks(), func(to *route) bool { return to.refuses(tenant, field) })
}

// Restrict returns a request that may use only the models that check accepts. check
// gets a model's own name, and not an alias. A fallback that it refuses is skipped.
func (Internal) Restrict(r Request, check func(model string) error) Request {
	r.checkModel = check
	return r
}

// Route names the model of the [Routes] to which a plan's latest call went, or is "" before
// the first. It differs from [Target.Model] only if the far side of a link chose another.
func (Internal) Route(p *Plan) string {
	if p.course == nil {
		return ""
	}
	return p.course.route.Name
}

// Scrub returns a failure that was read from a stream's events, without the secrets
// that the call was made with, even if a reload has replaced them since.
func (Internal) Scrub(s *Stream, f *failure.Upstream) *failure.Upstream {
	return f.Scrubbed(s.from.endpoint.Scrub)
}

// RequestID returns the upstream's own name for a call, or "" if it gave none.
func (Internal) RequestID(s *Stream) string { return s.requestID }

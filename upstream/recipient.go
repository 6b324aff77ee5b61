package upstream

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// A Recipient is a model as far as the length of its context depends on it.
type Recipient struct {
	Model      string // by its name in the [Routes]
	IsFallback bool
	// IsLink says that another server stands before the model, and fits the context itself.
	IsLink bool
	// These say that the model cannot be sent the field truncation, or context_management.
	LacksTruncation, LacksCompaction bool
}

// FirstRecipient returns the model that [Client.Ask] would try first, or the zero value if there is none.
func (c *Client) FirstRecipient(r Request) Recipient {
	p, err := c.newPlan(&r)
	if err != nil {
		return Recipient{}
	}
	return p.recipient(p.waiting[0], p.learned(p.waiting[0]))
}

func (p *plan) scopeOf(to *route) adapt.Scope {
	return adapt.Scope{Tenant: p.Tenant, Model: to.UpstreamModel, Thread: cmp.Or(p.Needs.Thread, p.Thread)}
}

// learned returns the adaptations that earlier requests like this one have needed at a model.
func (p *plan) learned(to *route) adapt.Set { return to.provider.memory.Recall(p.scopeOf(to)) }

// recipient describes a model under some adaptations. A model is not given a field that one of the
// plan's others lacks, since its own compaction items would be of no use to that one. A link's are ours.
func (p *plan) recipient(to *route, adaptations adapt.Set) Recipient {
	isLink := to.provider.kind.KeepsState
	lacks := func(field string) bool {
		return to.lacks(field, adaptations) || !isLink && slices.ContainsFunc(p.asked.withFallbacks(), func(other *route) bool {
			return other != to && other.lacks(field, p.learned(other))
		})
	}
	return Recipient{
		Model: to.Name, IsFallback: to != p.asked, IsLink: isLink,
		LacksTruncation: lacks("truncation"), LacksCompaction: lacks("context_management"),
	}
}

// lacks reports whether a model cannot be sent a field that only a request as the client wrote it
// has. It is false for one that the operator has chosen to pass, or to turn off.
func (r *route) lacks(field string, adaptations adapt.Set) bool {
	o := &r.provider.Options
	isNative := r.provider.isNative() && !r.adapt.Rules().Has(adapt.Plain) && !adaptations.Rules().Has(adapt.Plain)
	return !isNative && !slices.Contains(o.PassFields, field) && !slices.Contains(o.DropFields, field)
}

// recipient describes the model as its latest call found it.
func (m *modelAttempts) recipient() Recipient {
	if m.search == nil {
		return m.plan.recipient(m.route, nil)
	}
	return m.plan.recipient(m.route, m.search.Set())
}

// withoutLacking leaves out the fields that the caller acts on in the model's place.
func (r Recipient) withoutLacking(fields rawjson.Object) rawjson.Object {
	if r.LacksTruncation {
		fields = fields.Without("truncation")
	}
	if r.LacksCompaction {
		fields = fields.Without("context_management")
	}
	return fields
}

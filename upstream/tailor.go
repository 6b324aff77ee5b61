package upstream

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Recipient is a model that a plan is about to ask. It is for [Internal.Tailor], and is not promised.
type Recipient struct {
	Route  string // as [Internal.Route] names it
	IsLink bool   // the far side of a link chooses the model that answers
}

// Tailor lets each model of a plan have a request of its own. Call it before every [Plan.Call].
// If that call will be the first to a model, write gives its fields and its context.
func (Internal) Tailor(p *Plan, write func(Recipient) (rawjson.Object, []wire.Item)) {
	if p.err != nil || p.course != nil {
		return
	}
	next := p.waiting[0]
	to := Recipient{Route: next.Name, IsLink: next.provider.kind.KeepsState}
	p.fields, p.request.Context = write(to)
}

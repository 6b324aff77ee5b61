package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// A plan goes through the models that may serve one request. It is for one goroutine.
type plan struct {
	*Request
	table      *table // the one in force when it began
	outage     outage
	absence    *endpoint.Absence // nil unless the caller wants to know of a link that is down
	onlyFields []string          // set when tokens are counted, since that route takes fewer fields

	asked           *route   // the model that the client named
	askedWasCooling bool     // it had failed before this plan
	waiting         []*route // the models that have not been tried, in order
	failed          []failedModel
}

// A failedModel is one that was tried, and its last error.
type failedModel struct {
	*modelAttempts
	err error
}

func (f failedModel) mayPass() bool { return !failure.IsLasting(f.err) }

func (f failedModel) isOverflow() bool {
	refusal := upstreamFailure(f.err)
	return refusal != nil && refusal.Kind == failure.Overflow
}

// upstreamFailure returns nil for an error that is not an upstream's doing.
func upstreamFailure(err error) *failure.Upstream {
	f, _ := errors.AsType[*failure.Upstream](err)
	return f
}

func (c *Client) newPlan(r *Request) (*plan, error) {
	table := c.table.Load()
	asked, err := table.find(r.Fields.Get("model").Str())
	if err != nil {
		return nil, err
	}
	p := &plan{Request: r, table: table, asked: asked, outage: cmp.Or(c.outage, usualOutage)}
	if err := p.allow(asked); err != nil {
		return nil, err
	}
	// A model that is cooling down is asked only when no other is left.
	var cooling []*route
	for _, candidate := range asked.withFallbacks() {
		switch {
		case p.allow(candidate) != nil:
		case p.hasFallback() && candidate.provider.cooldowns.has(candidate.UpstreamModel, r.Tenant):
			cooling = append(cooling, candidate)
		default:
			p.waiting = append(p.waiting, candidate)
		}
	}
	p.waiting, p.askedWasCooling = append(p.waiting, cooling...), slices.Contains(cooling, asked)
	return p, nil
}

func (p *plan) allow(model *route) error {
	if p.Allow == nil {
		return nil
	}
	return p.Allow(model.Name)
}

func (p *plan) hasFallback() bool { return len(p.asked.fallbacks) > 0 }

// run is the one loop that calls an upstream again. try makes one call, and says whether its
// error is final. run returns the model that succeeded, or whose error it returns.
func (p *plan) run(ctx context.Context, try func(*modelAttempts) (isFinal bool, err error)) (Recipient, error) {
	for m := p.nextModel(ctx); ; {
		isFinal, err := try(m)
		if err == nil || isFinal {
			return m.recipient(), err
		}
		if err = m.revise(ctx, err); err == nil {
			continue
		}
		if !p.hasFallback() || p.onlyFields != nil || ctx.Err() != nil { // Another model would count tokens differently.
			return m.recipient(), err
		}
		if last, isOver := p.giveUp(failedModel{m, err}); isOver {
			return last.recipient(), p.withOthers(last)
		}
		m = p.nextModel(ctx)
	}
}

// giveUp takes a model's last failure. If no other model is to be asked, it returns the failure for the client.
func (p *plan) giveUp(current failedModel) (_ failedModel, isOver bool) {
	p.failed = append(p.failed, current)
	switch f := upstreamFailure(current.err); {
	case f != nil && current.provider.isDownOrLimited(f):
		current.provider.coolDown(current.route.UpstreamModel, p.Tenant, f)
	case current.route != p.asked && (current.unsendable != nil || f != nil && f.Kind != failure.TooLarge):
		// This fallback cannot take the request, which says nothing of the next model.
	default:
		return current, true
	}
	if len(p.waiting) > 0 {
		return failedModel{}, false
	}
	return p.mainFailure(), true
}

// mainFailure chooses the error for the client when the model that it asked for is
// down, and no other has answered. That is the model's own error, since the request
// may be right for it. A fallback that found the context too long would answer a shorter
// one, so its overflow comes first if the caller can shorten it, or the model stays down.
func (p *plan) mainFailure() failedModel {
	asked := p.failed[slices.IndexFunc(p.failed, func(f failedModel) bool { return f.route == p.asked })]
	staysDown := p.askedWasCooling || !asked.mayPass()
	if i := slices.IndexFunc(p.failed, failedModel.isOverflow); i >= 0 && (staysDown || p.CanShorten) {
		return p.failed[i]
	}
	return asked
}

// withOthers returns one model's error, with a word on the others that were tried.
func (p *plan) withOthers(main failedModel) error {
	var others []string
	for _, other := range p.failed {
		if other.route != main.route {
			others = append(others, fmt.Sprintf("%s failed too: %.200s", other.route.Name, other.err))
		}
	}
	f := upstreamFailure(main.err)
	if f == nil || others == nil {
		return main.err
	}
	told := *f
	if failure.IsLasting(f) && main.provider.isDownOrLimited(f) && slices.ContainsFunc(p.failed, failedModel.mayPass) {
		told.Outlook = failure.MayPass // The next try will go on to the other model again.
	}
	told.Aside += fmt.Sprintf(" (statefuld: that was %s. %s)", main.route.Name, strings.Join(others, "; "))
	return &told
}

package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// Plan gets one answer to one request. Make a call with [Plan.Call]. If it fails
// before any of its output has been used, ask [Plan.Revise] whether to make
// another: in an adapted form, or to a fallback. A Plan is for one goroutine.
type Plan struct {
	request Request
	fields  rawjson.Object
	err     error // why no model can be asked

	onlyFields []string // set when tokens are counted, since that route takes fewer fields

	asked   *route   // the model that the client named
	waiting []*route // the models that have not been tried, in order
	course  *course  // the calls to the model that is being tried
	failed  []failedRoute

	askedWasResting bool // the model that the client named had failed before this plan
}

// A failedRoute is a model that was tried, and its last error.
type failedRoute struct {
	*route
	err error
}

func (f failedRoute) mayPass() bool { return !failure.IsLasting(f.err) }

func (f failedRoute) isOverflow() bool {
	refusal, upstreamFailed := errors.AsType[*failure.Upstream](f.err)
	return upstreamFailed && refusal.Kind == failure.Overflow
}

// Plan prepares a request.
func (c *Client) Plan(r Request) *Plan {
	p := &Plan{request: r, fields: rawjson.Value(r.Fields).Object()}
	if p.asked, p.err = c.table.Load().find(p.fields.Get("model").Str()); p.err != nil {
		return p
	}
	if p.err = r.check(p.asked); p.err != nil {
		return p
	}
	// A model that rests is asked only when no other is left.
	var resting []*route
	for _, candidate := range p.asked.withFallbacks() {
		switch {
		case r.check(candidate) != nil:
		case p.hasFallback() && candidate.provider.rests.has(candidate.UpstreamModel, r.Tenant):
			resting = append(resting, candidate)
		default:
			p.waiting = append(p.waiting, candidate)
		}
	}
	p.waiting, p.askedWasResting = append(p.waiting, resting...), slices.Contains(resting, p.asked)
	return p
}

// check returns an error for a model that the client may not use.
func (r Request) check(model *route) error {
	if r.checkModel == nil {
		return nil
	}
	return r.checkModel(model.Name)
}

func (p *Plan) hasFallback() bool { return len(p.asked.fallbacks) > 0 }

// Call makes the next call, and returns when the upstream has accepted it. Ending
// ctx ends the call. An error's text is fit for the client.
func (p *Plan) Call(ctx context.Context) (*Stream, error) {
	if p.err != nil {
		return nil, p.err
	}
	if p.course == nil {
		p.course, p.waiting = p.newCourse(ctx, p.waiting[0]), p.waiting[1:]
	}
	return p.course.call(ctx)
}

// Revise takes the error of the latest call, or of its stream. It returns nil if
// another call is worth making, and otherwise the error for the client.
func (p *Plan) Revise(ctx context.Context, err error) error {
	if p.course == nil {
		return err
	}
	if err = p.course.revise(ctx, err); err == nil || !p.hasFallback() || ctx.Err() != nil {
		return err
	}
	current := failedRoute{p.course.route, err}
	p.failed = append(p.failed, current)
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case upstreamFailed && current.provider.isDownOrLimited(f):
		current.provider.rest(current.UpstreamModel, p.request.Tenant, f)
	case current.route != p.asked && (p.course.err != nil || upstreamFailed && f.Kind != failure.TooLarge):
		// This fallback cannot take the request, which says nothing of the next model.
	default:
		return p.withOthers(current)
	}
	if len(p.waiting) == 0 {
		return p.withOthers(p.mainFailure())
	}
	p.course = nil
	return nil
}

// mainFailure chooses the error for the client when the model that it asked for is
// down, and no other has answered. That is the model's own error, since the request
// may be right for it. But a fallback that found the context too long would answer a
// shorter one, so that overflow comes first. Codex would compact its thread for good,
// so it is told of the overflow only if the model is not likely to be back for its next try.
func (p *Plan) mainFailure() failedRoute {
	asked := p.failed[slices.IndexFunc(p.failed, func(f failedRoute) bool { return f.route == p.asked })]
	staysDown := p.askedWasResting || !asked.mayPass()
	if i := slices.IndexFunc(p.failed, failedRoute.isOverflow); i >= 0 && (staysDown || !codex.Is(p.request.Header)) {
		return p.failed[i]
	}
	return asked
}

// withOthers returns one model's error, with a word on the others that were tried.
func (p *Plan) withOthers(main failedRoute) error {
	var others []string
	for _, other := range p.failed {
		if other.route != main.route {
			others = append(others, fmt.Sprintf("%s failed too: %.200s", other.Name, other.err))
		}
	}
	f, upstreamFailed := errors.AsType[*failure.Upstream](main.err)
	if !upstreamFailed || others == nil {
		return main.err
	}
	told := *f
	if failure.IsLasting(f) && main.provider.isDownOrLimited(f) && slices.ContainsFunc(p.failed, failedRoute.mayPass) {
		told.Outlook = failure.MayPass // The next try will go on to the other model again.
	}
	told.Aside = fmt.Sprintf(" (statefuld: that was %s. %s)", main.Name, strings.Join(others, "; "))
	return &told
}

// Adapted names the adaptations that changed the request of the latest call.
func (p *Plan) Adapted() []string {
	if p.course == nil || p.course.encoded == nil {
		return nil
	}
	return append(p.course.encoded.Adapted.Names(), p.course.relayed.Adapted...)
}

// Dropped names the fields, and the types of tool and item, that the request of the
// latest call has lost. It leaves out those that make no difference to the answer.
func (p *Plan) Dropped() []string {
	if p.course == nil || p.course.encoded == nil {
		return nil
	}
	return p.course.encoded.Dropped.With(p.course.relayed.Dropped...)
}

// Target is where a call went.
type Target struct {
	Model, Provider string // by their names in the [Routes]
	// Origin must mark the answer's reasoning, so that it goes back to no other
	// provider: give it to the MarkOrigin method of a stream of package delta.
	Origin string
}

// Target returns where the latest call went.
func (p *Plan) Target() Target {
	switch c := p.course; {
	case c == nil:
		return Target{}
	default:
		return Target{Model: cmp.Or(c.relayed.Model, c.route.Name), Provider: c.provider.Name, Origin: c.provider.marks.forAnswers()}
	}
}

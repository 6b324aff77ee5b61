package turn

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/upstream"
)

// askTruncating is ask, but it leaves out old steps if the request allows that and the context is too large.
func (t *turn) askTruncating(ctx context.Context, request upstream.Request, out *outlet) attempt {
	if !t.truncates {
		return t.ask(ctx, request, out)
	}
	truncation := window.Truncate(&t.cuts, window.Request{
		Tenant: t.call.Tenant, Model: t.fields.Get("model").Str(),
		FieldTokens: window.EstimateText(request.Fields), AnswerTokens: t.fields.Get("max_output_tokens").Count(),
	}, request.Context)
	for {
		request.Context = truncation.Items()
		a := t.ask(ctx, request, out)
		if a.err == nil {
			truncation.Remember()
		}
		if !a.overflowed() {
			return a
		}
		refusal, _ := errors.AsType[*failure.Upstream](a.err)
		if !truncation.CutDeeper(refusal.Excess()) {
			a.err = cannotFit(*refusal)
			return a
		}
	}
}

// cannotFit rewords the refusal of a context from which nothing more can be left out.
func cannotFit(refusal failure.Upstream) *failure.Upstream {
	refusal.Kind = failure.Overflow
	refusal.Message = "Truncation cannot make this request fit the model's context window: the latest message or tool step is too large by itself, " +
		"with only the system text, the tools and the room for the answer beside it. The upstream said: " + refusal.Message
	return &refusal
}

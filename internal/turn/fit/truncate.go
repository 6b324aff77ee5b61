package fit

import (
	"context"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/window"
)

// askTruncating leaves out old steps until the model takes the prompt.
func (p *Prompt) askTruncating(ctx context.Context, t Turn) Reply {
	truncation := window.Truncate(&p.memory.cuts, window.Request{
		Tenant: p.request.Tenant, Model: p.Fields.Get("model").Str(),
		FieldTokens: window.EstimateText(p.Fields.Raw()), AnswerTokens: p.Fields.Get("max_output_tokens").Count(),
	}, p.Items)
	for {
		reply := t.Ask(ctx, p.Fields, truncation.Items())
		if reply.Err == nil {
			truncation.Remember()
		}
		if reply.Overflow == nil {
			return reply
		}
		if !truncation.CutDeeper(reply.Overflow.Excess()) {
			reply.Err = cannotFit(*reply.Overflow)
			return reply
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

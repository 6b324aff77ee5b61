package fit

import (
	"cmp"
	"context"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// askTruncating leaves out old steps until a model takes the prompt. A model and its
// fallbacks have different windows, so each has its own cut, which only its own refusals move.
func (p *Prompt) askTruncating(ctx context.Context, t Turn) Reply {
	byRoute := map[string]*window.Truncation{}
	tailor := func(to upstream.Recipient) (rawjson.Object, []wire.Item) {
		if to.IsLink { // Only the far side knows which of its models refuses, so it does the cutting.
			return p.Fields.With(rawjson.Text("truncation", "auto")), p.Items
		}
		if byRoute[to.Route] == nil {
			byRoute[to.Route] = p.truncationFor(to.Route)
		}
		return p.Fields, byRoute[to.Route].Items()
	}
	for {
		reply := t.Ask(ctx, tailor)
		truncation := byRoute[reply.Route]
		if truncation == nil {
			return reply
		}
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

// truncationFor starts the search for one model's cut.
func (p *Prompt) truncationFor(route string) *window.Truncation {
	return window.Truncate(&p.memory.cuts, window.Request{
		Tenant: p.request.Tenant, Model: cmp.Or(route, p.Fields.Get("model").Str()),
		FieldTokens: window.EstimateText(p.Fields.Raw()), AnswerTokens: p.Fields.Get("max_output_tokens").Count(),
	}, p.Items)
}

// cannotFit rewords the refusal of a context from which nothing more can be left out.
func cannotFit(refusal failure.Upstream) *failure.Upstream {
	refusal.Kind = failure.Overflow
	refusal.Message = "Truncation cannot make this request fit the model's context window: the latest message or tool step is too large by itself, " +
		"with only the system text, the tools and the room for the answer beside it. The upstream said: " + refusal.Message
	return &refusal
}

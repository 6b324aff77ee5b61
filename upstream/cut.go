package upstream

import (
	"cmp"
	"context"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// send makes the call. If the upstream is one that cuts a context or an answer in silence, it looks out for that.
func (c *call) send(ctx context.Context, heads *endpoint.Heads) (endpoint.Answer, error) {
	if c.provider.contextWatch.covers(c.encoded) {
		return c.sendWatched(ctx, heads)
	}
	answer, err := c.provider.api.Send(ctx, heads, c.encoded)
	if cutter, cuts := profile.AnswerCutters[heads.Server]; cuts && err == nil && c.provider.kind.Name == profile.Responses {
		return limitedAnswer{answer, c.limits(ctx, cutter)}, nil
	}
	return answer, err
}

// limits returns the counts at which the model stops this call's answer.
func (c *call) limits(ctx context.Context, cutter profile.AnswerCutter) delta.Limits {
	const field = "max_output_tokens"
	entry := c.provider.listing(ctx, c.plan.Header).serving(c.route.UpstreamModel)
	return delta.Limits{
		Output: cmp.Or(c.encoded.OwnLimit, c.request.Fields.Get(field).Count()),
		Total:  entry.Object().GetPath(cutter.Window).Count(),
	}
}

// A limitedAnswer tells its step of the limits that its upstream will not mention.
type limitedAnswer struct {
	endpoint.Answer
	limits delta.Limits
}

func (a limitedAnswer) Write(step *delta.Step) {
	step.StopsAt(a.limits)
	a.Answer.Write(step)
}

package upstream

import (
	"cmp"
	"fmt"

	"github.com/statefuld/statefuld/internal/failure"
)

// leastNamedWindow is about what an agent's prompt and tools take. A user who meets a smaller
// window is about to raise it, and an agent that still believed in it would compact at every step.
const leastNamedWindow = 10_000

// WindowOf returns a model's context window for a tenant: the listed one, which is 0 if
// it is not known, or a smaller one that the model has lately named in a refusal.
func (c *Client) WindowOf(tenant, model string, listed int) int {
	r, err := c.table.Load().find(model)
	if err != nil {
		return listed
	}
	if named := c.windows.Recall(r.windowKey(tenant)); named > 0 {
		return min(named, cmp.Or(max(0, listed), named))
	}
	return listed
}

// windowKey includes the configured window, so that an operator who changes it is believed at once.
func (r *route) windowKey(tenant string) string {
	return fmt.Sprintf("%q %q %q %d", tenant, r.provider.URL, r.UpstreamModel, r.ContextWindow)
}

// learnWindow keeps the window that a call's refusal has named, and forgets one that a call has outgrown.
// Only the far side of a link knows which of its models has refused, so that side learns, and lists the result.
func (c *Client) learnWindow(tenant string, r *route, call Call) {
	switch f := upstreamFailure(call.Err); {
	case r.provider.kind.KeepsState:
	case f != nil && f.Kind == failure.Overflow && f.Window() >= leastNamedWindow:
		c.windows.Keep(r.windowKey(tenant), f.Window())
	case call.Err == nil && call.Usage != nil && call.Usage.InputTokens > leastNamedWindow:
		key := r.windowKey(tenant)
		if named := c.windows.Recall(key); named > 0 && call.Usage.InputTokens > named {
			c.windows.Keep(key, 0)
		}
	}
}

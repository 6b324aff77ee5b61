package upstream

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// CountTokens returns the upstream's own count of the input tokens of a request,
// written as it would be for a call. If the upstream cannot count, the error has
// the status 501. No fallback is asked, because another model counts differently.
func (c *Client) CountTokens(ctx context.Context, r Request) (int, error) {
	p, err := c.newPlan(&r)
	if err != nil {
		return 0, err
	}
	provider := p.asked.provider
	counter, canCount := provider.api.(endpoint.Counter)
	if !canCount {
		return 0, cannotCount("the upstream's API, %s, has no route for that", provider.kind.Name)
	}
	p.waiting, p.onlyFields = []*route{p.asked}, counter.CountFields()
	var reply rawjson.Value
	_, err = p.run(ctx, func(m *modelAttempts) (isFinal bool, err error) {
		if !m.offer().IsReady() {
			return true, ErrUnready
		}
		if m.unsendable != nil {
			return true, m.unsendable
		}
		heads, err := m.nextHeads(ctx)
		if err != nil {
			return true, err
		}
		reply, err = counter.Count(ctx, heads, m.encoded)
		if r.OnEnd != nil {
			r.OnEnd(Call{RateLimits: heads.RateLimits, Err: err})
		}
		if f := upstreamFailure(err); f != nil && f.NoRoute() {
			return true, cannotCount("the upstream answered %d on the route for that", f.Status)
		}
		return false, m.withoutToolSecrets(err)
	})
	if err != nil {
		return 0, provider.explain(err)
	}
	return readCount(reply)
}

// readCount reads a reply of any API, since all give the count the same name.
func readCount(reply rawjson.Value) (int, error) {
	if rawjson.IsObject(reply) {
		if count, err := strconv.Atoi(string(reply.Get("input_tokens"))); err == nil && count >= 0 {
			return count, nil
		}
	}
	return 0, cannotCount("the upstream's reply has no count in it")
}

func cannotCount(reason string, args ...any) *Error {
	return &Error{
		Status: http.StatusNotImplemented, Code: "token_counting_unsupported", NoRetry: true,
		Message: fmt.Sprintf("Tokens cannot be counted for this model: %s. A response's usage has the count afterwards.", fmt.Sprintf(reason, args...)),
	}
}

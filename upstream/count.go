package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// CountTokens returns the upstream's own count of the input tokens of a request,
// written as it would be for a call. If the upstream cannot count, the error has
// the status 501. No fallback is asked, because another model counts differently.
func (c *Client) CountTokens(ctx context.Context, r Request) (int, error) {
	p := c.Plan(r)
	if p.err != nil {
		return 0, p.err
	}
	counter, canCount := p.asked.provider.api.(endpoint.Counter)
	if !canCount {
		return 0, cannotCount("the upstream's API, %s, has no route for that", p.asked.provider.kind.Name)
	}
	p.onlyFields = counter.CountFields()
	count, err := p.newCourse(ctx, p.asked).count(ctx, counter)
	return count, p.asked.provider.explain(err)
}

// count adapts a request that is refused, as a call would. It neither remembers nor
// forgets an adaptation, because the counting route may have rules of its own.
func (c *course) count(ctx context.Context, counter endpoint.Counter) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	for {
		reply, err := counter.Count(ctx, c.nextHeader(), c.encoded)
		f, upstreamFailed := errors.AsType[*failure.Upstream](err)
		switch {
		case err == nil:
			return readCount(reply)
		case upstreamFailed && f.NoRoute():
			return 0, cannotCount("the upstream answered %d on the route for that", f.Status)
		case !upstreamFailed:
			return 0, err
		}
		if standing := c.afterRefusal(f); standing != nil {
			return 0, standing
		}
	}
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

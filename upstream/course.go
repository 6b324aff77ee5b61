package upstream

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// These are variables so that tests can shorten them.
var (
	maxOutage      = 2 * time.Minute // how long a turn of Codex's waits for an upstream that is away
	redialInterval = time.Second
)

// A course is the calls that one plan makes to one model. course_request.go writes
// its request, and course_adapt.go looks for a form of it that the model takes.
type course struct {
	route    *route
	provider *provider
	header   http.Header
	err      error // why the request cannot be sent to this model at all

	isCodex bool
	request lower.Request
	encoded *lower.Encoded // for the next call
	adaptations

	waitUntil time.Time        // until then, an upstream that cannot be connected to is waited for
	accepted  bool             // the upstream accepted the latest call
	relayed   endpoint.Relayed // what a link said of it
}

// nextHeader returns a header for the next call, which may change it.
func (c *course) nextHeader() http.Header {
	header := http.Header{}
	maps.Copy(header, c.encoded.Header)
	maps.Copy(header, c.header)
	return header
}

// call makes one call, and tells the provider how it went.
func (c *course) call(ctx context.Context) (*Stream, error) {
	if c.err != nil {
		return nil, c.err
	}
	ctx, receipt := endpoint.WithReceipt(ctx)
	answer, err := c.provider.api.Send(ctx, c.nextHeader(), c.encoded)
	c.accepted = err == nil
	c.provider.observe(c.scope.Tenant, err)
	if f, failed := errors.AsType[*failure.Upstream](err); failed && f.Status != 0 && !c.provider.kind.KeepsState {
		f.Sent = c.encoded.Body.Len() // A link sends less than the body, and counts for itself.
	}
	if err != nil {
		return nil, c.provider.explain(err)
	}
	c.provider.hasWorked.Store(true)
	c.provider.rests.end(c.scope.Model, c.scope.Tenant)
	c.provider.logDropped(c.encoded.Dropped)
	c.remember()
	if relay, isLink := answer.(endpoint.Relay); isLink {
		c.relayed = relay.Relayed()
		return &Stream{answer: answer, from: c.provider, request: c.encoded, sent: c.relayed.Sent}, nil
	}
	stream := newStream(answer, c.provider, c.encoded, c.isCodex)
	stream.requestID = receipt.RequestID
	return stream, nil
}

// revise returns nil if another call to this model is worth making, and otherwise its failure.
func (c *course) revise(ctx context.Context, err error) error {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case !upstreamFailed:
		return err
	case c.accepted: // A call that was accepted may have been billed.
		c.provider.observe(c.scope.Tenant, f)
		return c.provider.explain(err)
	case f.Unsent:
		return c.awaitUpstream(ctx, f)
	}
	if standing := c.afterRefusal(f); standing != nil {
		c.forgetCauseOf(standing)
		return standing
	}
	return nil
}

// awaitUpstream pauses before the next try at an upstream that cannot be connected to.
func (c *course) awaitUpstream(ctx context.Context, f *failure.Upstream) error {
	if time.Now().After(c.waitUntil) {
		return f
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(redialInterval):
		return nil
	}
}

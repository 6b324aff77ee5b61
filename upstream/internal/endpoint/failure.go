package endpoint

import (
	"context"
	"errors"
	"io"
	"net/url"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/sse"
	"github.com/statefuld/statefuld/internal/wire"
)

// unsuccessful classifies a reply whose status is not a success.
func (x *exchange) unsuccessful() *failure.Upstream {
	const maxBody, maxWait = 256 << 10, 5 * time.Second
	x.patience.allowSilence(maxWait)
	// If the body breaks off, the status still stands, with as many words as came.
	words, _ := io.ReadAll(io.LimitReader(x, maxBody))
	f := failure.ReadReply(x.reply.StatusCode, x.reply.Header, words).Scrubbed(x.endpoint.Scrub)
	f.WithClientsKey = x.endpoint.PassesClientsKey
	return f
}

// broken classifies an exchange that failed on the way. If the caller ended it,
// the caller's own cause is returned.
func (x *exchange) broken(err error) error {
	ended := context.Cause(x.ctx)
	page, isPage := errors.AsType[*sse.NotStreamError](err)
	switch {
	case errors.Is(ended, errSilent):
		return x.patience.failure()
	case ended != nil:
		return ended
	case x.reply == nil:
		return x.endpoint.unreachable(err, x.delivery.foundNoConnection(err))
	case errors.Is(err, sse.ErrTooLarge):
		return failure.PastLimit(x.endpoint.MaxEventSize)
	case isPage:
		return failure.ReadPage(page.Start).Scrubbed(x.endpoint.Scrub)
	}
	return x.endpoint.Cut(err)
}

// Silent returns the failure of an upstream that was waited for in vain.
func Silent(patience time.Duration) *failure.Upstream {
	return failure.Newf(failure.Silent, "The upstream sent nothing for %v.", patience).With(wire.HintIdleTimeout)
}

// Cut returns the failure of a stream that broke off with err.
func (e *Endpoint) Cut(err error) *failure.Upstream {
	cause := e.withoutSecrets(err)
	return failure.Newf(failure.Cut, "The upstream's stream broke off: %v.", cause).Because(cause)
}

func (e *Endpoint) unreachable(err error, unsent bool) *failure.Upstream {
	cause := e.withoutSecrets(err)
	unreachable := failure.Newf(failure.Unreachable, "The upstream cannot be reached: %v.", cause).Because(cause)
	unreachable.Unsent = unsent
	if isBadCertificate(err) {
		unreachable.Outlook = failure.WillLast
	}
	return unreachable
}

// withoutSecrets returns an error that says what err does, and is fit for a client or the log.
func (e *Endpoint) withoutSecrets(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The wrapper names the URL, whose query may be a key.
	}
	return errors.New(e.Scrub(err.Error()))
}

package endpoint

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/ratelimit"
)

// A Receipt is what the head of a reply says of a call. It travels in a context,
// as the hooks of net/http/httptrace do, so that no API has to pass it on.
type Receipt struct {
	RequestID string // may be empty
}

type receiptKey struct{}

// WithReceipt returns a context for one call, which fills in the receipt before it returns.
func WithReceipt(ctx context.Context) (context.Context, *Receipt) {
	receipt := &Receipt{}
	return context.WithValue(ctx, receiptKey{}, receipt), receipt
}

func fillReceipt(ctx context.Context, header http.Header) {
	if receipt, ok := ctx.Value(receiptKey{}).(*Receipt); ok {
		receipt.RequestID = failure.RequestIDIn(header)
	}
}

// noteLimits offers a reply's rate-limit headers to the client, if they are about
// its own account. Those of the operator's would tell it of other people's use.
func (e *Endpoint) noteLimits(ctx context.Context, header http.Header) {
	if !e.PassesClientsKey || e.hasOwnCredentials() {
		header = nil
	}
	ratelimit.Note(ctx, header)
}

// hasOwnCredentials reports whether the operator has put a key in a header or in
// the URL. The upstream may go by that one, even where it gets the client's too.
func (e *Endpoint) hasOwnCredentials() bool {
	return baseurl.HasSecret(e.Base) || slices.ContainsFunc(slices.Collect(maps.Keys(e.Header)), baseurl.IsCredential)
}

package endpoint

import (
	"context"
	"net/http"

	"github.com/statefuld/statefuld/internal/failure"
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

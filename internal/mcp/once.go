package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	rememberedCalls    = 1 << 16
	rememberedOutcomes = 1 << 8
)

type digest [sha256.Size]byte

// approvedCalls remembers the approved calls that this process has sent. When the model fails after
// such a call, the client sends the same approval again, and nothing in its context tells of the call.
type approvedCalls struct {
	mu    sync.Mutex
	ended *simplelru.LRU[digest, chan struct{}] // closed when the call has ended
	// An outcome is large, so fewer are kept. It is given only to a request with the same credentials.
	outcomes *simplelru.LRU[digest, outcome]
}

func newApprovedCalls() *approvedCalls {
	// Only a size that is not positive is an error.
	ended, _ := simplelru.NewLRU[digest, chan struct{}](rememberedCalls, nil)
	outcomes, _ := simplelru.NewLRU[digest, outcome](rememberedOutcomes, nil)
	return &approvedCalls{ended: ended, outcomes: outcomes}
}

// run makes a call, unless it has been sent before. It then waits for that one, and returns its outcome.
func (a *approvedCalls) run(ctx context.Context, to *connection, c call) outcome {
	callKey := digest(sha256.Sum256(fmt.Appendf(nil, "%q %q", to.address, c)))
	outcomeKey := digest(sha256.Sum256(fmt.Appendf(callKey[:], "%q %q", to.query, to.header)))
	ended, isFirst := a.claim(callKey)
	if isFirst {
		defer close(ended)
		o, wasSent := to.call(ctx, c.name, c.arguments)
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.outcomes.Add(outcomeKey, o); !wasSent {
			a.ended.Remove(callKey)
		}
		return o
	}
	select {
	case <-ended:
		a.mu.Lock()
		defer a.mu.Unlock()
		if o, isKept := a.outcomes.Get(outcomeKey); isKept {
			return o
		}
	case <-ctx.Done():
	}
	return refusal("This call was already made for an earlier request, and is not made again. Its result is not known.")
}

func (a *approvedCalls) claim(key digest) (ended chan struct{}, isFirst bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ended, isKnown := a.ended.Get(key)
	if !isKnown {
		ended = make(chan struct{})
		a.ended.Add(key, ended)
	}
	return ended, !isKnown
}

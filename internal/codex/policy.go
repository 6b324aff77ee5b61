// Package codex has all that statefuld does for Codex alone, which has a person behind it.
//
// A turn chooses its [Policy] once. Over a link, each part of that has one owner. The side next to the
// provider acts on the [Needs], by adapting, mending and sealing. The side next to Codex decides what
// Codex is told, and when it tries again. The far side reports to it as to any program.
package codex

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// isCodex goes by the Originator header, which every front end of Codex sends with its own name.
func isCodex(header http.Header) bool { return len(header["Originator"]) > 0 }

// IsNear reports whether a request comes straight from Codex, and not over a link.
func IsNear(header http.Header) bool { return isCodex(header) && !wire.IsOverLink(header) }

// Request is what the policy of a turn depends on.
type Request struct {
	Tenant string
	Header http.Header
	Fields rawjson.Object
	Began  time.Time

	OnSocket bool
	IsLive   bool // the client reads the events as they are made
	IsStored bool
	// IsPrewarm leaves the count of failures alone. Codex may send one between two retries, and goes on counting.
	IsPrewarm bool
}

// Policy is how one turn treats its client. For a program, its methods change nothing.
type Policy struct {
	Needs
	request Request
	speaks  bool // Codex itself reads this turn's events

	threads *Threads
	key     threadKey
}

// PolicyFor chooses the policy of a turn.
func (t *Threads) PolicyFor(r Request) Policy {
	p := Policy{Needs: NeedsOf(r.Header, r.Fields), request: r, speaks: r.IsLive && IsNear(r.Header), threads: t}
	if p.speaks {
		p.key = keyOf(r.Tenant, p.Thread)
	}
	return p
}

// ParentNotFoundStatus is OpenAI's 400, except where Codex 0.144 would give up
// on that: on a 404 every version sends its history again.
func (p Policy) ParentNotFoundStatus() int {
	if p.speaks && p.request.OnSocket {
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// EchoedFields leaves out the tools where Codex says that it has no use for
// them. They would go back to it three times a turn.
func (p Policy) EchoedFields() rawjson.Object {
	r := p.request
	if !r.IsStored && slices.Contains(strings.Split(r.Header.Get("X-Codex-Exclude"), ","), "tools") {
		return r.Fields.Without("tools")
	}
	return r.Fields
}

// ReadsDropped is false for Codex, which always loses something, and has no use for the list.
func (p Policy) ReadsDropped() bool { return !isCodex(p.request.Header) }

// ReadsLimitsEvent reports whether the client takes its budget as an event. Over HTTP it gets headers.
func (p Policy) ReadsLimitsEvent() bool { return p.request.OnSocket && isCodex(p.request.Header) }

// ChoosesDelays reports whether the policy sets the client's waits. Codex has few retries, so
// it is better served by waits that grow than by a short one of ours.
func (p Policy) ChoosesDelays() bool { return p.speaks }

// AwaitRestart holds a request that came to a draining server, and returns the failure
// that sends it to the next one. Refused at once, Codex would spend its retries in
// seven seconds, and then move the thread to HTTP for good.
func (p Policy) AwaitRestart(ctx context.Context, drained <-chan struct{}) error {
	const (
		// The first wait is short, because behind a balancer the next try may reach
		// another replica. With Codex's retries, they outlast a drain of two minutes.
		firstHold, laterHold = time.Second, 20 * time.Second
		// restartDelay gives the next process time to start listening.
		restartDelay = 3 * time.Second
	)
	hold := laterHold
	if !p.threads.hasFailed(p.key, p.request.Began) {
		hold = firstHold
	}
	e := wire.ShuttingDown()
	select {
	case <-time.After(hold):
	case <-drained:
		e.RetryAfter = restartDelay
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return e
}

// Package report holds all that is told of a turn once it is over. The log, the
// metrics, the usage ledger and the status page all read the one report, so they
// cannot disagree. It holds no content and no key.
package report

import (
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// Turn is the report of one turn.
type Turn struct {
	Ended       time.Time
	RequestName RequestName
	Tenant      string
	ID, KeyName string // either may be empty; the id is in its short form
	Thread      string // Codex's, or else the short form of the conversation or the tree; may be empty
	Transport   string // "http" or "websocket"
	Incremental bool   // the client named a parent or a conversation
	Prewarm     bool
	Items       int // in the context

	Outcome string      // the response's status, or "refused"
	Failure *wire.Error // nil if there was none
	Cause   *Cause      // what may be told of the Failure; nil too if the turn was cancelled
	Took    time.Duration

	IncompleteReason string // empty unless the response is incomplete
	MissingParent    string // the previous_response_id, if it was not found

	BytesIn            int64
	FromCache          *bool // whether the context was in memory; nil if none was loaded
	LoadTime, SaveTime time.Duration

	AskedModel      string // as the client named it
	Model, Upstream string // of the last call; with none, Model is the one that was asked for

	// PrefixChanged names the first part of the prompt that differs from the thread's last one, which is why
	// a provider's cache would miss: model, tools, instructions, settings or items. It is empty if none does.
	PrefixChanged string

	Searches int // of the web, as the response's tool_usage counts them

	// These cover all of the turn's calls, the failed ones too.
	Calls   []Call
	Usage   *wire.Usage // nil if no call reported any
	Repairs []string
	Adapted []string
}

// Call is one of a turn's calls to an upstream.
type Call struct {
	Model    string // by its own name, and not an alias
	Upstream string // empty if the server has only one, with no name
	Route    string // the model that was asked, which differs only if the far side of a link chose another
	Sent     int64  // the bytes of the request, if the upstream accepted or refused it
	Accepted bool   // the upstream took the request, and so may charge for it
	Cause    *Cause // nil unless the upstream failed

	IsFallback bool // the model stands in for the one that was asked for

	Usage *wire.Usage // nil if the upstream reported none
	// Estimate is a guess at the usage of an accepted call that reported none. It
	// counts against a budget, and is never shown as a count.
	Estimate *wire.Usage
	// IsCharged says that the ledger has its tokens and their cost already, as a budget needs.
	IsCharged bool

	UntilStatus, UntilEnd time.Duration
}

// bytesOut is the size of all the requests that the turn sent.
func (r *Turn) bytesOut() (sum int64) {
	for _, call := range r.Calls {
		sum += call.Sent
	}
	return sum
}

// BytesAccepted is the size of the largest request that an upstream accepted. It stands
// for the one upload that the client would have made without statefuld, so
// a refused or a repeated call does not swell the saving.
func (r *Turn) BytesAccepted() (largest int64) {
	for _, call := range r.Calls {
		if call.Accepted {
			largest = max(largest, call.Sent)
		}
	}
	return largest
}

func (r *Turn) mode() string {
	if r.Incremental {
		return "incremental"
	}
	return "full"
}

// fellBackFrom returns the last call to the first model, if that failed and the
// turn went on to another model. Otherwise it returns nil.
func (r *Turn) fellBackFrom() *Call {
	for i := 1; i < len(r.Calls); i++ {
		if before := &r.Calls[i-1]; before.Cause != nil && before.Model != r.Calls[i].Model {
			return before
		}
	}
	return nil
}

// Package trace keeps what a turn sent to its providers and what they replied, for a person to read later.
//
// A [Tap] listens to one call, and a [Recording] gathers the calls of a turn. That is all that a turn
// waits for. The [Recorder]'s own goroutine removes the secrets (clean.go), takes each request
// apart (request.go) and writes a file for the turn (folder.go). [Show] prints those files.
package trace

import (
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Turn is what one file holds.
type Turn struct {
	Ended         time.Time     `json:"ended"`
	Took          time.Duration `json:"took_ns"`
	RequestID     string        `json:"request_id"`
	ID            string        `json:"id,omitempty"` // in its short form
	Thread        string        `json:"thread,omitempty"`
	KeyName       string        `json:"key_name,omitempty"`
	Outcome       string        `json:"outcome"`
	Cause         string        `json:"cause,omitempty"` // why it was not completed
	PrefixChanged string        `json:"prefix_changed,omitempty"`

	Calls        []*Call `json:"calls"`
	CallsLeftOut int     `json:"calls_left_out,omitempty"` // the earliest ones, of a turn that made too many
	LostBefore   int64   `json:"lost_before,omitempty"`    // turns that the process could not keep since its last file
}

// Call is one call to a provider.
type Call struct {
	Model      string `json:"model"`
	Upstream   string `json:"upstream,omitempty"`
	IsSummary  bool   `json:"is_summary,omitempty"`
	KeyNumber  int    `json:"key_number,omitzero"`
	IsFallback bool   `json:"is_fallback,omitempty"`
	IsLink     bool   `json:"is_link,omitempty"`

	Status  int      `json:"status,omitempty"` // 0 if none came
	Error   string   `json:"error,omitempty"`
	Adapted []string `json:"adapted,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	Repairs []string `json:"repairs,omitempty"`

	FirstByte time.Duration `json:"first_byte_ns,omitempty"` // of the reply's body
	Took      time.Duration `json:"took_ns"`

	Usage       *wire.Usage `json:"usage,omitempty"` // nil if the call is not thought to be billed
	IsEstimated bool        `json:"is_estimated,omitempty"`
	IsPriced    bool        `json:"is_priced,omitempty"`
	Cost        float64     `json:"cost,omitempty"`

	Sent    int64   `json:"sent_bytes,omitempty"` // which over a link is less than the request
	Makeup  *Makeup `json:"makeup,omitempty"`
	Request []Part  `json:"request,omitempty"`
	Answer  []Part  `json:"answer,omitempty"` // the items that statefuld made of the reply
	Reply   string  `json:"reply,omitempty"`
	// Gaps say what the trace lacks of this call, and why.
	Gaps []string `json:"gaps,omitempty"`

	tap *Tap // nil once the bodies have been taken from it, or given up
}

// A Part is one field or one item of a body. Each is kept by itself, so that a cut spoils no other.
type Part struct {
	Name string `json:"name"`
	JSON string `json:"json"` // not valid if it was cut
}

const (
	maxCalls    = 1000
	maxTurnSize = 16 << 20 // of the bodies that are kept of one turn
)

// A Recording gathers the calls of one turn. It is for one goroutine.
type Recording struct {
	// Keys and Fields have the client's secrets: its own key, and the credentials of its request's tools.
	Keys   []string
	Fields rawjson.Object

	turn Turn
	size int64 // of what will be kept of the taps
}

// Add takes a call that has ended. In a long turn the earliest calls give way, since the last ones say how it ended.
func (r *Recording) Add(call Call, tap *Tap) {
	if len(r.turn.Calls) == maxCalls {
		r.giveUpBodies(r.turn.Calls[0])
		r.turn.Calls = r.turn.Calls[1:]
		r.turn.CallsLeftOut++
	}
	call.tap, call.Status, call.IsLink, call.IsFallback = tap, tap.Status, tap.IsLink, tap.IsFallback
	call.KeyNumber = tap.KeyNumber
	call.FirstByte, call.Took = tap.firstByte, time.Since(tap.began)
	r.turn.Calls = append(r.turn.Calls, &call)
	for r.size += tap.keptSize(); r.size > maxTurnSize; {
		r.giveUpBodies(r.earliestWithBodies())
	}
}

// HasCalls reports whether any call was added.
func (r *Recording) HasCalls() bool { return len(r.turn.Calls) > 0 }

func (r *Recording) earliestWithBodies() *Call {
	i := 0
	for r.turn.Calls[i].tap == nil {
		i++
	}
	return r.turn.Calls[i]
}

func (r *Recording) giveUpBodies(call *Call) {
	if call.tap != nil {
		r.size -= call.tap.keptSize()
		call.tap, call.Gaps = nil, append(call.Gaps, "its bodies were cut to make room for those of later calls")
	}
}

// weight is about the memory that the recording holds. Its requests share the bytes of one context.
func (r *Recording) weight() int64 {
	var largest int64
	for _, call := range r.turn.Calls {
		if call.tap != nil && call.tap.Request != nil {
			largest = max(largest, call.tap.Request.Len())
		}
	}
	return r.size + largest
}

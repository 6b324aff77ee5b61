// Package fit gets an answer from a model whose window may be too small for the
// context. It does the work of the truncation and context_management fields, and
// writes summaries. Package window chooses what is cut, and this one makes the calls.
package fit

import (
	"context"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// Memory is what one turn's fitting leaves for the turns that continue it. The
// zero value is ready, and it is safe for concurrent use.
type Memory struct {
	cuts     window.Cuts
	counts   window.Memo[int] // the tokens of the call that answered in each response
	searches window.Memo[window.Searched]
}

// Request is a turn's request, with its context rebuilt.
type Request struct {
	Tenant  string
	ID      wire.ID // of its response
	Parent  string  // its previous_response_id
	Fields  rawjson.Object
	Context []wire.Item

	Store *state.Store // It has the token counts that Memory has lost.
	// IsOurs reports whether a field is for statefuld to act on, because the upstream does not take it.
	IsOurs func(field string) bool
}

// A Prompt is what a model is sent for one request.
type Prompt struct {
	Fields rawjson.Object // the request's, less those that statefuld acts on itself
	Items  []wire.Item    // the context, less what a compaction item hides

	memory    *Memory
	request   Request
	truncates bool // old steps may be left out
	compacts  bool // old steps may be summarized
	compactAt int  // the tokens at which they are; 0 waits for an overflow
}

// A Turn makes the calls that a prompt needs, and owns the client's response.
type Turn interface {
	// Ask calls the model, and passes its answer to the client. If tailor is nil, it sends the prompt as it is.
	Ask(ctx context.Context, tailor Tailor) Reply
	// AskAside calls the model, and keeps its answer from the client.
	AskAside(ctx context.Context, fields rawjson.Object, items []wire.Item) Reply
	// Restart takes the last failure of Ask out of the response.
	Restart()
	// LeadWith has the response's output start with an item.
	LeadWith(item []byte)
	// TokensSpent returns what all of the turn's calls have used so far.
	TokensSpent() int
}

// A Tailor gives the request for one model, which is the one that was asked for or a fallback.
type Tailor func(to upstream.Recipient) (fields rawjson.Object, items []wire.Item)

// A Reply is what came of asking the model.
type Reply struct {
	Ending outlet.Ending
	Usage  *wire.Usage // nil if the upstream reported none
	Err    error
	// Overflow is set if Err is a refusal of the request's size, and another call can take this one's place.
	Overflow *failure.Upstream
	// Route names the model that answered, or that gave Overflow. It is empty if there are no routes.
	Route string
}

// NewPrompt works out what the model is to read of a request. An error is for the client.
func (m *Memory) NewPrompt(r Request) (*Prompt, error) {
	p := &Prompt{Fields: r.Fields, memory: m, request: r}
	if err := p.findVisible(); err != nil {
		return nil, err
	}
	return p, p.takeFields()
}

// Answer has the model answer the prompt, and makes the prompt smaller in the ways
// that the request allows until it fits.
func (p *Prompt) Answer(ctx context.Context, t Turn) error {
	switch {
	case p.compacts:
		return p.askCompacting(ctx, t).Err
	case p.truncates:
		return p.askTruncating(ctx, t).Err
	}
	return t.Ask(ctx, nil).Err
}

// findVisible applies the context's last compaction item. Searching all of a long thread
// for it on every turn would cost milliseconds, so it goes on from the parent's search.
func (p *Prompt) findVisible() (err error) {
	r := p.request
	var searched window.Searched
	if parent, isChained := wire.ParseID(r.Parent); isChained {
		searched = p.memory.searches.Recall(r.Tenant, parent)
	}
	p.Items, err = window.VisibleAfter(r.Context, &searched)
	p.memory.searches.Keep(r.Tenant, r.ID, searched)
	return err
}

// takeFields finds out which of the two ways of fitting a context are statefuld's
// to do, and keeps their fields from the upstream.
func (p *Prompt) takeFields() (err error) {
	if p.Fields.Get("truncation").Str() == "auto" && p.request.IsOurs("truncation") {
		p.truncates, p.Fields = true, p.Fields.Without("truncation")
	}
	if management := p.Fields.Get("context_management"); !management.Blank() && p.request.IsOurs("context_management") {
		p.compacts, p.Fields = true, p.Fields.Without("context_management")
		p.compactAt, err = wire.ReadThreshold(management)
	}
	return err
}

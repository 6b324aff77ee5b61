package delta

import (
	"fmt"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Writer writes one response, from any number of steps and items of the caller's own.
// It has no I/O, clock or lock: it and its steps are for one goroutine at a time.
type Writer struct {
	opts Options

	steps   []*Step         // those that have not been discarded
	waiting []rawjson.Value // our own items that are still to be sent
	preface rawjson.Value   // see [Writer.Preface]
	served  rawjson.Object
	outcome wire.Outcome // has a status once the response has ended
	steered bool         // see [Writer.Steer]

	// What the client has been told.
	open      *item
	finished  []*item
	callIDs   map[string]bool
	approvals map[string]string // the id of each approval request, by the upstream's
	eventBuffer
}

// NewWriter returns a Writer for one response.
func NewWriter(o Options) *Writer {
	if len(o.Response) == 0 {
		o.Response = []byte(`{"id":"resp_0","object":"response"}`)
	}
	if o.ItemID == nil {
		o.ItemID = func(_ string, index int) string { return fmt.Sprint("item_", index) }
	}
	return &Writer{opts: o, callIDs: map[string]bool{}, approvals: map[string]string{}}
}

// Start writes response.created and response.in_progress, once. Any other event implies it.
func (w *Writer) Start() {
	if w.started {
		return
	}
	w.started = true
	first := wire.InProgress
	if w.opts.Queued {
		first = wire.Queued
	}
	w.emitResponse("response.created", wire.Outcome{Status: first}, nil)
	w.emitResponse("response.in_progress", wire.Outcome{Status: wire.InProgress}, nil)
}

// Restate writes response.in_progress again if the stream has begun, for a reader that
// must know what [Writer.SetResponse] has changed since.
func (w *Writer) Restate() {
	if w.started {
		w.emitResponse("response.in_progress", wire.Outcome{Status: wire.InProgress}, nil)
	}
}

// Keepalive writes an event that keeps a client waiting through silence.
func (w *Writer) Keepalive() { w.emitAt("keepalive", nil) }

// SetResponse replaces [Options.Response] for the events that are still to come.
func (w *Writer) SetResponse(fields []byte) { w.opts.Response = fields }

// SetServed sets fields that say how the response was served, such as its service_tier.
// A step that ends does this with what its upstream has said.
func (w *Writer) SetServed(fields rawjson.Object) { w.served = w.served.With(fields...) }

// End says how the response has ended. It may be called again, as when a completed
// response cannot be saved. It never finishes an open item.
func (w *Writer) End(outcome wire.Outcome) {
	w.outcome = outcome
	if outcome.Status != wire.Failed {
		w.sendOwn()
	}
}

// Terminal returns the events that have not been flushed, and the terminal one. Call it
// once, and last. A response that has not ended fails.
func (w *Writer) Terminal(at time.Time) [][]byte {
	if w.outcome.Status == "" {
		w.End(failedBy(failure.Newf(failure.Cut, "The upstream's stream was abandoned."), w.outcome.Usage))
	}
	w.emitResponse("response."+w.outcome.Status, w.outcomeAt(at), w.finished)
	return w.Flush()
}

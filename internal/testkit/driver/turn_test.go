package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

// A turn is the record of one request: what the client got, and what the providers saw.
type turn struct {
	*request
	before map[*server]usage

	events   testkit.Turn  // nil without a stream
	response rawjson.Value // nil after a plain error
	failure  rawjson.Value
	lost     error // why the client got no whole reply

	cuts int64 // by the relay

	hasHungUp   bool
	hangUp      context.CancelFunc
	interrupter chan func() // has the way to interrupt, once the response has begun

	mu      sync.Mutex
	calls   []*call
	running sync.WaitGroup

	runsMu sync.Mutex
	runs   []mark // the calls that the hosted tools were given
}

// run sends a request, and waits until its calls have ended.
func (w *world) run(r *request) *turn {
	tn := &turn{request: r, before: map[*server]usage{w.near: w.near.usage()}}
	if w.isLinked() {
		tn.before[w.far] = w.far.usage()
	}
	if r.fault != nil && r.fault.during != nil {
		defer r.fault.during(w)()
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), testkit.Patience)
	defer cancel()
	tn.hangUp, tn.interrupter = cancel, make(chan func(), 2)
	w.current.Store(tn)
	w.allowCuts()
	cutsBefore := w.relay.cuts()
	// The turn of a client that has just hung up may still hold its conversation.
	for tn.lost = r.transport.send(ctx, tn); tn.lost == nil && tn.code() == "conversation_locked"; tn.lost = r.transport.send(ctx, tn) {
		time.Sleep(time.Millisecond)
	}
	tn.hasHungUp = errors.Is(ctx.Err(), context.Canceled)
	tn.mu.Lock()
	defer tn.mu.Unlock()
	tn.running.Wait()
	tn.cuts = w.relay.cuts() - cutsBefore
	return tn
}

// begin records a call, and decides whether the turn's fault strikes it.
func (tn *turn) begin(c *call) (end func()) {
	tn.mu.Lock()
	defer tn.mu.Unlock()
	tn.running.Add(1)
	// A link that has never worked is taken for a wrong URL, so the cuts begin once it has.
	if relay := tn.world.relay; relay != nil && c.model != spare {
		relay.isArmed.Store(true)
	}
	struck := slices.IndexFunc(tn.calls, func(c *call) bool { return c.fault != nil })
	spared := len(slices.DeleteFunc(slices.Clone(tn.calls), func(c *call) bool { return c.refused != "" }))
	tn.runsMu.Lock()
	defer tn.runsMu.Unlock()
	switch f := tn.fault; {
	case f == nil || f.strike == nil || len(tn.runs) < tn.faultStep:
	case struck >= 0 && f.persists && tn.calls[struck].model == c.model:
		c.fault, c.refused = f, ""
	case struck < 0 && c.refused == "" && (spared >= tn.faultAfter || !c.isSummary):
		c.fault = f
	}
	tn.calls = append(tn.calls, c)
	return tn.running.Done
}

func (tn *turn) interrupt() {
	select {
	case interrupt := <-tn.interrupter:
		interrupt()
	case <-time.After(testkit.Patience):
	}
}

func (tn *turn) takeEvents(events testkit.Turn) {
	tn.events, tn.response, tn.failure = events, events.Last().Get("response"), events.Error()
}

// struck returns the turn's fault if that came to pass.
func (tn *turn) struck() *fault {
	if tn.fault != nil && (tn.fault.during != nil || tn.has(func(c *call) bool { return c.fault != nil })) {
		return tn.fault
	}
	return nil
}

func (tn *turn) isSevered() bool { return tn.struck() != nil && tn.fault.severs }

func (tn *turn) has(match func(*call) bool) bool { return slices.ContainsFunc(tn.calls, match) }

func (tn *turn) wasRefused(why proof) bool {
	return tn.has(func(c *call) bool { return c.refused == why })
}

func (tn *turn) status() string { return tn.response.Get("status").Str() }

func (tn *turn) code() string { return tn.failure.Get("code").Str() }

// isKept reports whether the client got a response that it can continue.
func (tn *turn) isKept() bool { return tn.status() == "completed" || tn.status() == "incomplete" }

// isOverBudget goes by the message, because Codex is told with other codes.
func (tn *turn) isOverBudget() bool {
	return strings.Contains(tn.failure.Get("message").Str(), "spent its budget")
}

// saidMarks returns the marks of the texts and calls in the response, apart from those of hosted tools.
func (tn *turn) saidMarks() (said []mark) {
	for item := range tn.response.Get("output").Elements() {
		if kind := item.Get("type").Str(); kind != "web_search_call" && kind != "mcp_call" {
			said = append(said, dialogue(marksIn(item))...)
		}
	}
	return said
}

// forgetUnseenResults is for an interrupt over a link. The far side may be steps ahead, but the response ends where the near side is.
func (tn *turn) forgetUnseenResults() {
	seen := marksIn(tn.response.Get("output"))
	tn.results = slices.DeleteFunc(tn.results, func(m mark) bool { return !slices.Contains(seen, m.as(toolCall)) })
}

func (tn *turn) deltas() testkit.Turn {
	return slices.DeleteFunc(slices.Clone(tn.events), func(e rawjson.Value) bool { return !strings.HasSuffix(e.Get("type").Str(), ".delta") })
}

func (tn *turn) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s sends %v to %s with %v", tn.name, tn.newMarks(), tn.model.name, tn.leeway.fields())
	if tn.wantsSummary {
		text.WriteString(", and asks for a summary")
	}
	if tn.struck() != nil {
		text.WriteString(", fault: " + tn.fault.name)
	}
	if tn.cuts > 0 {
		fmt.Fprintf(&text, ", cuts: %d", tn.cuts)
	}
	for _, c := range tn.calls {
		fmt.Fprintf(&text, "\n    %s", c)
	}
	fmt.Fprintf(&text, "\n    the client got: %s %v", tn.status(), tn.saidMarks())
	if !tn.failure.Blank() {
		fmt.Fprintf(&text, " %.400s", tn.failure)
	}
	if tn.lost != nil {
		fmt.Fprint(&text, " ", tn.lost)
	}
	return text.String()
}

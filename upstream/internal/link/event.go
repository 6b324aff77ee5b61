package link

import (
	"bytes"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// see notes what an event says of the state of the reply.
func (a *answer) see(event rawjson.Value) {
	switch event.Get("type").Str() {
	case "response.created":
		a.hasBegun = true
		a.noteChanges(event.Get("response"))
	case "response.in_progress":
		a.noteChanges(event.Get("response"))
	case codex.LimitsEvent:
		if codex.IsLimitsEvent(event) && rawjson.IsObject(event) {
			a.relayed.Limits = bytes.Clone(event)
		}
	case "response.output_item.added":
		a.hasOutput = true
		if kind := event.Get("item", "type").Str(); kind == wire.MCPCall || kind == wire.SearchCall {
			a.relayed.HasRunTools = true
		}
	case "response.output_item.done":
		a.hasOutput, a.items = true, append(a.items, bytes.Clone(event.Get("item")))
	case "response.completed":
		a.hasEnded, a.isReusable = true, true
		a.complete(event)
	case "response.incomplete":
		a.hasEnded, a.isReusable = true, true
	case "response.failed":
		a.hasEnded, a.isReusable, a.failure = true, true, a.readFailure(event)
	case "error": // Inside a response, a response.failed may still follow.
		a.hasEnded, a.failure = true, a.readFailure(event)
		a.isReusable = !a.hasBegun && !isLost(a.failure)
	}
}

// noteChanges keeps what a far statefuld says of its adaptations and its fallback, for our own client.
func (a *answer) noteChanges(response rawjson.Value) {
	if _, isStatefuld := wire.ParseID(response.Get("id").Str()); !isStatefuld {
		return
	}
	a.relayed = endpoint.Relayed{
		Revision: a.relayed.Revision + 1, Sent: a.relayed.Sent, Limits: a.relayed.Limits, HasRunTools: a.relayed.HasRunTools,
		IsFallback: response.Get("statefuld", "fallback").Kind() == 't', BadImages: response.Get("statefuld", "bad_images").Count(),
	}
	if model := response.Get("model").Str(); model != a.askedModel {
		a.relayed.Model = model
	}
	for name := range response.Get("statefuld", "adapted").Elements() {
		a.relayed.Adapted = append(a.relayed.Adapted, name.Str())
	}
	for name := range response.Get("statefuld", "dropped").Elements() {
		a.relayed.Dropped = append(a.relayed.Dropped, name.Str())
	}
}

func (a *answer) complete(event rawjson.Value) {
	id := event.Get("response", "id").Str()
	if !rawjson.Valid(event) || id == "" || len(id) > maxIDLength {
		return
	}
	// Some upstreams leave the output out of the last event.
	if output := slices.Collect(event.Get("response", "output").Elements()); len(output) > 0 {
		a.hasOutput, a.items = true, output
	}
	a.completed = farResponse{id: id, socket: a.conn.ID()}
	if a.remember != nil {
		a.remember(a.items)
	}
}

// readFailure classifies a failure. A far statefuld has done that already, so its word on an overflow
// stands. So does the decision of one of the last release to stop Codex, in whatever words.
func (a *answer) readFailure(event rawjson.Value) *failure.Upstream {
	response := event.Get("response")
	if response != nil {
		event = response.Get(wire.LinkFailure).Or(rawjson.Object{rawjson.Field("error", response.Get("error"))}.Raw())
	}
	f := failure.Read(0, event).Scrubbed(a.scrub)
	switch {
	case f.Code == codex.CodeStop:
		f.Kind, f.Delay, f.ResetsAt = failure.Refused, 0, time.Time{}
	case f.Kind == failure.Overflow && f.Code != wire.CodeOverflow && a.conn.reachesStatefuld():
		f = f.Unproven()
	}
	f.Relayed = true
	f.Usage, _ = wire.ReadUsage(response.Get("usage"))
	return f
}

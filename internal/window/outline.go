// Package window decides what a model reads of a context that is too large for
// it. It calls no model and no store: it only looks at items and chooses.
//
// outline.go finds the steps of a context, and estimate.go guesses sizes. The
// cut*.go files leave old steps out. compaction.go puts a summary in their
// place, visible.go reads such a context again, counts.go says when one is due,
// and transcript.go parts what is too large to summarize at once.
package window

import (
	"cmp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Role is the part that an item plays in its context.
type Role uint8

// The roles.
const (
	Standing Role = iota // system text, tools and settings, which hold for all that follows them
	User                 // a message to the model
	Summary              // a compaction item
	Model                // what the model wrote: a message, reasoning or a call
	Result               // the answer to a call
	Listing              // the tools of an MCP server, which are offered whether or not the item is kept
)

// An Outline says how a context is built.
type Outline struct {
	Roles []Role // of each item
	// Starts are the positions at which steps begin, in order, and the first is 0.
	// A step is a message to the model, or one answer of the model's with the results
	// of its calls. A call and its result are always in the same step.
	Starts []int
	// LatestUser is the position of the last user message, or -1 if there is none.
	LatestUser int
}

// Read outlines a context.
func Read(items []wire.Item) Outline {
	o := Outline{Roles: make([]Role, len(items)), LatestUser: -1}
	calls := map[string]int{} // the position of the latest call with each id
	previous := User          // the role of the last item that was neither Standing nor a Listing
	for i, item := range items {
		h := wire.HeaderOf(item.JSON)
		role := roleOf(h)
		// An item that holds both a call and its result ends a step of the model's, or is one.
		startsStep := role == User || role == Summary || role == Model && previous != Model
		if holdsResult(h, item.JSON) {
			role = Result
		}
		if i == 0 || startsStep {
			o.Starts = append(o.Starts, i)
		}
		switch role {
		case User:
			o.LatestUser = i
		case Model:
			calls[cmp.Or(h.CallID, h.ID)] = i
			delete(calls, "")
		}
		if call, found := calls[answeredBy(h, role, item.JSON)]; found {
			o.joinStepsAfter(call)
		}
		o.Roles[i] = role
		if role != Standing && role != Listing {
			previous = role
		}
	}
	return o
}

// joinStepsAfter makes all that follows a position part of its step.
func (o *Outline) joinStepsAfter(position int) {
	end, _ := slices.BinarySearch(o.Starts, position+1)
	o.Starts = o.Starts[:end]
}

// startOf returns where the step begins that holds a position.
func (o Outline) startOf(position int) int {
	after, _ := slices.BinarySearch(o.Starts, position+1)
	return o.Starts[after-1]
}

func roleOf(h wire.Header) Role {
	switch {
	case h.Type == wire.Message && (h.Role == "system" || h.Role == "developer"),
		h.Type == wire.AdditionalTools, h.Type == wire.ConfigurationUpdate:
		return Standing
	case h.Type == wire.Message && h.Role != "assistant", h.Type == wire.AgentMessage:
		return User
	case h.Type == wire.Compaction:
		return Summary
	case h.Type == wire.MCPListing:
		return Listing
	case strings.HasSuffix(h.Type, "_output"), h.Type == wire.ApprovalResponse:
		return Result
	}
	return Model
}

// holdsResult reports whether an item has a call of a hosted tool together with its result.
func holdsResult(h wire.Header, item rawjson.Value) bool {
	return h.Type == wire.MCPCall || h.Type == wire.Reasoning && seal.IsCarrier(item)
}

// answeredBy returns the id of the call that an item answers, or "". Most results have
// a call_id, but an approval and the MCP call that it permits name the request for it.
func answeredBy(h wire.Header, role Role, item rawjson.Value) string {
	if role == Result && !strings.HasPrefix(h.Type, "mcp_") {
		return cmp.Or(h.CallID, h.ID)
	}
	return wire.ApprovalNamedBy(h, item)
}

// foundTools returns the tools that the result of a tool search has given the
// model, as an item that can stand alone. It returns nil for any other item. The
// model may go on calling those tools when the search itself is no longer read.
func foundTools(item rawjson.Value) rawjson.Value {
	if item.Get("type").Str() != wire.ToolSearchOutput || item.Get("tools").Blank() {
		return nil
	}
	return toolsItem(item.Get("tools"))
}

func toolsItem(tools rawjson.Value) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", wire.AdditionalTools), rawjson.Text("role", "developer"), rawjson.Field("tools", tools)}.Raw()
}

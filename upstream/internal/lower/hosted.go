package lower

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

// The model made a tool that statefuld ran by calling a function. This file turns the items
// that the client was given back into those calls and their outputs, in that turn and all later ones.

// unfold returns the items that a model reads in the place of one of the context. isUnfolded is false for
// an item that stands for itself. keepsMCP says that the upstream takes the items of MCP as they are.
func (r *Request) unfold(position int, keepsMCP bool) (items []rawjson.Value, isUnfolded bool, err error) {
	item := r.Context[position].JSON
	itemType := item.Get("type").Str()
	isCarrier := itemType == wire.Reasoning && seal.IsCarrier(item)
	if (isCarrier || itemType == wire.SearchCall || itemType == wire.MCPCall) && !r.step.Has(position) {
		if r.step, err = tools.SealedStepAt(r.Context, position); err != nil {
			return nil, true, errDamagedSeal
		}
	}
	switch {
	case isCarrier:
		return r.sealedItems(keepsMCP), true, nil
	case itemType == wire.SearchCall: // A provider's own search has no call in a carrier.
		return nil, r.step != nil && slices.ContainsFunc(r.step.Calls, func(c seal.Call) bool { return !c.IsMCP }), nil
	case keepsMCP:
		return nil, false, nil
	case itemType == wire.MCPCall && r.step != nil && slices.Contains(r.step.ItemOf, position) && !isApproved(item):
		return nil, true, nil // Its carrier puts it beside the other calls of its step.
	default:
		items, isUnfolded = r.mcpItems(itemType, item)
		return items, isUnfolded, nil
	}
}

func isApproved(mcpCall rawjson.Value) bool { return mcpCall.Get(wire.ApprovalReference).Str() != "" }

// Unfolded returns a request's context for an upstream that keeps state, but is no statefuld.
// It returns nil if the context has no carrier.
func (r *Request) Unfolded() (context []wire.Item) {
	if !slices.ContainsFunc(r.Context, func(item wire.Item) bool { return seal.IsCarrier(item.JSON) }) {
		return nil
	}
	for position, item := range r.Context {
		items, isUnfolded, err := r.unfold(position, true)
		if !isUnfolded || err != nil {
			context = append(context, item)
		}
		for _, unfolded := range items {
			context = append(context, wire.Item{JSON: unfolded})
		}
	}
	return context
}

// sealedItems unfolds the carrier of r.step. All the calls come before the outputs, since they were one step.
func (r *Request) sealedItems(keepsMCP bool) []rawjson.Value {
	if r.step == nil {
		return nil
	}
	var calls, outputs []rawjson.Value
	for i, c := range r.step.Calls {
		if c.IsMCP {
			at := r.step.ItemOf[i]
			if keepsMCP || at < 0 || isApproved(r.Context[at].JSON) {
				continue
			}
			c.Name, c.Output = r.Hosted.SentName(c.Name), tools.ReadMCPCall(r.Context[at].JSON).Output
		}
		calls, outputs = append(calls, callItem(c.ID, c.Name, c.Arguments)), append(outputs, outputItem(c.ID, c.Output))
	}
	return append(calls, outputs...)
}

// mcpItems unfolds an item of MCP. A call that needed approval was made where that was asked for.
// Its output is the user's refusal, or the mcp_call that followed the approval.
func (r *Request) mcpItems(itemType string, item rawjson.Value) (items []rawjson.Value, isMCP bool) {
	switch itemType {
	case wire.MCPListing:
	case wire.ApprovalRequest:
		asked := tools.ReadMCPCall(item)
		items = append(items, callItem(callIDFor(item.Get("id").Str()), r.Hosted.SentName(asked.Name), asked.Arguments))
	case wire.ApprovalResponse:
		if refusal := tools.ReadMCPRefusal(item); refusal != "" {
			items = append(items, outputItem(callIDFor(item.Get(wire.ApprovalReference).Str()), refusal))
		}
	case wire.MCPCall:
		made, approval := tools.ReadMCPCall(item), item.Get(wire.ApprovalReference).Str()
		id := callIDFor(cmp.Or(approval, made.Name+made.Arguments))
		if approval == "" || !r.asksApproval(approval) {
			items = append(items, callItem(id, r.Hosted.SentName(made.Name), made.Arguments))
		}
		items = append(items, outputItem(id, made.Output))
	default:
		return nil, false
	}
	return items, true
}

// asksApproval reports whether the context has the approval request with an id.
func (r *Request) asksApproval(id string) bool {
	if r.approvals == nil {
		r.approvals = map[string]bool{}
		for _, item := range r.Context {
			if item.JSON.Get("type").Str() == wire.ApprovalRequest {
				r.approvals[item.JSON.Get("id").Str()] = true
			}
		}
	}
	return r.approvals[id]
}

// callIDFor makes an id for a call whose item has none.
func callIDFor(seed string) string { return fmt.Sprintf("call_%.12x", sha256.Sum256([]byte(seed))) }

func callItem(id, name, arguments string) rawjson.Value {
	return rawjson.Object{
		rawjson.Text("type", wire.FunctionCall), rawjson.Text("call_id", id), rawjson.Text("name", name), rawjson.Text("arguments", arguments),
	}.Raw()
}

func outputItem(id, output string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", wire.FunctionCallOutput), rawjson.Text("call_id", id), rawjson.Text("output", output)}.Raw()
}

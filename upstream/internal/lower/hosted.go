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

// maxRun bounds the search for a carrier. It is above the number of calls that one response can run.
const maxRun = 256

// unfold returns the items that a model reads in the place of one of the context. isUnfolded is false for
// an item that stands for itself. keepsMCP says that the upstream takes the items of MCP as they are.
func (r *Request) unfold(position int, keepsMCP bool) (items []rawjson.Value, isUnfolded bool, err error) {
	item := r.Context[position].JSON
	switch itemType := item.Get("type").Str(); {
	case itemType == wire.Reasoning && seal.IsCarrier(item):
		calls, err := seal.OpenCalls(item)
		if err != nil {
			return nil, true, errDamagedSeal
		}
		return sealedItems(calls), true, nil
	case itemType == wire.SearchCall:
		return nil, r.isBeforeCarrier(position), nil
	case keepsMCP:
		return nil, false, nil
	default:
		items, isUnfolded = r.mcpItems(itemType, item)
		return items, isUnfolded, nil
	}
}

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

// sealedItems puts all the calls before the outputs, since they were one step.
func sealedItems(calls []seal.Call) (items []rawjson.Value) {
	for _, c := range calls {
		items = append(items, callItem(c.ID, c.Name, c.Arguments))
	}
	for _, c := range calls {
		items = append(items, outputItem(c.ID, c.Output))
	}
	return items
}

// isBeforeCarrier tells a search of ours from a provider's own. Clients drop ids, but keep the order.
func (r *Request) isBeforeCarrier(position int) bool {
	for _, item := range r.Context[position:min(len(r.Context), position+maxRun)] {
		if itemType := item.JSON.Get("type").Str(); itemType != wire.SearchCall && itemType != wire.MCPCall && itemType != wire.ApprovalRequest {
			return seal.IsCarrier(item.JSON)
		}
	}
	return false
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

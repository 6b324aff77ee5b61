package tools

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// maxRun bounds the search for a carrier. It is above the number of calls that one response can run.
const maxRun = 256

// A SealedStep is the items of the hosted calls of one step, with the carrier that follows them.
type SealedStep struct {
	Start, Carrier int // positions in the context
	Calls          []seal.Call
	// ItemOf has, for each of Calls, the position of its mcp_call. That is -1 for a search, and if the client has left the item out.
	ItemOf []int
}

// SealedStepAt returns the step that has a position of a context, or nil if no carrier ends
// the calls there. Clients drop ids, but keep the order. An error is for a damaged seal.
func SealedStepAt(context []wire.Item, position int) (*SealedStep, error) {
	s := &SealedStep{Start: position, Carrier: position}
	for s.Carrier < min(len(context)-1, position+maxRun) && isHostedCall(context[s.Carrier].JSON) {
		s.Carrier++
	}
	var err error
	if s.Calls, err = seal.OpenCalls(context[s.Carrier].JSON); s.Calls == nil {
		return nil, err
	}
	unpaired := map[Exchange][]int{}
	for s.Start = s.Carrier; s.Start > max(0, position-maxRun) && isHostedCall(context[s.Start-1].JSON); s.Start-- {
		if item := context[s.Start-1].JSON; item.Get("type").Str() == wire.MCPCall {
			call := mcpExchange(item, "")
			unpaired[call] = append(unpaired[call], s.Start-1)
		}
	}
	s.ItemOf = slices.Repeat([]int{-1}, len(s.Calls))
	for i, sealed := range slices.Backward(s.Calls) {
		if call := (Exchange{Name: sealed.Name, Arguments: sealed.Arguments}); sealed.IsMCP && len(unpaired[call]) > 0 {
			s.ItemOf[i], unpaired[call] = unpaired[call][0], unpaired[call][1:]
		}
	}
	return s, nil
}

func isHostedCall(item rawjson.Value) bool {
	itemType := item.Get("type").Str()
	return itemType == wire.SearchCall || itemType == wire.MCPCall || itemType == wire.ApprovalRequest
}

// Has reports whether a position is in the step. s may be nil.
func (s *SealedStep) Has(position int) bool {
	return s != nil && s.Start <= position && position <= s.Carrier
}

// SealMCPCall returns what a carrier holds for an mcp_call. callID is the model's, or "" for a call that an approval has started.
func SealMCPCall(item rawjson.Value, callID string) seal.Call {
	made := mcpExchange(item, item.Get("output").Str())
	return seal.Call{ID: cmp.Or(callID, item.Get("id").Str()), Name: made.Name, Arguments: made.Arguments, Output: made.Output, IsMCP: true}
}

// RestoreMCPOutputs gives each mcp_call that has no output the copy in its carrier.
// OpenAI's Agents SDK for JavaScript leaves the outputs out of the history that it sends.
func RestoreMCPOutputs(items []wire.Item) {
	var step *SealedStep
	for position, item := range items {
		if item.JSON.Get("type").Str() != wire.MCPCall || item.JSON.Get("output") != nil {
			continue
		}
		if !step.Has(position) {
			var err error
			if step, err = SealedStepAt(items, position); err != nil {
				return // A damaged seal is refused when the model is asked.
			}
		}
		if step == nil {
			continue
		}
		if i := slices.Index(step.ItemOf, position); i >= 0 {
			items[position].JSON = item.JSON.Object().With(rawjson.Text("output", step.Calls[i].Output)).Raw()
		}
	}
}

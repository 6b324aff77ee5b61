package turn

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// checkRepeats refuses an input item that the context already has, by its id and
// type, since the model would read it twice. The context is read only if the
// input has an id to look for, which new input seldom does.
func (t *turn) checkRepeats() error {
	context := t.draft.Context()
	if len(context) == 0 {
		return nil
	}
	indexes, hasOurs := t.inputIndexesByID()
	for i := 0; i < len(context) && len(indexes) > 0; i++ {
		ids := [3]string{context[i].JSON.Get("id").Str()}
		if hasOurs { // Spelling out the ids that we gave takes time, and no other id can match those.
			ids = context[i].KnownIDs()
		}
		for _, id := range ids {
			index, found := indexes[id]
			if found && wire.HeaderOf(context[i].JSON).Type == wire.HeaderOf(t.input[index].JSON).Type {
				return wire.BadParam(fmt.Sprintf("input[%d].id", index),
					"is a duplicate: the item %.100q is already in the context that this request continues. Send only the new items.", id)
			}
		}
	}
	return nil
}

// inputIndexesByID returns the input items that could be repeats, and whether any has an id of ours.
// Codex puts an id of its own on every new item, so of its items only those that we made count.
// On a conversation, a reference is the way to bring up one of its items again.
func (t *turn) inputIndexesByID() (indexes map[string]int, hasOurs bool) {
	indexes = map[string]int{}
	for i, item := range t.request.Input {
		id := item.Get("id").Str()
		if id != "" && t.request.Conversation != "" && wire.HeaderOf(item).Type == wire.ItemReference {
			continue
		}
		if item.Get("type").Str() == wire.LocalShellOutput && wire.HeaderOf(item).NeedsID() {
			continue // Its id is a call id, and some models use the same ones in every answer.
		}
		_, _, isOurs := wire.ParseItemID(id)
		if isOurs || id != "" && !t.policy.NamesItems {
			indexes[id], hasOurs = i, hasOurs || isOurs
		}
	}
	return indexes, hasOurs
}

// checkOutputs refuses a tool output that answers no call. It looks backwards
// from the end of the context, where the calls nearly always are.
func checkOutputs(context, input []wire.Item) error {
	unanswered := map[string]int{} // the index of an output, by its call id
	for i, item := range slices.Backward(input) {
		if h := wire.HeaderOf(item.JSON); h.IsOutput() {
			unanswered[h.CallID] = i
		} else if h.IsCall() {
			delete(unanswered, h.CallID)
		}
	}
	for i := len(context) - 1; i >= 0 && len(unanswered) > 0; i-- {
		if h := wire.HeaderOf(context[i].JSON); h.IsCall() {
			delete(unanswered, h.CallID)
		}
	}
	if len(unanswered) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Values(unanswered)))
	return wire.BadParam(fmt.Sprintf("input[%d].call_id", first), "is wrong: no tool call found for the output with call_id %.100q.",
		wire.HeaderOf(input[first].JSON).CallID)
}

// checkSize calls a context past the limit an overflow, so that Codex compacts.
// /responses/compact is the way out of that, and stores nothing, so it has no limit.
func (t *turn) checkSize() error {
	if t.call.Compact {
		return nil
	}
	var size int64
	for _, item := range t.context {
		size += int64(len(item.JSON))
	}
	if size > t.MaxSize || len(t.context) > wire.MaxItems {
		return wire.Errorf(http.StatusBadRequest, wire.CodeOverflow, "The context has %d bytes in %d items. statefuld's limits are %d bytes and %d items.",
			size, len(t.context), t.MaxSize, wire.MaxItems).On("input").With(wire.HintSizeLimit)
	}
	return nil
}

package turn

import (
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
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
	indexes := t.inputIndexesByID()
	for i := 0; i < len(context) && len(indexes) > 0; i++ {
		earlier := rawjson.Value(context[i].JSON)
		id := earlier.Get("id").Str()
		index, found := indexes[id]
		if found && wire.HeaderOf(earlier).Type == wire.HeaderOf(t.input[index].JSON).Type {
			return wire.BadParam(fmt.Sprintf("input[%d].id", index),
				"is a duplicate: the item %.100q is already in the context that this request continues. Send only the new items.", id)
		}
	}
	return nil
}

// inputIndexesByID returns the input items that could be repeats. Codex puts an
// id of its own on every new item, so of its items only those that we made count.
// On a conversation, a reference is the way to bring up one of its items again.
func (t *turn) inputIndexesByID() map[string]int {
	indexes := map[string]int{}
	for i, item := range t.request.Input {
		id := item.Get("id").Str()
		if id != "" && t.request.Conversation != "" && wire.HeaderOf(item).Type == wire.ItemReference {
			continue
		}
		if item.Get("type").Str() == wire.LocalShellOutput && wire.HeaderOf(item).NeedsID() {
			continue // Its id is a call id, and some models use the same ones in every answer.
		}
		_, _, isOurs := wire.ParseItemID(id)
		if isOurs || id != "" && !t.isCodex() {
			indexes[id] = i
		}
	}
	return indexes
}

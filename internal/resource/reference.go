package resource

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// Resolve returns the items of a parameter, with each item_reference replaced by
// its item. A short request can refer to far more than any context may hold, so it
// stops as soon as the items pass the limit. conversationID is "" if the request names none.
func (t Tenant) Resolve(ctx context.Context, conversationID, param string, raws []rawjson.Value) ([]wire.Item, error) {
	items := make([]wire.Item, len(raws))
	referred := map[string]wire.Item{}
	var size int64
	for i, raw := range raws {
		h := wire.HeaderOf(raw)
		if h.Type != wire.ItemReference && !lacksOutput(h, raw) {
			items[i].JSON = raw
			continue
		}
		if _, known := referred[h.ID]; !known {
			item, err := t.findItem(ctx, conversationID, h.ID, fmt.Sprintf("%s[%d].id", param, i))
			if err != nil && (h.Type == wire.ItemReference || wire.AsError(err).Status >= http.StatusInternalServerError) {
				return nil, err
			}
			referred[h.ID] = item.Under(h.ID) // It is the same item, so it keeps that id.
		}
		if items[i] = referred[h.ID]; items[i].JSON == nil {
			items[i].JSON = raw
		}
		size += int64(len(items[i].JSON))
		if size > t.MaxSize {
			return nil, wire.Errorf(http.StatusBadRequest, wire.CodeOverflow,
				"The items that '%s' refers to add up to more than the limit of %d bytes.", param, t.MaxSize).On(param).With(wire.HintSizeLimit)
		}
	}
	return items, nil
}

// lacksOutput reports whether an item is a stored MCP call of ours that has come back without its output. OpenAI's
// Agents SDK for JavaScript sends them so. Such an item is read as a reference, for as long as the store has it.
func lacksOutput(h wire.Header, item rawjson.Value) bool {
	if h.Type != wire.MCPCall || item.Get("output") != nil {
		return false
	}
	owner, _, isOurs := wire.ParseItemID(h.ID)
	return isOurs && owner.Class == wire.Stored
}

// findItem returns the item that the reference at param names. It looks in the conversation first, where
// it also finds an item by the id that a client gave it, or one of a response which has since expired.
func (t Tenant) findItem(ctx context.Context, conversationID, itemID, param string) (wire.Item, error) {
	if conversationID != "" {
		item, err := t.Store.ConversationItem(ctx, t.Name, conversationID, itemID)
		if !errors.Is(err, state.ErrNoItem) {
			return item, Explain(err, "Conversation", conversationID)
		}
	}
	item, err := t.Store.Item(ctx, t.Name, itemID)
	if err != nil {
		return item, wire.AsError(Explain(err, "Item", itemID)).On(param)
	}
	return item, nil
}

package resource

import (
	"context"
	"fmt"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// Resolve returns the items of a parameter, with each item_reference replaced by
// its item. A short request can refer to far more than any context may hold, so it
// stops as soon as the items pass the limit.
func (t Tenant) Resolve(ctx context.Context, param string, raws []rawjson.Value) ([]state.Item, error) {
	items := make([]state.Item, len(raws))
	referred := map[string]state.Item{}
	var size int64
	for i, raw := range raws {
		h := wire.HeaderOf(raw)
		if h.Type != wire.ItemReference {
			items[i].JSON = raw
			continue
		}
		if _, known := referred[h.ID]; !known {
			item, err := t.Store.Item(ctx, t.Name, h.ID)
			if err != nil {
				return nil, wire.AsError(Explain(err, "Item", h.ID)).On(fmt.Sprintf("%s[%d].id", param, i))
			}
			referred[h.ID] = item
		}
		items[i] = referred[h.ID]
		size += int64(len(items[i].JSON))
		if size > t.MaxSize {
			return nil, wire.Errorf(http.StatusBadRequest, wire.CodeOverflow,
				"The items that '%s' refers to add up to more than the limit of %d bytes.", param, t.MaxSize).On(param).With(wire.HintSizeLimit)
		}
	}
	return items, nil
}

package resource

import (
	"context"
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// Resolve returns the items of a parameter, with each item_reference replaced by its item.
func (t Tenant) Resolve(ctx context.Context, param string, raws []rawjson.Value) ([]state.Item, error) {
	items := make([]state.Item, len(raws))
	referred := map[string]state.Item{}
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
	}
	return items, nil
}

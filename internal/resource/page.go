package resource

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

const defaultLimit, maxLimit = 20, 100

// ParsePage reads the limit, order and after parameters.
func ParsePage(query url.Values) (state.Page, error) {
	order := query.Get("order")
	p := state.Page{Limit: defaultLimit, Descending: order != "asc", After: query.Get("after")}
	if query.Has("order") && order != "asc" && order != "desc" {
		return p, wire.BadParam("order", `must be "asc" or "desc".`)
	}
	if query.Has("limit") {
		limit, err := strconv.Atoi(query.Get("limit"))
		if err != nil || limit < 1 || limit > maxLimit {
			return p, wire.BadParam("limit", "must be a whole number from 1 to %d.", maxLimit)
		}
		p.Limit = limit
	}
	return p, nil
}

// InputItems returns a page of the context that a response was made from.
func (t Tenant) InputItems(ctx context.Context, id string, page state.Page) (rawjson.Value, error) {
	entries, more, err := t.Store.InputPage(ctx, t.Name, id, page)
	return list(entries, more), explainPage(err, page, "Response", id)
}

// ConversationItems returns a page of a conversation's items.
func (t Tenant) ConversationItems(ctx context.Context, id string, page state.Page) (rawjson.Value, error) {
	entries, more, err := t.Store.ConversationPage(ctx, t.Name, id, page)
	return list(entries, more), explainPage(err, page, "Conversation", id)
}

func explainPage(err error, page state.Page, thing, id string) error {
	if errors.Is(err, state.ErrNoItem) {
		return wire.AsError(Explain(state.ErrNotFound, "Item", page.After)).On("after")
	}
	return Explain(err, thing, id)
}

// list returns a list object. It joins the items as they are: an encoder would
// refuse one that the list puts past its limit on nesting.
func list(entries []state.Entry, more bool) rawjson.Value {
	data := make([]rawjson.Value, len(entries))
	for i, e := range entries {
		data[i] = wire.FullForm(e.JSON, e.ID)
	}
	first, last := rawjson.Value("null"), rawjson.Value("null")
	if len(entries) > 0 {
		first, last = rawjson.Quote(entries[0].ID), rawjson.Quote(entries[len(entries)-1].ID)
	}
	return rawjson.Object{
		rawjson.Text("object", "list"),
		rawjson.Field("data", rawjson.Array(data...)),
		rawjson.Field("first_id", first),
		rawjson.Field("last_id", last),
		rawjson.Field("has_more", rawjson.Marshal(more)),
	}.Raw()
}

package resource

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

const defaultLimit, maxLimit = 20, 100

// Page selects a part of a list of items.
type Page struct {
	limit     int
	ascending bool
	after     string
}

// ParsePage reads the limit, order and after parameters.
func ParsePage(query url.Values) (Page, error) {
	p := Page{limit: defaultLimit, ascending: query.Get("order") == "asc", after: query.Get("after")}
	if query.Has("order") && !p.ascending && query.Get("order") != "desc" {
		return p, wire.BadParam("order", `must be "asc" or "desc".`)
	}
	if query.Has("limit") {
		var err error
		if p.limit, err = strconv.Atoi(query.Get("limit")); err != nil || p.limit < 1 || p.limit > maxLimit {
			return p, wire.BadParam("limit", "must be a whole number from 1 to %d.", maxLimit)
		}
	}
	return p, nil
}

// of returns the page of entries, which are oldest first.
func (p Page) of(entries []state.Entry) (rawjson.Value, error) {
	if !p.ascending {
		slices.Reverse(entries)
	}
	if p.after != "" {
		at := indexOf(entries, p.after)
		if at < 0 {
			return nil, wire.BadParam("after", "names no item in this list.")
		}
		entries = entries[at+1:]
	}
	return list(entries[:min(p.limit, len(entries))], len(entries) > p.limit), nil
}

func indexOf(entries []state.Entry, id string) int {
	return slices.IndexFunc(entries, func(e state.Entry) bool { return e.ID == id })
}

func list(entries []state.Entry, more bool) rawjson.Value {
	page := struct {
		Object  string          `json:"object"`
		Data    []rawjson.Value `json:"data"`
		FirstID *string         `json:"first_id"`
		LastID  *string         `json:"last_id"`
		HasMore bool            `json:"has_more"`
	}{Object: "list", HasMore: more}
	for i, e := range entries {
		page.Data = append(page.Data, wire.FullForm(e.JSON, e.ID))
		page.FirstID, page.LastID = &entries[0].ID, &entries[i].ID
	}
	return rawjson.Marshal(page)
}

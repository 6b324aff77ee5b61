package httpapi

import (
	"encoding/json"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/upstream"
)

// models lists the models that the caller may use.
func (s *Server) models(r *request) (rawjson.Value, error) {
	all, err := s.upstream.Models(r.ctx, r.caller.headerForUpstream(r.Request().Header))
	if err != nil {
		return nil, err
	}
	list, member := rawjson.Value(all).Object(), r.member()
	allowed := slices.DeleteFunc(slices.Collect(list.Get("data").Elements()), func(entry rawjson.Value) bool {
		return member.CheckModel(entry.Get("id").Str()) != nil
	})
	for i, entry := range allowed {
		allowed[i] = withPrice(s.withSearch(r.withWindow(entry)), member)
	}
	return list.With(rawjson.Field("data", rawjson.Array(allowed...))).Raw(), nil
}

// model returns one model. Its id may hold a slash, so it is all the rest of the path.
func (s *Server) model(r *request) (rawjson.Value, error) {
	entry, err := s.upstream.Model(r.ctx, r.caller.headerForUpstream(r.Request().Header), r.Param("*"))
	if err != nil {
		return nil, err
	}
	return withPrice(s.withSearch(r.withWindow(entry)), r.member()), r.member().CheckModel(rawjson.Value(entry).Get("id").Str())
}

// withWindow corrects a model's entry by the window that a refusal has named to this caller.
func (r *request) withWindow(entry rawjson.Value) rawjson.Value {
	listed := entry.Get("context_window").Count()
	if size := r.server.upstream.WindowOf(r.caller.tenant, entry.Get("id").Str(), listed); size != listed {
		return entry.Object().With(rawjson.Field("context_window", rawjson.Int(size))).Raw()
	}
	return entry
}

// withPrice adds a model's price to its entry, if it has one here.
func withPrice(entry rawjson.Value, member team.Member) rawjson.Value {
	price, isPriced := member.Price(entry.Get("id").Str())
	if text, err := json.Marshal(price); isPriced && err == nil {
		return entry.Object().With(rawjson.Field(team.PriceField, text)).Raw()
	}
	return entry
}

// withSearch says in a model's entry that this server or the provider searches the web for it. A link's entry has the far side's word.
func (s *Server) withSearch(entry rawjson.Value) rawjson.Value {
	searcher := s.upstream.SearcherOf(entry.Get("id").Str())
	if searcher == upstream.FarSideSearches || searcher == upstream.CallerSearches && !s.web.CanSearch() {
		return entry
	}
	return entry.Object().With(rawjson.Field("web_search", rawjson.Value("true"))).Raw()
}

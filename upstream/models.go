package upstream

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Models returns a list of models as JSON: those of the [Routes] in their order,
// and then those of the default provider. A provider that has no list adds none.
func (c *Client) Models(ctx context.Context, clientHeader http.Header) ([]byte, error) {
	t := c.table.Load()
	listings := t.listings(ctx, t.providers, clientHeader)
	var entries []rawjson.Value
	for _, r := range t.routes {
		entries = append(entries, r.describe(listings[r.provider]))
	}
	var list rawjson.Object
	if rest := listings[t.catchAll]; rest != nil {
		if rest.err != nil && len(entries) == 0 {
			return nil, rest.err
		}
		for _, entry := range rest.entries {
			if t.byName[entry.Get("id").Str()] == nil {
				entries = append(entries, t.catchAll.completed(entry.Object()))
			}
		}
		if t.passesThrough {
			list = rest.whole.Object() // It may have more than the list, such as a catalog for Codex.
		}
	}
	return list.With(rawjson.Text("object", "list"), rawjson.Field("data", rawjson.Array(entries...))).Raw(), nil
}

// Model returns one entry of [Client.Models], by its id or an alias.
func (c *Client) Model(ctx context.Context, clientHeader http.Header, id string) ([]byte, error) {
	t := c.table.Load()
	r, err := t.find(id)
	if err != nil {
		return nil, err
	}
	l := t.listings(ctx, []*provider{r.provider}, clientHeader)[r.provider]
	switch {
	case t.byName[id] != nil:
		return r.describe(l), nil
	case l.byID[id] != nil:
		return r.provider.completed(l.byID[id].Object()), nil
	}
	return nil, cmp.Or(l.err, t.notFound(id))
}

// A Searcher is who would run the tool web_search for a model.
type Searcher int

const (
	// CallerSearches is for a provider that is not known to search. The caller runs the tool, if it can.
	CallerSearches Searcher = iota
	// ProviderSearches is for a provider whose profile says that it searches by itself.
	ProviderSearches
	// FarSideSearches is for a link, whose far side says in its list of models whether it can.
	FarSideSearches
)

// SearcherOf returns who would search the web for a model, which need not be listed.
func (c *Client) SearcherOf(model string) Searcher {
	switch r, err := c.table.Load().find(model); {
	case err != nil:
	case r.provider.kind.KeepsState:
		return FarSideSearches
	case r.provider.profile.Searches:
		return ProviderSearches
	}
	return CallerSearches
}

// listings asks some providers for their lists, all at once. Routes that pass through
// have no list of their own to serve meanwhile, so they get a fresh one, however long it takes.
func (t *table) listings(ctx context.Context, providers []*provider, client http.Header) map[*provider]*listing {
	get := (*provider).listing
	if t.passesThrough {
		get = (*provider).fetchListing
	}
	var mu sync.Mutex
	var askers sync.WaitGroup
	all := map[*provider]*listing{}
	for _, p := range providers {
		askers.Go(func() {
			l := get(p, ctx, client)
			mu.Lock()
			defer mu.Unlock()
			all[p] = l
		})
	}
	askers.Wait()
	return all
}

// facts are the members that an entry has besides OpenAI's, where they are known.
type facts struct {
	ContextWindow   int      `json:"context_window,omitzero"`
	MaxOutputTokens int      `json:"max_output_tokens,omitzero"`
	InputModalities []string `json:"input_modalities,omitempty"`
	Efforts         []string `json:"efforts,omitempty"`
	Description     string   `json:"description,omitzero"`
}

var factNames = []string{"context_window", "max_output_tokens", "input_modalities", "efforts", "description", "web_search", "tool_search"}

// describe returns the entry of a model of the routes. What they do not say of it
// comes from its provider's list.
func (r *route) describe(l *listing) rawjson.Value {
	listed := l.byID[r.UpstreamModel].Object()
	entry := rawjson.Object{rawjson.Text("id", r.Name), rawjson.Field("created", listed.Get("created"))}
	for _, name := range factNames {
		entry = append(entry, rawjson.Field(name, listedFact(listed, name)))
	}
	if r.NoToolSearch {
		entry = entry.With(rawjson.Field("tool_search", rawjson.Value("false")))
	}
	given := facts{r.ContextWindow, r.MaxOutputTokens, r.InputModalities, r.Efforts, r.Description}
	return r.provider.completed(entry.With(rawjson.Marshal(given).Object()...))
}

// completed returns an entry with OpenAI's fields, and with its facts under our names for them.
func (p *provider) completed(entry rawjson.Object) rawjson.Value {
	entry = entry.With(
		rawjson.Text("object", "model"),
		rawjson.Field("created", entry.Get("created").Or(rawjson.Int(0))),
		rawjson.Field("owned_by", entry.Get("owned_by").Or(rawjson.Quote(p.Name))),
	)
	for _, name := range factNames {
		entry = entry.With(rawjson.Field(name, listedFact(entry, name).Or(entry.Get(name))))
	}
	return entry.Raw()
}

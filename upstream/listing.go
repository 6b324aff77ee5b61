package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	maxListSize = 16 << 20
	maxListings = 64 // a provider that gets each client's own key may list other models for each
	listingLife = 5 * time.Minute

	// A list is a help and not a need, so the wait for one is short, and after a
	// failure it is not asked for again at once.
	listWait, failedListingLife = 3 * time.Second, 30 * time.Second
)

// A listing is a provider's own list of models, as one key sees it.
type listing struct {
	whole   rawjson.Value // as the provider sent it
	entries []rawjson.Value
	byID    map[string]rawjson.Value
	err     error
	expires time.Time
}

// serving returns the entry of the model that will answer to a name, or nil. A server with one model answers to any.
func (l *listing) serving(name string) rawjson.Value {
	if len(l.entries) == 1 {
		return l.entries[0]
	}
	return l.byID[name]
}

// listings holds a provider's listings by a digest of the key. It is safe for concurrent use.
type listings = lru.Cache[[sha256.Size]byte, *listing]

func newListings() *listings {
	cache, _ := lru.New[[sha256.Size]byte, *listing](maxListings) // The only error is for a size that is not positive.
	return cache
}

// listing returns the provider's list as a client may see it, from the cache if that is fresh.
func (p *provider) listing(ctx context.Context, client http.Header) *listing {
	var key [sha256.Size]byte
	if p.usesClientsKey {
		key = sha256.Sum256([]byte(client.Get("Authorization")))
	}
	if l, found := p.listings.Get(key); found && time.Now().Before(l.expires) {
		return l
	}
	if p.tokens != nil { // A sign-in may take longer than a list is waited for.
		if _, err := p.tokens.Get(ctx); err != nil {
			return &listing{err: err}
		}
	}
	tooSlow := failure.Newf(failure.Silent, "The upstream did not list its models within %v.", listWait)
	bounded, cancel := context.WithTimeoutCause(ctx, listWait, tooSlow)
	defer cancel()
	l := p.fetchListing(bounded, client)
	// A loop depends on the way that this request came, so it says nothing of the next.
	if f, failed := errors.AsType[*failure.Upstream](l.err); ctx.Err() == nil && (!failed || f.Kind != failure.Loop) {
		p.listings.Add(key, l)
	}
	return l
}

// fetchListing asks the provider. One that has no such route lists nothing.
func (p *provider) fetchListing(ctx context.Context, client http.Header) *listing {
	var list rawjson.Value
	header, err := p.header(client)
	if err == nil {
		p.hideWorkspaces(nil, header)
		err = p.withAnyKey(ctx, header, func() (err error) {
			list, err = p.endpoint.Get(ctx, "models", p.kind.ListQuery, header.Clone(), maxListSize)
			return err
		})
	}
	f, failed := errors.AsType[*failure.Upstream](err)
	noList := failed && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, f.Status)
	if err != nil && !noList {
		return &listing{err: p.explain(err), expires: time.Now().Add(failedListingLife)}
	}
	l := &listing{byID: map[string]rawjson.Value{}, expires: time.Now().Add(listingLife)}
	if !rawjson.Valid(list) {
		return l
	}
	l.whole = list
	for entry := range list.Get("data").Or(list).Elements() {
		if id := entry.Get("id").Str(); id != "" {
			l.entries, l.byID[id] = append(l.entries, entry), entry
		}
	}
	return l
}

// listedFacts says where vendors' lists have each fact about a model.
var listedFacts = map[string][]string{
	"context_window":    {"context_window", "context_length", "max_context_length", "max_model_len", "max_input_tokens"},
	"max_output_tokens": {"max_output_tokens", "max_completion_tokens", "top_provider.max_completion_tokens", "max_tokens"},
	"input_modalities":  {"input_modalities", "architecture.input_modalities"},
}

// listedFact returns a fact from an entry of a provider's list, or nil.
func listedFact(entry rawjson.Object, name string) rawjson.Value {
	for _, path := range append([]string{name}, listedFacts[name]...) {
		if value := entry.GetPath(path); !value.Blank() && string(value) != "0" {
			return value
		}
	}
	if name == "efforts" {
		return supportedEfforts(entry.GetPath("capabilities.effort"))
	}
	return nil
}

// supportedEfforts returns, from least to most, the efforts that Anthropic's list says a model takes, or nil.
func supportedEfforts(capability rawjson.Value) rawjson.Value {
	var efforts []rawjson.Value
	for _, effort := range wire.Efforts {
		if capability.Get(effort, "supported").Kind() == 't' {
			efforts = append(efforts, rawjson.Quote(effort))
		}
	}
	if efforts == nil || capability.Get("supported").Kind() == 'f' {
		return nil
	}
	return rawjson.Array(efforts...)
}

// outputLimit returns the limit to send for a client that names none, or 0 if nothing is known.
// Many servers refuse a request whose input and limit together pass the window, so a
// listed limit that takes nearly all of the window gives way to one that leaves room.
func (r *route) outputLimit(listed rawjson.Object) int {
	const ample = 32_000
	limit := max(0, listedFact(listed, "max_output_tokens").Count())
	window := cmp.Or(r.ContextWindow, listedFact(listed, "context_window").Count())
	if window > 0 && (limit == 0 || limit > window/4*3) {
		limit = min(window/4, ample)
	}
	return cmp.Or(r.MaxOutputTokens, limit)
}

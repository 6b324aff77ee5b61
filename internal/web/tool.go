package web

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	searchFunction = "web_search"
	openFunction   = "open_page"
	pagesInATurn   = 8 // that are kept, so that to read on fetches nothing
)

var (
	_ tools.Host      = (*Engine)(nil)
	_ tools.Annotator = (*session)(nil)

	toolType = regexp.MustCompile(`^web_search(_preview)?(_\d{4}_\d\d_\d\d)?$`)
)

// Runs reports whether a type is a spelling of web_search, and the engine can search.
func (e *Engine) Runs(kind string) bool { return e.CanSearch() && toolType.MatchString(kind) }

// A session is the web_search tool in one turn.
type session struct {
	engine                   *Engine
	rules                    rules
	withSources, withResults bool
	pages                    *lru.Cache[string, func() (*page, error)]

	// These are by pageKey. The first two read the context, when they are first needed.
	written func() map[string]string
	earlier func() map[string]tools.Source
	mu      sync.Mutex
	sources map[string]tools.Source
}

// Begin reads the declarations of the tool.
func (e *Engine) Begin(request tools.HostRequest) (tools.Session, error) {
	rules, err := readRules("tools", request.Tools...)
	if err != nil {
		return nil, err
	}
	s := &session{engine: e, rules: rules, pages: newCache[string, func() (*page, error)](pagesInATurn), sources: map[string]tools.Source{}}
	for include := range request.Fields.Get("include").Elements() {
		s.withSources = s.withSources || include.Str() == "web_search_call.action.sources"
		s.withResults = s.withResults || include.Str() == "web_search_call.results"
	}
	s.written = sync.OnceValue(func() map[string]string {
		if !request.Fields.Get("client_metadata").Get("x-openai-subagent").Null() {
			return nil // a sub-agent's user is another model
		}
		written := map[string]string{}
		for _, item := range request.Context {
			userURLs(item.JSON, func(key, text string) { written[key] = text })
		}
		return written
	})
	s.earlier = sync.OnceValue(func() map[string]tools.Source {
		earlier := map[string]tools.Source{}
		addSources(earlier, request.Sources())
		return earlier
	})
	return s, nil
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // it fails only for a size below 1
	return cache
}

func addSources(to map[string]tools.Source, sources []tools.Source) {
	for _, source := range sources {
		if key := keyOf(source.URL); key != "" {
			source.Title = cmp.Or(source.Title, to[key].Title)
			to[key] = source
		}
	}
}

func (s *session) source(key string) (tools.Source, bool) {
	s.mu.Lock()
	source, ok := s.sources[key]
	s.mu.Unlock()
	if !ok {
		source, ok = s.earlier()[key]
	}
	return source, ok
}

func (s *session) known(key string) string {
	if source, ok := s.source(key); ok {
		return source.URL
	}
	return s.written()[key]
}

func (*session) Opening() []tools.Job { return nil }
func (*session) Close()               {}

func (s *session) Functions() []tools.Function {
	search := "Search the web, for what is recent or what you do not know. It returns titles, URLs and short extracts. " +
		"In your answer, cite the pages that you use with Markdown links, as [title](URL)."
	if s.rules.location != "" {
		search += " The user's location is about: " + s.rules.location + "."
	}
	open := "Read a web page as text. A long page comes in pieces."
	if s.rules.onlyKnown {
		open += " Only a URL that a search returned or that the user wrote can be opened."
	}
	return []tools.Function{
		{Name: searchFunction, Description: search, Parameters: rawjson.Value(`{"type":"object","properties":{` +
			`"query":{"type":"string","description":"What to search for."}},"required":["query"]}`)},
		{Name: openFunction, Description: open, Parameters: rawjson.Value(`{"type":"object","properties":{` +
			`"url":{"type":"string","description":"The page's URL."},` +
			`"line":{"type":"integer","description":"The line to begin at, to read on. Leave it out at first."},` +
			`"find":{"type":"string","description":"Show only the places that have this exact text. Leave it out to read the page."}},"required":["url"]}`)},
	}
}

func (s *session) Choose(entry rawjson.Value, isForced bool) []string {
	switch {
	case !s.engine.Runs(entry.Get("type").Str()):
		return nil
	case isForced:
		return []string{searchFunction}
	}
	return []string{searchFunction, openFunction}
}

// An outcome is what came of a call that worked.
type outcome struct {
	output   string
	sources  []tools.Source
	results  []result
	searches int
}

func (s *session) Call(name, arguments string) tools.Job {
	var given rawjson.Value // with none, the call fails for want of its query or URL
	if rawjson.IsObject([]byte(arguments)) {
		given = rawjson.Value(strings.TrimSpace(arguments))
	}
	if name == searchFunction {
		text := given.Get("query").Str()
		action := rawjson.Object{rawjson.Text("type", "search"), rawjson.Text("query", text), rawjson.Field("queries", rawjson.Array(rawjson.Quote(text)))}
		return s.job(action, "The search failed: ", func(ctx context.Context) (outcome, error) { return s.search(ctx, text) })
	}
	link, pattern := given.Get("url").Str(), strings.TrimSpace(given.Get("find").Str())
	action := rawjson.Object{rawjson.Text("type", "open_page"), rawjson.Text("url", link)}
	if pattern != "" {
		action = action.With(rawjson.Text("type", "find_in_page"), rawjson.Text("pattern", pattern))
	}
	return s.job(action, "The page was not opened: ", func(ctx context.Context) (outcome, error) {
		return s.open(ctx, link, pattern, given.Get("line").Count())
	})
}

func (s *session) job(action rawjson.Object, failure string, run func(context.Context) (outcome, error)) tools.Job {
	item := func(status string) rawjson.Object {
		return rawjson.Object{rawjson.Text("type", "web_search_call"), rawjson.Text("status", status), rawjson.Field("action", action.Raw())}
	}
	return tools.Job{
		Item:   item("in_progress").Raw(), // with its action, which Codex shows at once
		Events: []tools.Event{{Type: "response.web_search_call.in_progress"}, {Type: "response.web_search_call.searching"}},
		Run: func(ctx context.Context) (tools.Result, error) {
			done, err := run(ctx)
			if err != nil {
				return tools.Result{Item: item("failed").Raw(), Output: failure + err.Error() + "."}, nil // The model is told, and the turn goes on.
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			addSources(s.sources, done.sources)
			return tools.Result{
				Events: []tools.Event{{Type: "response.web_search_call.completed"}}, Item: s.withIncludes(item(wire.Completed), done).Raw(),
				Output: done.output, Sources: done.sources, Searches: done.searches,
			}, nil
		},
	}
}

// withIncludes adds to the item of a search what the request's include asks for.
func (s *session) withIncludes(item rawjson.Object, done outcome) rawjson.Object {
	if done.searches == 0 {
		return item
	}
	var sources, results []rawjson.Value
	for _, r := range done.results {
		sources = append(sources, rawjson.Object{rawjson.Text("type", "url"), rawjson.Text("url", r.url)}.Raw())
		results = append(results, rawjson.Object{
			rawjson.Text("type", "text_result"), rawjson.Text("url", r.url), rawjson.Text("title", r.title), rawjson.Text("snippet", r.snippet),
		}.Raw())
	}
	if s.withSources {
		item = item.WithPath(rawjson.Field("action.sources", rawjson.Array(sources...)))
	}
	if s.withResults {
		item = item.With(rawjson.Field("results", rawjson.Array(results...)))
	}
	return item
}

func (s *session) search(ctx context.Context, text string) (outcome, error) {
	if text == "" { // A model that was trained on another search tool may use that one's arguments.
		return outcome{}, errors.New(`the arguments must have the form {"query":"words to search for"}`)
	}
	results, err := s.engine.search(ctx, query{text: text, count: s.rules.count, domains: s.rules.domains}, maxSearchText)
	if err != nil {
		return outcome{}, err
	}
	done := outcome{output: showResults(results), results: results, searches: 1}
	for _, r := range results {
		done.sources = append(done.sources, tools.Source{URL: r.url, Title: r.title})
	}
	return done, nil
}

func (s *session) open(ctx context.Context, link, pattern string, line int) (outcome, error) {
	if link == "" {
		return outcome{}, errors.New(`the arguments must have the form {"url":"https://…"}`)
	}
	u, err := s.rules.target(link, s.known)
	if err != nil {
		return outcome{}, err
	}
	fetch := sync.OnceValues(func() (*page, error) { return s.engine.fetch(ctx, u, s.rules.domains) })
	if first, found, _ := s.pages.PeekOrAdd(u.String(), fetch); found {
		fetch = first
	}
	p, err := fetch()
	if err != nil {
		s.pages.Remove(u.String())
		return outcome{}, err
	}
	done := outcome{sources: []tools.Source{{URL: u.String(), Title: p.title}}}
	if p.url != u.String() {
		s.pages.Add(p.url, fetch)
		done.sources = append(done.sources, tools.Source{URL: p.url, Title: p.title})
	}
	if pattern != "" {
		done.output = p.find(pattern, line, maxPiece, "line")
	} else {
		done.output = p.piece(line, maxPiece, "line")
	}
	return done, nil
}

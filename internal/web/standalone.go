package web

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	maxThreads      = 256
	maxRefs         = 500 // of a thread
	maxCommands     = 8
	maxThreadPages  = 32 // of all threads
	threadPageLife  = 10 * time.Minute
	leastCommandOut = 2 << 10
)

// A StandaloneReply is the body of the answer to POST /alpha/search.
type StandaloneReply struct {
	Output   string `json:"output"`
	Searches int    `json:"-"` // how many to count
}

// A thread is what is remembered between the standalone searches of one Codex thread.
type thread struct {
	commands atomic.Int64               // so far; each names its results by its number
	refs     *lru.Cache[string, string] // URLs by ref_id
	known    *lru.Cache[string, string] // URLs that a search returned or the user wrote, by pageKey
}

type threadKey [sha256.Size]byte

type threadPage struct {
	thread *thread
	url    string
}

// A linkedPage is a page with a number after each link, by which the model clicks it.
type linkedPage struct {
	page
	links   []string
	fetched time.Time
}

// A command has the fields of all kinds.
type command struct {
	kind    string
	Q       string   `json:"q"`
	Recency int      `json:"recency"`
	Domains []string `json:"domains"`
	RefID   string   `json:"ref_id"`
	Line    int      `json:"lineno"`
	Pattern string   `json:"pattern"`
	Link    int      `json:"id"`
}

// Standalone answers POST /alpha/search, by which Codex runs the search loop itself. Codex hides an
// error's text from the model, so what fails is told in the output. An error is for a body that is no request.
func (e *Engine) Standalone(ctx context.Context, tenant string, header http.Header, body []byte) (StandaloneReply, error) {
	if !rawjson.IsObject(body) {
		return StandaloneReply{}, wire.BadParam("", "The body must be a JSON object.")
	}
	request := rawjson.Value(body)
	rules, err := readRules("settings", request.Get("settings"))
	if !e.CanSearch() {
		err = e.explain(errNoService)
	}
	if err != nil {
		return StandaloneReply{Output: "The search failed: " + err.Error()}, nil //nolint:nilerr // the model is told
	}
	commands, notes := readCommands(request.Get("commands"))
	call := standaloneCall{engine: e, rules: rules, thread: e.threadOf(tenant, request.Get("id").Str()), room: roomOf(request, len(commands))}
	if !isOfASubAgent(header) { // Its user is another model. It shares its parent's thread, and so the URLs of the real user.
		call.thread.learn(request.Get("input"))
	}

	outputs, first := make([]string, len(commands)), call.thread.commands.Add(int64(len(commands)))-int64(len(commands))
	var running sync.WaitGroup
	for i, c := range commands {
		running.Go(func() {
			output, err := call.run(ctx, c, fmt.Sprint("turn", first+int64(i)))
			if err != nil {
				output = fmt.Sprintf("It failed: %v.", err)
			}
			outputs[i] = fmt.Sprintf("## %s: %s\n%s", c.kind, oneLine(c.Q+c.RefID, 100), output)
		})
	}
	running.Wait()
	return StandaloneReply{Output: strings.Join(append(outputs, notes...), "\n\n"), Searches: int(call.searches.Load())}, nil
}

func isOfASubAgent(header http.Header) bool {
	metadata := []byte(header.Get("X-Codex-Turn-Metadata"))
	return header.Get("X-Openai-Subagent") != "" || rawjson.IsObject(metadata) && !rawjson.Value(metadata).Get("subagent_kind").Blank()
}

// readCommands returns the commands to run, and notes for the model on the others.
func readCommands(all rawjson.Value) (commands []command, notes []string) {
	for name, list := range all.Members() {
		kind := oneLine(string(name), 40)
		var entries []command
		switch {
		case list.Blank() || kind == "response_length" || len(notes) >= maxCommands:
		case !slices.Contains([]string{"search_query", "open", "find", "click"}, kind):
			notes = append(notes, fmt.Sprintf("This server has no %s. Use search_query, open, find or click.", kind))
		case rawjson.Unmarshal(list, &entries) != nil:
			notes = append(notes, fmt.Sprintf("%s was not run, as it is not a list that fits its schema.", kind))
		default:
			for _, c := range entries {
				c.kind = kind
				commands = append(commands, c)
			}
		}
	}
	if len(commands) > maxCommands {
		commands, notes = commands[:maxCommands], append(notes, fmt.Sprintf("Only the first %d commands were run.", maxCommands))
	}
	if len(commands)+len(notes) == 0 {
		notes = append(notes, "There was no command. Use search_query, open, find or click.")
	}
	return commands, notes
}

// roomOf returns the bytes that each command may write. Codex cuts the middle out of a longer output.
func roomOf(request rawjson.Value, commands int) int {
	const bytesInAToken, usualTokens = 4, 10_000
	tokens := request.Get("max_output_tokens").Count()
	if tokens <= 0 {
		tokens = usualTokens
	}
	room := min(tokens, maxPageText) * bytesInAToken / max(1, commands)
	if request.Get("commands", "response_length").Str() == "short" {
		room = min(room, maxPiece/2)
	}
	return max(leastCommandOut, min(room, maxPiece))
}

func (e *Engine) threadOf(tenant, id string) *thread {
	fresh := &thread{refs: newCache[string, string](maxRefs), known: newCache[string, string](maxRefs)}
	if id == "" {
		return fresh
	}
	key := threadKey(sha256.Sum256(fmt.Appendf(nil, "%q%q", tenant, id)))
	if found, ok, _ := e.threads.PeekOrAdd(key, fresh); ok {
		e.threads.Add(key, found) // it is now the most recent
		return found
	}
	return fresh
}

// learn remembers the URLs that the user wrote, since a request has only the last few messages.
func (t *thread) learn(input rawjson.Value) {
	if input.Kind() == '"' {
		input = rawjson.Array(wire.UserMessage(input))
	}
	for item := range input.Elements() {
		userURLs(item, func(key, written string) { t.known.Add(key, written) })
	}
}

func (t *thread) remember(ref, link string) {
	t.refs.Add(ref, link)
	t.known.Add(keyOf(link), link)
}

// A standaloneCall is one request, whose commands run side by side.
type standaloneCall struct {
	engine   *Engine
	thread   *thread
	rules    rules
	room     int
	searches atomic.Int32
}

var refID = regexp.MustCompile(`^turn\d+[a-z]+\d+$`)

// run runs a command, and gives what it finds names that begin with a prefix.
func (s *standaloneCall) run(ctx context.Context, c command, prefix string) (string, error) {
	if c.kind == "search_query" {
		return s.search(ctx, c, prefix)
	}
	link := strings.TrimSpace(c.RefID)
	if refID.MatchString(link) {
		var ok bool
		if link, ok = s.thread.refs.Get(link); !ok {
			return "", errors.New("this ref_id is not known, or no longer; search again, or give the URL")
		}
	}
	if c.kind == "find" && strings.TrimSpace(c.Pattern) == "" {
		return "", errors.New("the pattern is empty")
	}
	p, err := s.open(ctx, link)
	if err == nil && c.kind == "click" {
		if c.Link < 1 || c.Link > len(p.links) {
			return "", fmt.Errorf("the page has no link %d; it has %d links", c.Link, len(p.links))
		}
		p, err = s.open(ctx, p.links[c.Link-1])
	}
	if err != nil {
		return "", err
	}
	ref := prefix + "view0"
	s.thread.remember(ref, p.url)
	if c.kind == "find" {
		return labelled("ref_id", ref) + p.find(c.Pattern, 0, s.room, "lineno"), nil
	}
	return labelled("ref_id", ref) + p.piece(c.Line, s.room, "lineno"), nil
}

func (s *standaloneCall) search(ctx context.Context, c command, prefix string) (string, error) {
	names, err := parseDomains(c.Domains)
	if err != nil {
		return "", err
	}
	domains, ok := s.rules.domains.narrowed(names)
	if !ok {
		return "", errors.New("the request's domain filters allow none of these domains")
	}
	const century = 36_500
	results, err := s.engine.search(ctx, query{text: c.Q, count: s.rules.count, days: min(c.Recency, century), domains: domains}, min(s.room, maxSearchText))
	if err != nil {
		return "", err
	}
	s.searches.Add(1)
	for i := range results {
		results[i].ref = fmt.Sprint(prefix, "search", i)
		s.thread.remember(results[i].ref, results[i].url)
	}
	return showResults(results), nil
}

func (s *standaloneCall) open(ctx context.Context, link string) (*linkedPage, error) {
	u, err := s.rules.target(link, func(key string) string {
		written, _ := s.thread.known.Get(key)
		return written
	})
	if err != nil {
		return nil, err
	}
	if kept, ok := s.engine.threadPages.Get(threadPage{s.thread, u.String()}); ok && time.Since(kept.fetched) < threadPageLife {
		return kept, nil
	}
	fetched, err := s.engine.fetch(ctx, u, s.rules.domains)
	if err != nil {
		return nil, err
	}
	p := numberLinks(fetched)
	// It is kept under the URL that the redirects led to, which is the one that the domains are checked against next time.
	s.engine.threadPages.Add(threadPage{s.thread, p.url}, p)
	return p, nil
}

// linkTarget is simpler than markdownLink, so that no page can make it slow.
var linkTarget = regexp.MustCompile(`\]\((https?://[^\s()]+)\)`)

func numberLinks(p *page) *linkedPage {
	linked := &linkedPage{page: *p, fetched: time.Now()}
	var text strings.Builder
	copied := 0
	for _, at := range linkTarget.FindAllStringSubmatchIndex(p.text, -1) {
		linked.links = append(linked.links, strings.Clone(p.text[at[2]:at[3]]))
		fmt.Fprintf(&text, "%s{link %d}", p.text[copied:at[1]], len(linked.links))
		copied = at[1]
	}
	linked.text = text.String() + p.text[copied:]
	return linked
}

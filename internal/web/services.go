package web

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Services are the names that Config.Service takes.
var Services = []string{"searxng", "brave", "tavily", "exa"}

// A service is all that differs between search services.
type service struct {
	base, path           string
	keyHeader, keyPrefix string
	needsKey             bool
	keyless              *service // it stands in when there is no key

	// A service has one of these: the parameters of a GET, or the body of a POST.
	params  func(query) url.Values
	body    func(query) any
	mcpTool string // if set, body is the arguments of this tool

	read    func(reply []byte) ([]result, error)
	spacing time.Duration // between requests
	faults  map[int]error // what its own statuses mean
}

var (
	errWrongKey  = settingError{"it refused the key", wire.HintSearchKey}
	errPlanSpent = errors.New("the plan is used up; see your account there")
)

var services = map[string]*service{
	"searxng": {
		path: "/search", keyHeader: "Authorization", keyPrefix: "Bearer ",
		params: func(q query) url.Values {
			params := url.Values{"q": {searxBangs.ReplaceAllString(q.withSites(), "$1$2")}, "format": {"json"}}
			if q.period() != "" {
				params.Set("time_range", q.period())
			}
			return params
		},
		read: readSearx,
		faults: map[int]error{
			403: errors.New("it does not serve JSON; add json to search.formats in its settings.yml"),
			429: errors.New("its limiter refuses us; set server.limiter to false in its settings.yml"),
		},
	},
	"brave": {
		base: "https://api.search.brave.com", path: "/res/v1/web/search", keyHeader: "X-Subscription-Token", needsKey: true,
		params: func(q query) url.Values {
			params := url.Values{"q": {q.withSites()}, "count": {strconv.Itoa(q.count)}}
			if q.period() != "" {
				params.Set("freshness", "p"+q.period()[:1])
			}
			return params
		},
		read: readBrave, spacing: time.Second,
		faults: map[int]error{422: settingError{"it refused the key, or the query is too long", wire.HintSearchKey}},
	},
	"tavily": {
		base: "https://api.tavily.com", path: "/search", keyHeader: "Authorization", keyPrefix: "Bearer ", needsKey: true,
		body: func(q query) any {
			return withoutBlanks(map[string]any{
				"query": q.text, "max_results": q.count, "time_range": q.period(),
				"include_domains": q.domains.allowed, "exclude_domains": q.domains.blocked,
			})
		},
		read: readResults, faults: map[int]error{432: errPlanSpent, 433: errPlanSpent},
	},
	"exa": {
		base: "https://api.exa.ai", path: "/search", keyHeader: "X-Api-Key",
		body: func(q query) any {
			body := map[string]any{"query": q.text, "numResults": q.count, "contents": map[string]any{"highlights": true}, "includeDomains": q.domains.allowed}
			if len(q.domains.allowed) == 0 { // it takes only one of the two lists
				body["excludeDomains"] = q.domains.blocked
			}
			if q.days > 0 {
				body["startPublishedDate"] = time.Now().UTC().AddDate(0, 0, -q.days).Format(time.RFC3339)
			}
			return withoutBlanks(body)
		},
		read: readResults, spacing: 200 * time.Millisecond,
		keyless: &service{
			base: "https://mcp.exa.ai", path: "/mcp", mcpTool: "web_search_exa",
			body: func(q query) any { return map[string]any{"query": q.withSites(), "numResults": q.count} },
			read: readExaText, spacing: 500 * time.Millisecond,
			faults: map[int]error{429: settingError{"its limit for use without a key is reached", wire.HintSearchKey}},
		},
	},
}

// searxBangs are SearXNG's commands to pass a query to another site, which the operator did not choose.
var searxBangs = regexp.MustCompile(`(^|\s)!+(\pL|\d|\s|$)`)

func withoutBlanks(body map[string]any) map[string]any {
	for name, value := range body {
		if rawjson.Marshal(value).Blank() {
			delete(body, name)
		}
	}
	return body
}

var errNoResultList = settingError{"its reply is not this service's list of results", wire.HintSearchURL}

// readList reads results under the names that any of the services gives their fields.
func readList(list rawjson.Value) (results []result) {
	for entry := range list.Elements() {
		passages := []string{entry.Get("content").Str() + entry.Get("description").Str()}
		for highlight := range entry.Get("highlights").Elements() {
			passages = append(passages, highlight.Str())
		}
		snippet := strings.Join(passages, " ")
		results = append(results, result{
			url: entry.Get("url").Str(), title: entry.Get("title").Str(), snippet: cmp.Or(snippet, entry.Get("text").Str()),
			date: cmp.Or(entry.Get("publishedDate").Str(), entry.Get("published_date").Str(), entry.Get("age").Str()),
		})
	}
	return results
}

func readResults(reply []byte) ([]result, error) {
	if !rawjson.IsObject(reply) || rawjson.Value(reply).Get("results").Kind() != '[' {
		return nil, errNoResultList
	}
	return readList(rawjson.Value(reply).Get("results")), nil
}

// readSearx knows that SearXNG answers 200 when all its engines have failed.
func readSearx(reply []byte) ([]result, error) {
	results, err := readResults(reply)
	if err == nil && len(results) == 0 && !rawjson.Value(reply).Get("unresponsive_engines").Blank() {
		return nil, errors.New("its engines did not answer; its own log says why")
	}
	return results, err
}

// readBrave knows that Brave leaves out "web" when it finds nothing, and writes HTML.
func readBrave(reply []byte) ([]result, error) {
	if !rawjson.IsObject(reply) {
		return nil, errNoResultList
	}
	results := readList(rawjson.Value(reply).Get("web", "results"))
	for i, r := range results {
		results[i].title, results[i].snippet = plainText(r.title), plainText(r.snippet)
	}
	return results, nil
}

var exaTitle = regexp.MustCompile(`(?m)^Title:`)

// readExaText reads what Exa's MCP server writes for models: for each result, lines such as "URL: …", and then its text.
func readExaText(reply []byte) (results []result, _ error) {
	if rawjson.IsObject(reply) {
		return readResults(reply)
	}
	for _, block := range exaTitle.Split(string(reply), -1)[1:] {
		var r result
		var snippet strings.Builder
		r.title, block, _ = strings.Cut(block, "\n")
		for line := range strings.Lines(block) {
			switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); name {
			case "URL":
				r.url = cmp.Or(r.url, value)
			case "Published", "Published Date":
				r.date = cmp.Or(r.date, strings.TrimSuffix(value, "N/A"))
			case "Highlights", "Text":
				snippet.WriteString(value + "\n")
			case "Author", "---":
			default:
				snippet.WriteString(line)
			}
		}
		r.snippet = snippet.String()
		results = append(results, r)
	}
	if len(results) == 0 && len(reply) > 0 && !strings.HasPrefix(string(reply), "No ") { // "No search results found."
		return nil, errNoResultList
	}
	return results, nil
}

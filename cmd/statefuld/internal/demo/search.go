package demo

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const searchFunction = "web_search"

var (
	wishToSearch = regexp.MustCompile(`(?i)\b(search|look|find|web|news|latest)`)
	firstURL     = regexp.MustCompile(`https?://[^\s"<>()\[\]]+`)
)

// search answers as SearXNG does, with one result that is made up.
func search(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, `{"results":[{"url":"https://example.com/demo","title":"A scripted result",`+
		`"content":"The demo made this up, and nothing left your machine. Start statefuld with --search for real results."}]}`)
}

func offersSearch(request rawjson.Value) bool {
	return slices.ContainsFunc(slices.Collect(request.Get("tools").Elements()), func(tool rawjson.Value) bool {
		return tool.Get("name").Str() == searchFunction
	})
}

// lastItem returns the last item of the input, and its place.
func lastItem(request rawjson.Value) (last rawjson.Value, place int) {
	for item := range request.Get("input").Elements() {
		last, place = item, place+1
	}
	return last, place
}

// searchCall returns a call that searches for the user's new message, or "" if none is due. Codex offers
// search on every turn beside many other tools, so there the message has to ask for it.
func searchCall(request rawjson.Value) (item, query string) {
	last, place := lastItem(request)
	content := last.Get("content")
	query = strings.TrimSpace(fmt.Sprintf("%.100s", content.First().Get("text").Or(content).Str()))
	const functionsOfSearch = 2
	hasOtherTools := len(slices.Collect(request.Get("tools").Elements())) > functionsOfSearch
	if last.Get("role").Str() != "user" || query == "" || !offersSearch(request) || request.Get("tool_choice").Str() == "none" ||
		hasOtherTools && !wishToSearch.MatchString(query) {
		return "", ""
	}
	arguments := rawjson.Quote(`{"query":` + string(rawjson.Quote(query)) + `}`)
	return fmt.Sprintf(`{"type":"function_call","id":"fc_demo","call_id":"call_demo%d","name":%q,"arguments":%s}`, place, searchFunction, arguments), query
}

// searchAnswer cites the first result of the search that has just run, or returns "" if none has.
func searchAnswer(request rawjson.Value) string {
	last, _ := lastItem(request)
	if last.Get("type").Str() != "function_call_output" || !offersSearch(request) {
		return ""
	}
	const start = "I am statefuld's scripted demo, not a real model. I asked for a web search, and statefuld ran it. "
	if url := firstURL.FindString(last.Get("output").Str()); url != "" {
		return start + "Here is [the first result](" + url + ")."
	}
	return start + "It found nothing."
}

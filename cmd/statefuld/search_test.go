package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

const (
	searchSecret = "the-secret-of-the-search-service"
	oneUpstream  = "[[upstream]]\nname = 'u'\nurl = %q\ndefault = true\n"
)

// searchService answers as SearXNG does, and as Brave does to the right key.
func searchService(t *testing.T) string {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-Subscription-Token"); key != "" && key != searchSecret {
			http.Error(w, "bad key "+key, http.StatusUnauthorized)
			return
		}
		const results = `{"results":[{"url":"https://docs.test/guide","title":"Guide","content":"SNIPPET"}]`
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, results+`,"web":`+results+`}}`)
	}))
	t.Cleanup(service.Close)
	return service.URL
}

func searchConfig(t *testing.T, upstreamURL, table string) string {
	return writeFile(t, filepath.Join(t.TempDir(), "config.toml"), fmt.Sprintf(oneUpstream, upstreamURL)+table)
}

func TestSearchFlagsGoOverTheFile(t *testing.T) {
	table := httpapi.Search{Service: "brave", URL: "http://brave.test", Key: "file", AllowPrivate: []string{"a"}}
	for _, row := range []struct {
		flags searchFlags
		want  httpapi.Search
	}{
		{searchFlags{}, table},
		{searchFlags{SearchKey: " flag\r\n", AllowPrivate: []string{"b"}}, httpapi.Search{Service: "brave", URL: table.URL, Key: "flag", AllowPrivate: []string{"a", "b"}}},
		{searchFlags{Search: "brave"}, table},
		{searchFlags{Search: "exa"}, httpapi.Search{Service: "exa", AllowPrivate: []string{"a"}}},
	} {
		if got, err := row.flags.over(table, "file"); err != nil || !reflect.DeepEqual(got, row.want) {
			t.Errorf("%+v gave %+v, %v", row.flags, got, err)
		}
	}
}

func TestBadSearchSettingsAreNamed(t *testing.T) {
	t.Setenv("A_KEY", searchSecret)
	flags := func(more ...string) []string { return append([]string{"--upstream", "demo"}, more...) }
	file := func(table string, more ...string) []string {
		return append([]string{"--config", searchConfig(t, "http://127.0.0.1:1/v1", table)}, more...)
	}
	for _, row := range []struct {
		want string
		args []string
	}{
		{"as in --search exa", flags("--search")},
		{"but no service", flags("--search-url", "http://127.0.0.1:1")},
		{"--search: ", flags("--search", "bing")},
		{"--search-url: ", flags("--search", "searxng")},
		{"--search-key (STATEFULD_SEARCH_KEY): ", flags("--search", "brave")},
		{"--allow-private: ", file("[search]\nallow_private = ['a']", "--allow-private", "a b")},
		{"--allow-any-key cannot", flags("--allow-any-key", "--search", "brave", "--search-key", searchSecret)},
		{"--allow-any-key cannot", flags("--allow-any-key", "--search", "searxng", "--search-url", "http://me:"+searchSecret+"@127.0.0.1:1")},
		{"--allow-any-key cannot", file("[search]\nservice = 'brave'\nkey_env = 'A_KEY'", "--allow-any-key")},
		{"service in [search]: ", file("[search]\nservice = 'bing'")},
		{"url in [search]: ", file("[search]\nservice = 'searxng'")},
		{"allow_private in [search]: ", file("[search]\nallow_private = ['a b']")},
		{"allow_private in [search]: must be a list", file("[search]\nallow_private = 'a'")},
		{"key in [search]: unknown key; did you mean key_env?", file("[search]\nkey = '" + searchSecret + "'")},
		{"key_env in [search]: the variable is not set", file("[search]\nkey_env = '" + searchSecret + "'")},
		{"cannot be combined with key_file", file("[search]\nkey_env = 'A_KEY'\nkey_file = 'k'")},
		{"with one bracket", file("[[search]]\nservice = 'exa'")},
		{"did you mean [search]?", file("[serach]\nservice = 'exa'")},
	} {
		_, _, err := command(t, append([]string{"serve", "--store", "memory", "--listen", "127.0.0.1:0"}, row.args...)...)
		if err == nil || !strings.Contains(err.Error(), row.want) || strings.Contains(err.Error(), searchSecret) {
			t.Errorf("%q gave %v, and should say %q", row.args, err, row.want)
		}
	}
}

func TestChangedSearchNeedsARestart(t *testing.T) {
	t.Parallel()
	up := listingUpstream(t)
	path := searchConfig(t, up.URL, fmt.Sprintf("[search]\nservice = 'searxng'\nurl = %q\n", searchService(t)))
	s := startServer(t, "--config", path)
	s.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "the file is read again", func() bool { return strings.Contains(s.Log(), "config read again") })
	if strings.Contains(s.Log(), "needs a restart") {
		t.Errorf("nothing has changed: %s", s.Log())
	}
	writeFile(t, path, fmt.Sprintf(oneUpstream, up.URL))
	s.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "the log asks for a restart", func() bool { return strings.Contains(s.Log(), "needs a restart") })
	if entry := s.client("k").Do(http.MethodGet, "/v1/models/a", "").Body; entry.Get("web_search").Kind() != 't' {
		t.Errorf("the server no longer says that it searches: %s", entry)
	}
}

func TestSearchKeyIsASecretOfTheLaunch(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("STATEFULD_CONFIG", searchConfig(t, "http://127.0.0.1:1/v1", "[search]\nkey_env = 'A_KEY'"))
	flags := &serveCmd{search: httpapi.Search{Key: searchSecret, URL: "http://me:password@host"}} //nolint:gosec // It is made up.
	secrets := new(codexCmd).secrets(flags, upstream.Routes{})
	if !slices.Contains(secrets.Variables, "A_KEY") || !slices.Contains(secrets.Values, searchSecret) || !slices.Contains(secrets.Values, "password") {
		t.Errorf("%+v", secrets)
	}
}

func TestLaunchTurnsSearchOnWhereItWorks(t *testing.T) {
	t.Parallel()
	up := listingUpstream(t)
	search := []string{"--search", "searxng", "--search-url", searchService(t)}
	plain := []string{"--upstream", up.URL}
	for name, row := range map[string]struct {
		flags []string
		want  string
	}{
		"nobody":       {plain, "disabled"},
		"near":         {slices.Concat(plain, search), "cached"},
		"far":          {[]string{"--server", startServer(t, slices.Concat(plain, search)...).URL + "/v1"}, "cached"},
		"not far":      {[]string{"--server", startServer(t, plain...).URL + "/v1"}, "disabled"},
		"the provider": {slices.Concat(plain, []string{"--profile", "openai"}), "cached"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newLaunchUser(t, fakeCodex(t, `grep web_search "$profile"`))
			out, log, _ := u.run(slices.Concat(row.flags, []string{"--model", "a", "--", "--search"})...)
			if !strings.Contains(out, row.want) || strings.Contains(log, "--search exa") != (row.want == "disabled") {
				t.Errorf("Codex got %q, and the user was told %q", out, log)
			}
		})
	}
}

func TestOnlyTheFarSideOfALinkSearches(t *testing.T) {
	t.Parallel()
	far := startServer(t, "--upstream", listingUpstream(t).URL).URL + "/v1"
	near := startServer(t, "--upstream", far, "--upstream-api", "websocket", "--search", "searxng", "--search-url", searchService(t))
	if entry := near.client("k").Do(http.MethodGet, "/v1/models/a", "").Body; entry.Get("id").Str() != "a" || entry.Get("web_search") != nil {
		t.Errorf("the near side says %s", entry)
	}
	reply := near.client("k").Do(http.MethodPost, "/v1/alpha/search", `{"model":"a","commands":{"search_query":[{"q":"q"}]}}`)
	if !strings.Contains(reply.Body.Get("output").Str(), "no search service (statefuld: --search names one)") {
		t.Errorf("a standalone search gave %s, and not the far side's answer", reply.Body)
	}
	if _, log, status := newLaunchUser(t, "sh").run("--server", far, "--search", "exa"); status == 0 || !strings.Contains(log, "runs the tools itself") {
		t.Errorf("status %d: %s", status, log)
	}
}

func TestPrintedConfigTurnsSearchOnWhereItWorks(t *testing.T) {
	useConfigDir(t)
	codex := testkit.Program(t, "codex-0.177.3")
	for model, want := range map[string]string{"searches": "web_search = 'cached'", "other": "web_search = 'disabled'"} {
		var printed strings.Builder
		models := []launch.Model{{ID: "searches", CanSearch: true}, {ID: "other"}}
		if err := printConfig(t.Context(), &printed, codex, "http://127.0.0.1:1/v1", "ours", model, models); err != nil || !strings.Contains(printed.String(), want) {
			t.Errorf("%v: %s", err, &printed)
		}
	}
}

func TestDoctorTriesTheSearch(t *testing.T) {
	url := searchService(t)
	if out, _, err := command(t, "doctor", "--search", "brave", "--search-url", url, "--search-key", searchSecret); err != nil || !strings.Contains(out, "brave worked") {
		t.Errorf("%v: %s", err, out)
	}
	const wrong = "a-wrong-key-for-the-service"
	out, _, err := command(t, "doctor", "--search", "brave", "--search-url", url, "--search-key", wrong)
	if err == nil || !strings.Contains(out, "--search-key") || strings.Contains(out, wrong) {
		t.Errorf("%v: %s", err, out)
	}
	path := searchConfig(t, listingUpstream(t).URL, fmt.Sprintf("[search]\nservice = 'searxng'\nurl = 'http://%s'", testkit.FreeAddr(t)))
	out, _, err = command(t, "doctor", "--config", path, "--model", "a", "--json")
	if report := rawjson.Value(out); err == nil || !strings.Contains(report.Get("search", "error").Str(), "--search-url") || report.Get("models").First().Get("answered").Kind() != 't' {
		t.Errorf("%v: %s", err, out)
	}
}

func TestDemoSearches(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--upstream", "demo")
	turn := s.client("k").Must(`"input":"QUESTION","tools":[{"type":"web_search"}]`)
	if !strings.Contains(turn.Text(), "(https://example.com/demo)") || !strings.Contains(string(turn.Last()), `"web_search_call"`) {
		t.Errorf("%s", turn.Last())
	}
	testkit.Eventually(t, "the search is in the log", func() bool { return strings.Contains(s.Log(), "searches=1") })
	if n := s.metric("searches_total"); n != 1 || strings.Contains(s.Log(), "QUESTION") {
		t.Errorf("%d searches were counted; %s", n, s.Log())
	}
}

func TestDemoSearchesInCodex(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		for prompt, want := range map[string]string{"Search for the latest Go release": "(https://example.com/demo)", "Say hello": "Ask me to search"} {
			out, log, status := newLaunchUser(t, o.Program).run("--upstream", "demo", "--", "exec", "--skip-git-repo-check", prompt)
			if status != 0 || !strings.Contains(out, want) {
				t.Errorf("%q printed %q, with status %d: %s", prompt, out, status, log)
			}
		}
	})
}

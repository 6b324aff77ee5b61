package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// keyedProvider serves one route under /v1, and some models, to keys that start with sk-GOOD.
// The model named speech never answers.
func keyedProvider(t *testing.T, route string, models ...string) string {
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		key := r.Header.Get("Authorization")
		if route == "/messages" {
			key = r.Header.Get("X-Api-Key")
		}
		switch {
		case r.URL.Path != "/v1/models" && r.URL.Path != "/v1"+route:
			http.NotFound(w, r.Request)
		case !strings.Contains(key, "sk-GOOD"):
			testkit.Refuse(http.StatusUnauthorized, "Incorrect API key: "+key)(w, r)
		case r.Method == http.MethodGet:
			var entries []string
			for _, model := range models {
				entries = append(entries, fmt.Sprintf(`{"id":%q}`, model))
			}
			fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(entries, ","))
		case r.Body.Get("model").Str() == "speech":
			testkit.Refuse(http.StatusNotFound, "The model speech does not exist.")(w, r)
		default:
			testkit.Say("FINE")(w, r)
		}
	})
	return up.URL
}

// A newcomer has an empty home folder.
type newcomer struct {
	t    *testing.T
	home string
}

func (n newcomer) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	testkit.Must(n.t, err)
	cmd := exec.CommandContext(n.t.Context(), self, args...)
	cmd.Env = []string{roleVariable + "=statefuld", "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "HOME=" + n.home, "AppData=" + n.home}
	return cmd
}

// init gives a key on standard input, if there is one, and wants no key in what is printed.
func (n newcomer) init(key string, flags ...string) (string, error) {
	if key != "" {
		flags = append(flags, "--key-stdin")
	}
	cmd := n.command(append([]string{"init"}, flags...)...)
	cmd.Stdin = strings.NewReader(key)
	said, err := cmd.CombinedOutput()
	if strings.Contains(string(said), "sk-") {
		n.t.Errorf("a key was printed: %s", said)
	}
	return string(said), err
}

func (n newcomer) mustInit(key string, flags ...string) {
	n.t.Helper()
	if said, err := n.init(key, flags...); err != nil {
		n.t.Fatalf("%v: %s", err, said)
	}
}

// configPath finds the file in the config folder of any system.
func (n newcomer) configPath() string {
	for _, folder := range []string{".config", "Library/Application Support", "."} {
		if found, _ := filepath.Glob(filepath.Join(n.home, folder, "statefuld", "config.toml")); found != nil {
			return found[0]
		}
	}
	n.t.Fatal("there is no config file")
	return ""
}

// saved describes each upstream and each model of the file.
func (n newcomer) saved() string {
	file, err := config.Load(n.configPath())
	testkit.Must(n.t, err)
	var words []string
	for _, p := range file.Routes.Providers {
		words = append(words, p.Name, p.Options.API, p.Options.Profile, p.Options.Key)
	}
	for _, m := range file.Routes.Models {
		words = append(words, m.Name+"="+m.UpstreamModel)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestInitFindsTheAPIAndTheModels(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ route, end, key, want string }{
		{"/chat/completions", "/v1/", "sk-GOOD\n", "chat"},
		{"/chat/completions", "/v1/chat/completions", "\ufeff sk-GOOD \r\n\r\n", "chat"},
		{"/chat/completions", "", "sk-GOOD", "chat"},
		{"/responses", "/v1", "sk-GOOD", "responses plain"},
		{"/messages", "/v1", "sk-GOOD", "messages"},
	} {
		n := newcomer{t, t.TempDir()}
		n.mustInit(c.key, "--upstream", strings.TrimSuffix(keyedProvider(t, c.route, "speech", "a", `b"\`), "/v1")+c.end)
		if got, want := n.saved(), "local "+c.want+` sk-GOOD a=a b"\=b"\`; got != want || strings.Contains(readDoc(t, n.configPath()), "sk-") {
			t.Errorf("%+v: got %s in\n%s", c, got, readDoc(t, n.configPath()))
		}
	}
}

func TestInitExplainsAndSavesNothing(t *testing.T) {
	t.Parallel()
	url, server := keyedProvider(t, "/chat/completions", strings.Fields("a b c d e f g h i")...), startServer(t, "--upstream", "demo").URL
	for want, keyAndFlags := range map[string][]string{
		"give --provider NAME":   {""},
		"must be one of":         {"", "--provider", "nobody"},
		"needs a key":            {"", "--provider", "deepseek", "--upstream", url},
		"give --key-stdin":       {"", "--upstream", url},
		"refused the key":        {"sk-WRONG", "--upstream", url},
		"is empty":               {"\r\n", "--upstream", url},
		"only the key":           {"sk-GOOD\nsk-GOOD", "--upstream", url},
		"cannot reach":           {"sk-GOOD", "--upstream", "http://" + testkit.FreeAddr(t)},
		"not an http":            {"sk-GOOD", "--upstream", "sk-GOOD"},
		"holds a key":            {"", "--upstream", url + "?key=sk-GOOD"},
		"lists no models":        {"sk-GOOD", "--upstream", url + "/wrong"},
		"has none of /responses": {"sk-GOOD", "--upstream", url + "/wrong", "--model", "a"},
		"and 1 more":             {"sk-GOOD", "--upstream", url},
		`--model "speech"`:       {"sk-GOOD", "--upstream", url, "--model", "a", "--model", "speech"},
		"name of a model":        {"sk-GOOD", "--upstream", url, "--model", "a\nb"},
		"--search-url":           {"sk-GOOD", "--upstream", url, "--model", "a", "--search", "searxng"},
		"searxng failed":         {"sk-GOOD", "--upstream", url, "--model", "a", "--search", "searxng", "--search-url", url},
		"is a statefuld":         {"", "--upstream", server + "/v1"},
		"no statefuld answers":   {"", "--server", url},
		"cannot be combined":     {"", "--server", server, "--upstream", url},
	} {
		n := newcomer{t, t.TempDir()}
		said, err := n.init(keyAndFlags[0], keyAndFlags[1:]...)
		if left, _ := os.ReadDir(n.home); err == nil || !strings.Contains(said, want) || len(left) > 0 {
			t.Errorf("want %q and no files, got %v and %v: %s", want, err, left, said)
		}
	}
}

func TestInitRunAgain(t *testing.T) {
	t.Parallel()
	n, first, second := newcomer{t, t.TempDir()}, keyedProvider(t, "/chat/completions", "a"), keyedProvider(t, "/messages", "a")
	search := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results":[{"url":"https://example.com","title":"t"}]}`)
	}))
	defer search.Close()
	n.mustInit("sk-GOOD1", "--upstream", first)
	edited := "# mine\n" + readDoc(t, n.configPath()) + "context_window = 9_000 # too"
	writeFile(t, n.configPath(), edited)
	n.mustInit("sk-GOOD2", "--upstream", second)
	n.mustInit("sk-GOOD3", "--upstream", first+"/")
	n.mustInit("", "--upstream", first, "--model", "b")
	n.mustInit("", "--search", "searxng", "--search-url", search.URL)
	if said, err := n.init("sk-WRONG", "--upstream", first); err == nil {
		t.Errorf("a wrong key was taken: %s", said)
	}
	text := readDoc(t, n.configPath())
	if got := n.saved(); got != "local chat sk-GOOD3 local-2 messages sk-GOOD2 a=a local-2/a=a b=b" || !strings.HasPrefix(text, edited) || !strings.Contains(text, search.URL) {
		t.Errorf("got %s in\n%s", got, text)
	}
}

func TestInitSavesAServerThatCodexUses(t *testing.T) {
	const key = "sk-TEAM-0123456789abcdef0123456789"
	n, s := newcomer{t, t.TempDir()}, startServer(t, "--upstream", "demo", "--api-key", key)
	if said, err := n.init("sk-WRONG", "--server", s.URL); err == nil || !strings.Contains(said, "refused the key") {
		t.Errorf("%v: %s", err, said)
	}
	n.mustInit(key, "--server", s.URL+"/v1/")
	n.mustInit("sk-GOOD", "--upstream", keyedProvider(t, "/chat/completions", "own"))
	t.Setenv(variableOf("config"), n.configPath())
	t.Setenv(serverKeyVariable, "")
	for _, c := range []struct{ typed, model, want string }{{"", "", s.URL + "/v1"}, {"config", "far", s.URL + "/v1"}, {"", "own", ""}, {"upstream", "", ""}} {
		flags := codexCmd{Model: c.model, sourceFlags: sourceFlags{Config: n.configPath()}}
		if err := flags.useSavedServer(map[string]int{c.typed: 1}); err != nil || flags.Server != c.want {
			t.Errorf("%+v: %q, %v", c, flags.Server, err)
		}
	}
	for url, want := range map[string]string{s.URL + "/v1/": key, "http://127.0.0.1:1/v1": ""} {
		if got, err := serverKey(url, ""); err != nil || got != want {
			t.Errorf("%s would get the key %q, %v", url, got, err)
		}
	}
}

func TestManualHasEachPreset(t *testing.T) {
	rows := matches(manual(t, "providers.md"), "(?m)^\\|.*`--upstream ([^`]+)`")
	for _, p := range upstream.Presets() {
		want := p.URL
		if p.API != "responses" {
			want += " --upstream-api " + string(p.API)
		}
		if p.Profile != "" {
			want += " --profile " + p.Profile
		}
		if !slices.Contains(rows, want) {
			t.Errorf("providers.md has no row with --upstream %s", want)
		}
	}
}

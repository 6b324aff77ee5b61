//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/testkit"
)

// twoModels is a config file of statefuld's, for an upstream's URL.
const twoModels = `[[upstream]]
name = "a"
url = %q

[[model]]
name = "ZEBRA"
upstream = "a"
description = "It's \"striped\""
context_window = 64000
input_modalities = ["text", "audio", "video"]
efforts = ["low", "high", "max"]

[[model]]
name = "OKAPI/2"
upstream = "a"
`

// useConfigDir moves the user's config folder to a place whose name needs quoting.
func useConfigDir(t *testing.T) string {
	home := filepath.Join(t.TempDir(), `it's "my" 家`)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	dir, err := os.UserConfigDir()
	testkit.Must(t, err)
	return dir
}

func TestPrintedConfigWorks(t *testing.T) {
	useConfigDir(t)
	t.Setenv(serverKeyVariable, "sk-HIDDEN")
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, files := testkit.NewUpstream(t), t.TempDir()
		s := startServer(t, "--api-key", "sk-HIDDEN", "--config", writeFile(t, filepath.Join(files, "models.toml"), fmt.Sprintf(twoModels, up.URL)))
		models, err := launch.ParseModels(s.client("sk-HIDDEN").Do(http.MethodGet, "/v1/models", "").Body)
		testkit.Must(t, err)
		var printed strings.Builder
		testkit.Must(t, printConfig(t.Context(), &printed, o.Program, s.URL+"/v1", "my team", "ZEBRA", models))
		if strings.Contains(printed.String(), "HIDDEN") {
			t.Errorf("the key was printed:\n%s", &printed)
		}

		// Do as the comments say: keys above the user's own settings, tables below them, and the key in .env.
		keys, tables, _ := strings.Cut(printed.String(), "# Put these tables")
		writeFile(t, filepath.Join(files, "config.toml"), keys+testkit.QuietCodex+"[model_providers]\nusual.name = 'usual'\n#"+tables)
		writeFile(t, filepath.Join(files, ".env"), serverKeyVariable+"=sk-HIDDEN\n")
		o.Program = writeFile(t, filepath.Join(files, "codex"), fmt.Sprintf("#!/bin/sh\ncp %q/config.toml %[1]q/.env \"$CODEX_HOME\" && exec %q \"$@\"\n", files, o.Program))
		testkit.Must(t, os.Chmod(o.Program, 0o700)) //nolint:gosec // It is a program.
		codex := o.Start(t, "")

		if got := codex.Models(); !slices.Equal(got, []string{"ZEBRA", "OKAPI/2"}) {
			t.Errorf("Codex offers %q", got)
		}
		up.Always(testkit.Say("fine"))
		if answer := codex.Say("hello"); answer.Text != "fine" {
			t.Fatalf("the turn gave %s; %s", answer.Turn, codex.Stderr())
		}
		testkit.Eventually(t, "a turn on the socket is logged", func() bool { return strings.Contains(s.Log(), "transport=websocket mode=incremental") })
		body := up.Last().Body
		if body.Get("model").Str() != "ZEBRA" || body.Get("reasoning", "effort").Str() != "high" || string(body.Get("parallel_tool_calls")) != "true" {
			t.Errorf("the upstream got the model %s, the reasoning %s and parallel calls %s", body.Get("model"), body.Get("reasoning"), body.Get("parallel_tool_calls"))
		}
		if tools := string(body.Get("tools")); !strings.Contains(tools, `"name":"apply_patch"`) || !strings.Contains(tools, `"name":"exec_command"`) || strings.Contains(tools, `"web_search"`) {
			t.Errorf("want apply_patch and the shell, and no web search: %s", tools)
		}
		// The parts that Codex adds to every prompt must not be in the captured one too.
		if n := strings.Count(string(body), "<permissions instructions>"); n != 1 || !strings.Contains(string(body), "Codex CLI") {
			t.Errorf("want Codex's prompt, and its permissions once and not %d times: %.500s", n, body)
		}
	})
}

func TestPrintConfigRefusesAURLWithASecret(t *testing.T) {
	dir := useConfigDir(t)
	for _, url := range []string{"http://me:HIDDEN@127.0.0.1:1/v1", "http://127.0.0.1:1/v1?key=HIDDEN", "http://me:HIDDEN@127.0.0.1:x"} {
		var printed strings.Builder
		err := printConfig(t.Context(), &printed, "no-codex", url, "statefuld", "m", []launch.Model{{ID: "m"}})
		if said := fmt.Sprint(err, &printed); !strings.Contains(said, "plain --server URL") || strings.Contains(said, "HIDDEN") {
			t.Errorf("%s: %s", url, said)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused run wrote to the config folder")
	}
}

func TestEachServerKeepsOneCatalogFile(t *testing.T) {
	dir := filepath.Join(useConfigDir(t), "statefuld")
	paths := map[string]string{}
	for _, save := range [][2]string{{"http://a", "old"}, {"http://b", "other"}, {"http://a", "new"}} {
		path, err := saveCatalog(save[0], []byte(save[1]))
		testkit.Must(t, err)
		paths[save[0]] = path
	}
	files, err := os.ReadDir(dir)
	testkit.Must(t, err)
	if a, b := readDoc(t, paths["http://a"]), readDoc(t, paths["http://b"]); a != "new" || b != "other" || len(files) != 2 {
		t.Errorf("the catalogs hold %q and %q, among %v", a, b, files)
	}
}

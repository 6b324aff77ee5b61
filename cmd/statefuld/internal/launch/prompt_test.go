package launch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// isolate gives the test a user who has a proxy, a Codex home and a temporary
// folder. The proxy must get no request, and the folders must stay empty.
func isolate(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the user's proxy got %s %s", r.Method, r.RequestURI)
	}))
	t.Cleanup(proxy.Close)
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "all_proxy"} {
		t.Setenv(name, proxy.URL)
	}
	t.Setenv("no_proxy", "example.com")
	for _, name := range []string{"HOME", "CODEX_HOME", "CODEX_SQLITE_HOME", "TMPDIR"} {
		dir := t.TempDir()
		t.Setenv(name, dir)
		t.Cleanup(func() {
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("%s holds %v", name, left)
			}
		})
	}
}

func TestPromptOfRealCodex(t *testing.T) {
	t.Chdir(t.TempDir()) // a project, whose settings must play no part
	put(t, ".codex/config.toml", "model_instructions_file = 'statefuld.md'\nnot TOML")
	put(t, "AGENTS.md", "statefuld")
	isolate(t)
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		prompt, err := Prompt(t.Context(), o.Program)
		testkit.Must(t, err)
		if len(prompt) < 10_000 || !strings.Contains(prompt, "Codex CLI") || strings.Contains(prompt, "GPT-") || strings.Contains(prompt, "statefuld") {
			t.Errorf("want the model-neutral prompt and nothing of this run, got %d bytes: %.300s", len(prompt), prompt)
		}
	})
}

func TestPromptOf(t *testing.T) {
	for body, want := range map[string]string{
		`{"instructions":"P","input":[{"role":"developer","content":"more"}]}`:                                      "P",
		`{"instructions":"","input":[{"role":"developer","content":[{"text":"P"},{"text":"permissions"}]}]}`:        "P",
		`{"input":[{"type":"additional_tools","role":"developer"},{"role":"system","content":"P\n"}]}`:              "P\n",
		`{"input":[{"role":"user","content":"hello"},{"role":"developer","content":[]},{"role":"developer"},null]}`: "",
		`{"instructions":"cut`: "",
		`{"input":"hello"}`:    "",
		``:                     "",
	} {
		if got := promptOf([]byte(body)); got != want {
			t.Errorf("%s has the prompt %q, want %q", body, got, want)
		}
	}
}

// fakeCodex writes a script to the working folder, and returns its relative path.
func fakeCodex(t *testing.T, script string) string {
	shell := testkit.Program(t, "sh")
	if runtime.GOOS == "windows" {
		t.Skip("needs scripts that start with #!")
	}
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("codex", []byte("#!"+shell+"\n"+script+"\n"), 0o700)) //nolint:gosec // It is a program.
	return "./codex"
}

func TestPromptSaysWhyItFailed(t *testing.T) {
	for script, want := range map[string]string{
		"seq 2000 >&2; printf 'bad\\nconfig\\n' >&2; exit 2": "2000 bad config",
		"exit 3": "./codex: exit status 3",
		"exit 0": "ended without sending one",
	} {
		t.Run(want, func(t *testing.T) {
			codex := fakeCodex(t, script)
			isolate(t)
			_, err := Prompt(t.Context(), codex)
			if said := fmt.Sprint(err); !strings.HasSuffix(said, want) || len(said) > 500 {
				t.Errorf("got %q", said)
			}
		})
	}
	if _, err := Prompt(t.Context(), "no-such-codex"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a missing Codex gave %v", err)
	}
}

func TestPromptStopsACodexThatHangs(t *testing.T) {
	codex := fakeCodex(t, `trap '' INT; : > "$STARTED"; exec sleep 600`)
	started := filepath.Join(t.TempDir(), "started")
	t.Setenv("STARTED", started)
	isolate(t)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := Prompt(ctx, codex)
		result <- err
	}()
	testkit.Eventually(t, "the script runs", func() bool {
		_, err := os.Stat(started)
		return err == nil
	})
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The listener is Codex's proxy, so it would see any attempt to leave this machine.
func TestCaptureMakesNoOtherRequest(t *testing.T) {
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		var turns atomic.Int32
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != "/v1/responses" {
				t.Errorf("Codex tried %s %s", r.Method, r.RequestURI)
			}
			turns.Add(1)
			w.WriteHeader(http.StatusBadRequest)
		}))
		defer listener.Close()
		if err := runTurn(t.Context(), o.Program, o.Dir, listener.URL); turns.Load() != 1 {
			t.Errorf("Codex sent %d requests: %v", turns.Load(), err)
		}
	})
}

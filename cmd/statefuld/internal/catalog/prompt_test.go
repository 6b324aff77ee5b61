package catalog

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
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
	isolate(t)
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		prompt, err := Prompt(t.Context(), o.Program)
		testkit.Must(t, err)
		if len(prompt) < 10_000 || !strings.Contains(prompt, "Codex CLI") || strings.Contains(prompt, "GPT-") || strings.Contains(prompt, "statefuld") {
			t.Errorf("want the model-neutral prompt and nothing of this run, got %d bytes: %.300s", len(prompt), prompt)
		}
	})
}

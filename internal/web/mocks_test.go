package web

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

// A site is a mock that remembers what it was asked. It redirects to the parameter "to".
type site struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func newSite(t *testing.T, serve http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.asked = append(s.asked, fmt.Sprint(r.Method, " ", r.URL, " ", r.Header, " ", string(body)))
		s.mu.Unlock()
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound) //nolint:gosec // that is this mock's job
			return
		}
		serve(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) count(part string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.asked {
		if strings.Contains(request, part) {
			n++
		}
	}
	return n
}

func text(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(w, body) //nolint:gosec // It is a test server.
	}
}

func newEngine(t *testing.T, config Config) *Engine {
	t.Helper()
	config.Advise = func(e *wire.Error) string { return string(e.Hint) }
	e, err := New(config)
	testkit.Must(t, err)
	t.Cleanup(e.Close)
	return e
}

// newWeb returns a site, and an engine whose search finds that site's /guide and a page elsewhere.
func newWeb(t *testing.T, serve http.HandlerFunc) (*Engine, *site) {
	docs := newSite(t, serve)
	service := newSite(t, text("application/json",
		`{"results":[{"url":"`+docs.URL+`/guide","title":"Guide","content":"SNIPPET"},{"url":"https://www.other.test/a_(b)","title":"Other","content":"ELSEWHERE"}]}`))
	return newEngine(t, Config{Service: "searxng", URL: service.URL, AllowPrivate: []string{docs.URL}}), docs
}

func begin(t *testing.T, e *Engine, tool string, request tools.HostRequest) tools.Session {
	t.Helper()
	request.Tools = []rawjson.Value{rawjson.Value(tool)}
	if request.Sources == nil {
		request.Sources = func() []tools.Source { return nil }
	}
	s, err := e.Begin(request)
	testkit.Must(t, err)
	return s
}

func call(t *testing.T, s tools.Session, name, arguments string, values ...any) tools.Result {
	t.Helper()
	result, err := s.Call(name, fmt.Sprintf(arguments, values...)).Run(t.Context())
	testkit.Must(t, err)
	return result
}

func failed(result tools.Result) bool { return result.Item.Get("status").Str() == "failed" }

// wantText wants some parts in a text, except those that begin with "!".
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if words, isUnwanted := strings.CutPrefix(part, "!"); strings.Contains(text, words) == isUnwanted {
			t.Errorf("want %q in:\n%.900s\n…%s", part, text, text[max(0, len(text)-200):])
		}
	}
}

package httpapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

func TestMain(m *testing.M) {
	stallTimeout = 3 * time.Second
	goleak.VerifyTestMain(m)
}

type config struct {
	Options
	store      string // memory by default
	state      state.Options
	upstream   upstream.Options
	routes     *upstream.Routes // in place of one upstream
	middleware func(http.Handler) http.Handler
}

func (c config) newClient(upstreamURL string) (*upstream.Client, error) {
	if c.routes != nil {
		return upstream.NewRouter(*c.routes)
	}
	return upstream.New(upstreamURL, c.upstream)
}

// A rig is a server in this process, in front of a scripted upstream.
type rig struct {
	*Server
	t   testing.TB
	url string
	up  *testkit.Upstream
	log lockedBuilder

	stored *state.Store
}

type lockedBuilder struct {
	mu sync.Mutex
	b  strings.Builder
}

func (l *lockedBuilder) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuilder) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

func newRig(t testing.TB, c config) *rig {
	up := testkit.NewUpstream(t)
	r := serve(t, up.URL, c)
	r.up = up
	return r
}

func serve(t testing.TB, upstreamURL string, c config) *rig {
	r := &rig{t: t}
	c.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	c.upstream.Logger = cmp.Or(c.upstream.Logger, c.Logger)
	if c.store == "" {
		c.store = "memory"
	}
	store, err := state.Open(t.Context(), c.store, c.state)
	testkit.Must(t, err)
	client, err := c.newClient(upstreamURL)
	testkit.Must(t, err)
	r.stored, r.Server = store, New(store, client, c.Options)
	var handler http.Handler = r
	if c.middleware != nil {
		handler = c.middleware(r)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = r.Shutdown(now) // whatever is left was meant to be
		server.Close()
		client.Close()
		testkit.Must(t, store.Close())
	})
	r.url = server.URL
	return r
}

func (r *rig) client() *testkit.Client { return testkit.NewClient(r.t, r.url, "sk-one") }

func (r *rig) sdk(key string) *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(r.url+"/v1"), option.WithAPIKey(key), option.WithMaxRetries(0), option.WithHTTPClient(r.client().HTTP)))
}

// eachStore runs a test on every store. On Redis, b is another replica; elsewhere it is a.
func eachStore(t *testing.T, test func(t *testing.T, a, b *rig)) {
	t.Parallel()
	for _, kind := range []string{"memory", "file", "redis"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := config{store: map[string]string{"file": filepath.Join(t.TempDir(), "state.db")}[kind]}
			if kind == "redis" {
				c.store = testkit.NewRedis(t).URL
			}
			a := newRig(t, c)
			b := a
			if kind == "redis" {
				b = serve(t, a.up.URL, c)
			}
			test(t, a, b)
		})
	}
}

// got returns what an SDK call gave, and stops the test on its error.
func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		testkit.Must(t, err)
		return value
	}
}

// refused checks the status, and the code or parameter, of an SDK call's error.
func refused[T any](_ T, err error) func(*testing.T, int, string) {
	return func(t *testing.T, status int, codeOrParam string) {
		t.Helper()
		e, ok := errors.AsType[*openai.Error](err)
		if !ok || e.StatusCode != status || e.Code != codeOrParam && e.Param != codeOrParam || e.Message == "" {
			t.Errorf("got %+v, want a %d with %s", e, status, codeOrParam)
		}
	}
}

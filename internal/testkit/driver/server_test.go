package driver

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

const keyName, keySecret = "ann", "sk-the-key-of-ann" //nolint:gosec // It is made up.

// A server is a statefuld that keeps its address and its store when it restarts.
type server struct {
	t       testing.TB
	url     string
	network *network
	routes  upstream.Routes
	search  httpapi.Search
	store   *state.Store
	budget  int // in tokens; 0 for none

	api    atomic.Pointer[httpapi.Server]
	router *upstream.Client
	reader *testkit.Client
}

func newServer(t testing.TB, storeURL string, routes upstream.Routes, search httpapi.Search) *server {
	store, err := state.Open(t.Context(), storeURL, state.Options{})
	testkit.Must(t, err)
	s := &server{t: t, routes: routes, search: search, store: store}
	s.start()
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.api.Load().ServeHTTP(w, r) }))
	s.network = &network{Listener: web.Listener}
	web.Listener = s.network
	web.Start()
	t.Cleanup(func() {
		s.stop()
		web.Close()
		store.Close()
	})
	s.url, s.reader = web.URL, testkit.NewClient(t, web.URL, keySecret)
	s.reader.HTTP.Transport = &http.Transport{DisableKeepAlives: true} // The network may cut an idle connection.
	return s
}

func (s *server) start() {
	var err error
	s.router, err = upstream.NewRouter(s.routes)
	testkit.Must(s.t, err)
	s.api.Store(httpapi.New(s.store, s.router, httpapi.Options{Keys: []httpapi.Key{{Name: keyName, Secret: keySecret}}, StoreUsage: true, Search: s.search}))
	s.setBudget(s.budget)
}

func (s *server) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	defer cancel()
	s.network.drop() // Idle clients read nothing, so a polite close would wait for them.
	if err := s.api.Load().Shutdown(ctx); err != nil {
		s.t.Errorf("the server did not drain: %v", err)
	}
	s.router.Close()
}

func (s *server) setBudget(tokens int) {
	if s.budget = tokens; tokens > 0 {
		s.api.Load().SetTeam(team.Policy{Keys: map[string]team.Rules{keyName: {Budget: team.Budget{Tokens: int64(tokens), Per: "month"}}}})
	}
}

type tokens struct{ input, output int }

func (t tokens) total() int { return t.input + t.output }

func (t tokens) plus(other tokens) tokens {
	return tokens{t.input + other.input, t.output + other.output}
}

// usage is the tokens of each model, by its name.
type usage map[string]tokens

func (u usage) sum() (sum tokens) {
	for _, t := range u {
		sum = sum.plus(t)
	}
	return sum
}

// usage reads /usage.
func (s *server) usage() usage {
	reply := s.reader.Do(http.MethodGet, "/usage", "")
	if reply.Status != http.StatusOK {
		s.t.Fatalf("/usage gave %d: %s", reply.Status, reply.Body)
	}
	u := usage{}
	for row := range reply.Body.Get("data").Elements() {
		if t := (tokens{row.Get("input_tokens").Count(), row.Get("output_tokens").Count()}); t.total() > 0 {
			name := row.Get("model").Str()
			u[name] = u[name].plus(t)
		}
	}
	return u
}

package driver

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// A world is the servers and the providers of one run.
type world struct {
	t       testing.TB
	dice    dice
	texts   *texts
	oracle  *oracle
	search  httpapi.Search
	threads []*thread
	steps   []string // what has happened, for the report of a failure

	near, far *server             // next to the clients, and next to the providers; the same if there is no link
	fallbacks map[*model][]*model // at the far side
	hasSpare  bool                // the near side of the link falls back too
	relay     *relay              // nil unless the link is cut at random
	budgeted  *server             // nil if neither has a budget

	current atomic.Pointer[turn] // Turns run one at a time, so every call belongs to this one.
}

func newWorld(t testing.TB, seed uint64) *world { return buildWorld(t, seed, false) }

// newCutWorld returns a world that has a link, with a relay in it.
func newCutWorld(t testing.TB, seed uint64) *world { return buildWorld(t, seed, true) }

func buildWorld(t testing.TB, seed uint64, hasRelay bool) *world {
	w := &world{t: t, dice: dice{rand.New(rand.NewPCG(seed, 0))}, texts: &texts{sizes: map[mark]int{}}, oracle: newOracle()}
	w.search = w.serveTools()
	w.far = newServer(t, w.chooseStore(), w.farRoutes(), w.search)
	w.near = w.far
	if hasRelay {
		w.relay = newRelay(t, w.far.network.Addr().String(), w.dice)
	}
	if hasRelay || w.dice.oneIn(2) {
		w.hasSpare = w.dice.oneIn(2)
		w.near = newServer(t, w.chooseStore(), w.nearRoutes(), httpapi.Search{AllowPrivate: w.search.AllowPrivate})
		w.note("there is a link; its near side has a fallback: %t", w.hasSpare)
	}
	if w.dice.oneIn(3) {
		w.budgeted = pick(w.dice, []*server{w.near, w.far})
		w.grantBudget()
	}
	return w
}

func (w *world) note(format string, args ...any) {
	w.steps = append(w.steps, fmt.Sprintf(format, args...))
}

func (w *world) isLinked() bool { return w.near != w.far }

// callerOf returns the server that calls a model.
func (w *world) callerOf(m *model) *server {
	if m == spare {
		return w.near
	}
	return w.far
}

func (w *world) chooseStore() string {
	if w.dice.oneIn(8) {
		return filepath.Join(w.t.TempDir(), "state.db")
	}
	return "memory"
}

func (w *world) farRoutes() (routes upstream.Routes) {
	w.fallbacks = map[*model][]*model{}
	for _, m := range models {
		var names []string
		for _, i := range w.dice.Perm(len(models))[:w.dice.IntN(3)] {
			if other := models[i]; other != m {
				w.fallbacks[m], names = append(w.fallbacks[m], other), append(names, other.name)
			}
		}
		w.addRoute(&routes, m, names)
		w.note("%s falls back on %v", m.name, names)
	}
	return routes
}

func (w *world) nearRoutes() (routes upstream.Routes) {
	url := w.far.url
	if w.relay != nil {
		url = w.relay.url
	}
	routes.Providers = []upstream.Provider{{Name: "link", URL: url + "/v1", Options: upstream.Options{API: "websocket", Key: keySecret}}}
	var fallback []string
	if w.hasSpare {
		w.addRoute(&routes, spare, nil)
		fallback = []string{spare.name}
	}
	for _, m := range models {
		routes.Models = append(routes.Models, upstream.Model{Name: m.name, Provider: "link", Fallback: fallback})
	}
	return routes
}

// addRoute starts a model's provider.
func (w *world) addRoute(routes *upstream.Routes, m *model, fallback []string) {
	provider := testkit.NewUpstream(w.t)
	provider.Always(w.provide(m))
	routes.Providers = append(routes.Providers, upstream.Provider{Name: m.name, URL: provider.URL, Options: upstream.Options{API: m.api, Profile: m.profile}})
	routes.Models = append(routes.Models, upstream.Model{Name: m.name, Provider: m.name, Fallback: fallback})
}

// grantBudget allows a few more turns.
func (w *world) grantBudget() {
	w.budgeted.setBudget(max(w.budgeted.budget, w.budgeted.usage().sum().total()) + 1000 + w.dice.IntN(8000))
	w.note("the budget is %d tokens; it is the client's server's: %t", w.budgeted.budget, w.budgeted == w.near)
}

func (w *world) restart(s *server) error {
	before := s.usage()
	s.stop()
	s.start()
	if s == w.near && w.relay != nil {
		w.relay.isArmed.Store(false)
	}
	for _, th := range w.threads {
		if s == w.near {
			th.client.Close()
			th.client.HTTP.CloseIdleConnections()
		}
	}
	w.oracle.forgetSummaries()
	if after := s.usage(); !maps.Equal(before, after) {
		return fmt.Errorf("a restart changed /usage from %v to %v", before, after)
	}
	return nil
}

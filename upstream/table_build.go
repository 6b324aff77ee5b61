package upstream

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// newTable checks some routes. A provider that is the same in the old table is
// taken over, with all that it has learned.
func (c *Client) newTable(routes Routes, old *table) (*table, error) {
	t := &table{byName: map[string]*route{}, passesThrough: routes.passThrough()}
	marks := marksOfAll(routes)
	for i, config := range routes.Providers {
		if mistake := t.addProvider(c, config, marks[i], old); mistake != nil {
			mistake.Index = i
			return nil, mistake
		}
	}
	// A fallback may name a later model, so they are linked once all are there.
	for _, pass := range []func(Model) *RouteError{t.addModel, t.linkFallbacks} {
		for i, model := range routes.Models {
			if mistake := pass(model); mistake != nil {
				mistake.Model, mistake.Index = true, i
				return nil, mistake
			}
		}
	}
	return t, nil
}

func mistakeIn(field, format string, args ...any) *RouteError {
	return &RouteError{Field: field, Err: fmt.Errorf(format, args...)}
}

func (t *table) providerWhere(match func(*provider) bool) *provider {
	if i := slices.IndexFunc(t.providers, match); i >= 0 {
		return t.providers[i]
	}
	return nil
}

func (t *table) providerNamed(name string) *provider {
	return t.providerWhere(func(p *provider) bool { return p.Name == name })
}

func (t *table) addProvider(c *Client, config Provider, marks marks, old *table) *RouteError {
	keyPasser := t.providerWhere(func(p *provider) bool { return p.PassClientKey })
	switch {
	case config.Name == "":
		return mistakeIn("Name", "an upstream needs a name")
	case t.providerNamed(config.Name) != nil:
		return mistakeIn("Name", "another upstream is named %q", config.Name)
	case config.Default && t.catchAll != nil:
		return mistakeIn("Default", "%q is the default upstream already", t.catchAll.Name)
	case config.PassClientKey && keyPasser != nil:
		return mistakeIn("PassClientKey", "%q gets the client's key already, and a key is for one provider", keyPasser.Name)
	case config.PassClientKey && config.Options.HasKey():
		return mistakeIn("PassClientKey", "this upstream has a key of its own")
	case len(config.Options.KeyCommand.Args) > 0 && len(config.Options.AllKeys()) > 0:
		return mistakeIn("KeyCommand", "this upstream has a key already")
	}
	p := old.providerWhere(func(p *provider) bool { return p.isConfiguredAs(config) && p.marks == marks })
	if p == nil {
		var mistake *RouteError
		if p, mistake = c.newProvider(config, marks); mistake != nil {
			return mistake
		}
	}
	t.providers = append(t.providers, p)
	if config.Default {
		t.catchAll = p
	}
	return nil
}

func (t *table) addModel(m Model) *RouteError {
	m.UpstreamModel = cmp.Or(m.UpstreamModel, m.Name)
	r := &route{Model: m, provider: t.providerNamed(m.Provider)}
	if mistake := t.name(r, "Name", m.Name); mistake != nil {
		return mistake
	}
	if r.provider == nil {
		return mistakeIn("Provider", "no upstream is named %q", m.Provider)
	}
	var mistake *RouteError
	if r.setFields, r.adapt, mistake = r.provider.withRewrites(m.SetFields, m.Adapt); mistake != nil {
		return mistake
	}
	if slices.Equal(m.InputModalities, []string{"text"}) {
		r.adapt = r.adapt.With(adapt.Step{Rule: adapt.TextOnly})
	}
	t.routes = append(t.routes, r)
	return t.name(r, "Aliases", m.Aliases...)
}

// name lets clients find a route by some names, which are from one of its fields.
func (t *table) name(r *route, field string, names ...string) *RouteError {
	for _, name := range names {
		if name == "" {
			return mistakeIn(field, "a model needs a name")
		}
		if other := t.byName[name]; other != nil {
			return mistakeIn(field, "%q names the model %q already", name, other.Name)
		}
		t.byName[name] = r
	}
	return nil
}

func (t *table) linkFallbacks(m Model) *RouteError {
	r := t.byName[m.Name]
	for _, name := range m.Fallback {
		switch fallback := t.byName[name]; {
		case fallback == nil:
			return mistakeIn("Fallback", "no model is named %q", name)
		case fallback == r || slices.Contains(r.fallbacks, fallback):
			return mistakeIn("Fallback", "the model %q would be asked twice", name)
		default:
			r.fallbacks = append(r.fallbacks, fallback)
		}
	}
	return nil
}

package config

import (
	"errors"
	"slices"

	"github.com/statefuld/statefuld/upstream"
)

// CheckRoutes returns the first mistake in some routes, or nil.
func CheckRoutes(routes upstream.Routes) *upstream.RouteError {
	_, err := upstream.NewRouter(routes) // A router that has made no call holds nothing to release.
	mistake, _ := errors.AsType[*upstream.RouteError](err)
	return mistake
}

// FindModel returns the model that has a name, as its own or as an alias.
func FindModel(routes upstream.Routes, name string) (upstream.Model, bool) {
	for _, m := range routes.Models {
		if m.Name == name || slices.Contains(m.Aliases, name) {
			return m, true
		}
	}
	return upstream.Model{}, false
}

// DefaultUpstream returns the name of the upstream that gets the models which
// are not listed, or "" if there is none.
func DefaultUpstream(routes upstream.Routes) string {
	for _, p := range routes.Providers {
		if p.Default {
			return p.Name
		}
	}
	return ""
}

// modelNames returns the names and the aliases of all the models.
func (doc *document) modelNames() (names []string) {
	for _, m := range doc.Models {
		names = append(append(names, m.Name), m.Aliases...)
	}
	return trimmed(names)
}

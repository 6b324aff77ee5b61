package launch

import (
	"cmp"
	"slices"
	"strings"
)

// Search says who would run Codex's web search.
type Search int

const (
	// NoSearch is for a model for which nobody is known to search.
	NoSearch Search = iota
	// OfferedSearch is that of a server or a provider, which the user has not asked for.
	OfferedSearch
	// OwnSearch is that of a service which the user has named.
	OwnSearch
)

// Codex's setting, and two of its values. "cached" is its default, with which
// statefuld opens only the pages that a search found or the user named.
const searchKey, searchOn, searchOff = "web_search", "cached", "disabled"

const noSearchAdvice = "statefuld: Codex's web search needs a search service, and none is set up for this model. Name one before the --, " +
	"as in statefuld codex --search exa, or --search searxng --search-url URL; or add a [search] table to the config file. " +
	"With --server, it is that server which needs one."

// mode returns the value of Codex's setting, given the one in the user's config.toml.
// Someone who turned search off there gets it back only by naming a service.
func (s Search) mode(usual string) string {
	switch {
	case s == NoSearch:
		return searchOff
	case s == OwnSearch && usual == searchOff:
		return searchOn
	}
	return cmp.Or(usual, searchOn)
}

// CanSearch reports whether a list says that the web is searched for one of its models.
func CanSearch(models []Model, id string) bool {
	return slices.ContainsFunc(models, func(m Model) bool { return m.ID == id && m.CanSearch })
}

// turnsSearchOn reports whether a -c KEY=VALUE asks for web search.
func turnsSearchOn(override string) bool {
	key, value, _ := strings.Cut(override, "=")
	return strings.TrimSpace(key) == searchKey && strings.Trim(value, ` "'`) != searchOff
}

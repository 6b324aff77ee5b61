package launch

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/tomledit"
)

// ConfigPath returns the path of the user's config.toml, which may not exist.
func (u *User) ConfigPath() string { return filepath.Join(u.home, "config.toml") }

// LastingModel is like PreferredModel for a Codex that runs by itself, which keeps its choice in config.toml.
func (u *User) LastingModel(models []Model) string {
	if model := u.config.text("model"); isListed(models, model) {
		return model
	}
	return u.PreferredModel(models)
}

// Lasting returns the settings for config.toml with which a Codex that starts by itself
// uses the server of r, and gets its key from a command. usual is what the user has set there.
func Lasting(r Run, catalogPath string, keyCommand []string, usual tomledit.Values) ([]tomledit.Setting, error) {
	ours, err := parseSettings(ServerSettings{Model: r.Model, ProviderID: r.ProviderID, BaseURL: r.BaseURL, CatalogPath: catalogPath}.TOML())
	if err != nil {
		return nil, err
	}
	theirs, provider := settings(usual), ours.table(providersKey, r.ProviderID)
	delete(provider, "env_key") // Codex does not start with both.
	provider["auth"] = map[string]any{"command": keyCommand[0], "args": keyCommand[1:]}
	ours[searchKey] = r.Search.mode(theirs.text(searchKey))
	showReasoning(ours, theirs)
	for _, path := range sideModels {
		if model := theirs.text(path...); isListed(r.Models, model) {
			ours.set(model, path...)
		} else if cmp.Or(model, ours.text(path...)) != "" {
			ours.set(r.Model, path...)
		}
	}
	var all []tomledit.Setting
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		table := ours.table(key)
		if table == nil {
			all = append(all, tomledit.Setting{Path: tomledit.Path{key}, Value: ours[key]})
		}
		for _, inner := range slices.Sorted(maps.Keys(table)) { // The table's other keys remain the user's.
			all = append(all, tomledit.Setting{Path: tomledit.Path{key, inner}, Value: table[inner]})
		}
	}
	return all, nil
}

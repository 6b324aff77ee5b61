package launch

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
)

const providersKey = "model_providers"

// sideModels are the settings that name a model for a job beside the thread.
var sideModels = [][]string{
	{"review_model"}, {"agents", "default_subagent_model"}, {"memories", "extract_model"}, {"memories", "consolidation_model"},
}

// profileFor returns the profile of a run: the user's own, their earlier choices,
// and on top of those the settings that lead Codex to the private server.
func (u *User) profileFor(r Run, catalogPath string) (settings, error) {
	ours, err := parseSettings(ServerSettings{
		Model: r.Model, ProviderID: r.ProviderID, BaseURL: r.BaseURL, KeyEnv: keyVariable, CatalogPath: catalogPath,
	}.TOML())
	if err != nil {
		return nil, err
	}
	theirs := layered(u.profile, u.choicesFor(r.Model))
	delete(theirs.table(providersKey), r.ProviderID)
	profile, inForce := layered(theirs, ours), layered(u.config, theirs)

	for _, path := range sideModels {
		if model := inForce.text(path...); isListed(r.Models, model) {
			profile.set(model, path...)
		} else if model != "" {
			profile.set(r.Model, path...)
		}
	}
	profile[searchKey] = cmp.Or(theirs.text(searchKey), r.Search.mode(u.config.text(searchKey))) // A profile that is named for this run knows best.
	// Codex keeps a run with a profile out of its shared background server, which has the user's usual
	// provider, and warns of that unless the server is turned off. An older Codex does not know this setting.
	if !u.args.isStrict {
		profile.set(false, "features", "daemon_auto_start")
	}
	showReasoning(profile, inForce)
	divertOtherProviders(profile, inForce, r.BaseURL)
	err = overrideOldProvider(profile.table(providersKey, r.ProviderID), u.config.table(providersKey, r.ProviderID))
	if err != nil {
		return nil, fmt.Errorf("cannot reuse the provider %s of your config.toml: %w", r.ProviderID, err)
	}
	return profile, nil
}

// divertOtherProviders points the user's other providers at the private server,
// which refuses their keys. An old thread or an agent's role can name one of
// them, and that must fail rather than send the prompt there unnoticed.
func divertOtherProviders(profile, inForce settings, baseURL string) {
	profile["openai_base_url"] = baseURL
	for id := range inForce.table(providersKey) {
		if inForce.text(providersKey, id, "base_url") != "" {
			profile.set(baseURL, providersKey, id, "base_url")
			// Codex checks the profile by itself before it saves a choice there, and wants a name in each table.
			profile.set(cmp.Or(inForce.text(providersKey, id, "name"), id), providersKey, id, "name")
		}
	}
}

// overrideOldProvider deals with a table in config.toml that has our provider's
// id. Codex merges the two, and a profile cannot remove a key, so each of the
// old credentials gets a harmless value.
func overrideOldProvider(ours, old settings) error {
	if old["aws"] != nil {
		return errors.New("it signs its requests for AWS; choose another id")
	}
	if old["requires_openai_auth"] != nil {
		ours["requires_openai_auth"] = false
	}
	for name := range old.table("http_headers") {
		ours.set("", "http_headers", name)
	}
	for name := range old.table("env_http_headers") {
		ours.set(unsetVariable, "env_http_headers", name)
	}
	for name := range old.table("query_params") {
		ours.set("", "query_params", name)
	}
	// Codex does not start with both auth and env_key, so the key has to come from a command.
	if old["auth"] != nil {
		command, args := "printenv", []any{keyVariable}
		if runtime.GOOS == "windows" {
			command, args = "cmd", []any{"/c", "echo", "%" + keyVariable + "%"}
		}
		delete(ours, "env_key")
		ours["auth"] = map[string]any{"command": command, "args": args}
	}
	return nil
}

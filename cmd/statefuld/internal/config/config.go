// Package config reads the TOML file that names upstreams, models and a search service, and gives rules to keys.
//
// Every error names the file, the table and the key, and the line where go-toml gives
// one. No error quotes a value that could be a secret.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/upstream"
)

// File is a config file that has been checked, and whose keys have been read.
type File struct {
	// Routes have what the file says. The caller adds timeouts, sizes and a logger.
	Routes upstream.Routes
	// Team has the rules of the keys, and the prices of the models.
	Team team.Policy
	// Search has the [search] table. The caller adds the flags, and then checks the whole.
	Search httpapi.Search
	// SecretAt is a place where the file holds or names a secret, or "" if it has none.
	SecretAt string
	// PassClientKeyAt is the place of pass_client_key = true, or "" if the file has none.
	PassClientKeyAt string
	// KeyVariables has the variables that key_env names.
	KeyVariables map[string]bool
}

// Load reads a config file, and the variables and key files that it names.
func Load(path string) (*File, error) {
	doc, err := decode(path)
	if err != nil {
		return nil, err
	}
	if len(doc.Upstreams) == 0 {
		return nil, fmt.Errorf("%s: the file has no [[upstream]]; it needs one, with a name and a url", path)
	}
	f := &File{KeyVariables: map[string]bool{}, Team: team.Policy{Keys: map[string]team.Rules{}, Prices: map[string]team.Price{}}}
	root := place{file: path}
	upstreamAt := func(i int) place { return root.in("upstream").table(i, doc.Upstreams[i].Name) }
	modelAt := func(i int) place { return root.in("model").table(i, doc.Models[i].Name) }
	for i, t := range doc.Upstreams {
		if err := f.addUpstream(upstreamAt(i), t); err != nil {
			return nil, err
		}
	}
	for i, t := range doc.Models {
		if err := f.addModel(modelAt(i), t); err != nil {
			return nil, err
		}
	}
	if mistake := CheckRoutes(f.Routes); mistake != nil {
		at := upstreamAt
		if mistake.Model {
			at = modelAt
		}
		return nil, at(mistake.Index).in(keyOfField[mistake.Field]).errorf("%w", mistake.Err)
	}
	if len(doc.Models) == 0 && DefaultUpstream(f.Routes) == "" {
		return nil, upstreamAt(0).errorf("no request could reach it; add a [[model]], or default = true")
	}
	if err := f.addKeys(root.in("key"), doc.Keys); err != nil {
		return nil, err
	}
	if err := f.addSearch(root.in("search").onlyTable(), doc.Search); err != nil {
		return nil, err
	}
	return f, nil
}

// KeyVariablesIn returns the variables that a file names as key_env, whether or not they
// are set. A file that cannot be read names none.
func KeyVariablesIn(path string) (names []string) {
	type table struct {
		KeyEnv string `toml:"key_env"`
	}
	var file struct {
		Upstream []table
		Search   table
		Server   table
	}
	if text, err := ReadText(path); err == nil {
		_ = toml.Unmarshal(text, &file) // Load reports the mistakes of a file that is in use.
	}
	for _, t := range append(file.Upstream, file.Search, file.Server) {
		if name := strings.TrimSpace(t.KeyEnv); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// keyOfField gives the file's key for each field that an [upstream.RouteError] can name.
var keyOfField = map[string]string{
	"Name": "name", "URL": "url", "API": "api", "Profile": "profile", "Header": "headers", "Adapt": "adapt",
	"PassFields": "pass_fields", "DropFields": "drop_fields", "SetFields": "set_fields",
	"PassClientKey": "pass_client_key", "Default": "default",
	"Provider": "upstream", "UpstreamModel": "upstream_model", "Aliases": "aliases", "Fallback": "fallback",
	"InputModalities": "input_modalities", "Efforts": "efforts", "ContextWindow": "context_window", "MaxOutputTokens": "max_output_tokens",
}

// trimmed removes the space around each text of a list, in place.
func trimmed(list []string) []string {
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}

func checkChoices(at place, choices []string, given ...string) error {
	for _, text := range given {
		if !slices.Contains(choices, text) {
			return at.errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
	}
	return nil
}

// Package config reads the TOML file that names upstreams and models, and gives rules to keys.
//
// Every error names the file, and the line and the key where there is one. No
// error quotes a value that could be a secret.
package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/upstream"
)

// The tables that a file may have.
const (
	upstreamTable = "upstream"
	modelTable    = "model"
	keyTable      = "key"
)

// File is a config file that has been checked, and whose keys have been read.
type File struct {
	// Routes have what the file says. The caller adds timeouts, sizes and a logger.
	Routes upstream.Routes
	// Team has the rules of the keys, and the prices of the models.
	Team team.Policy
	// SecretAt is a place where the file holds or names a secret, or "" if it has none.
	SecretAt string
	// PassClientKeyAt is the place of pass_client_key = true, or "" if the file has none.
	PassClientKeyAt string
	// KeyVariables has the variables that key_env names.
	KeyVariables map[string]bool
}

// Load reads a config file, and the variables and key files that it names.
func Load(path string) (*File, error) {
	root, err := parse(path)
	if err != nil {
		return nil, err
	}
	if err := root.checkTableNames(); err != nil {
		return nil, err
	}
	upstreams, err := root.tables(upstreamTable)
	if err != nil {
		return nil, err
	}
	models, err := root.tables(modelTable)
	if err != nil {
		return nil, err
	}
	keys, err := root.tables(keyTable)
	if err != nil {
		return nil, err
	}

	f := &File{KeyVariables: map[string]bool{}, Team: team.Policy{Keys: map[string]team.Rules{}, Prices: map[string]team.Price{}}}
	for _, t := range upstreams {
		if err := f.addUpstream(t); err != nil {
			return nil, err
		}
	}
	for _, t := range models {
		if err := f.addModel(t); err != nil {
			return nil, err
		}
	}
	if len(upstreams) == 0 {
		return nil, fmt.Errorf("%s: the file has no [[upstream]]; it needs one, with a name and a url", path)
	}
	// A router that has made no call holds nothing to release.
	if _, err := upstream.NewRouter(f.Routes); err != nil {
		return nil, locate(err, root, upstreams, models)
	}
	if len(models) == 0 && DefaultUpstream(f.Routes) == "" {
		return nil, upstreams[0].errorf("", "no request could reach it; add a [[model]], or default = true")
	}
	if err := f.addKeys(keys); err != nil {
		return nil, err
	}
	return f, nil
}

// KeyVariablesIn returns the variables that a file names as key_env, whether or not they
// are set. A file that cannot be read names none.
func KeyVariablesIn(path string) (names []string) {
	var file struct {
		Upstream []struct {
			KeyEnv string `toml:"key_env"`
		}
	}
	if text, err := ReadText(path); err == nil {
		_ = toml.Unmarshal(text, &file) // Load reports the mistakes of a file that is in use.
	}
	for _, u := range file.Upstream {
		if name := strings.TrimSpace(u.KeyEnv); name != "" {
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

// locate words a mistake in the routes in terms of the file.
func locate(err error, root table, upstreams, models []table) error {
	mistake, ok := errors.AsType[*upstream.RouteError](err)
	if !ok {
		return root.errorf("", "%w", err)
	}
	tables := upstreams
	if mistake.Model {
		tables = models
	}
	return tables[mistake.Index].errorf(keyOfField[mistake.Field], "%w", mistake.Err)
}

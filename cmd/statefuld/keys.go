package main

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/keyfile"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/team"
)

// keys returns those of --api-key and --api-key-file.
func (c *serveCmd) keys() ([]httpapi.Key, error) {
	var keys []httpapi.Key
	for _, secret := range c.APIKey {
		keys = append(keys, httpapi.Key{Secret: strings.TrimSpace(secret)})
	}
	if c.APIKeyFile == nil {
		return keys, nil
	}
	named, err := readKeyFile(*c.APIKeyFile)
	if err != nil {
		return nil, err
	}
	return append(keys, named...), nil
}

func readKeyFile(path string) ([]httpapi.Key, error) {
	text, err := config.ReadText(path)
	if err != nil {
		return nil, keyFileError(path, err)
	}
	keys, err := keyfile.Parse(string(text))
	return keys, keyFileError(path, err)
}

// keyFileError names the flag and the file in an error, if there is one. It
// leaves out a bare word, which could be a key that was meant for --api-key.
func keyFileError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case !strings.ContainsAny(path, `/\.`):
		return fmt.Errorf("--api-key-file: %w", err)
	}
	return fmt.Errorf("--api-key-file: %s: %w", path, err)
}

// namesOf returns each name once, in the order of the keys.
func namesOf(keys []httpapi.Key) (names []string) {
	seen := map[string]bool{"": true}
	for _, key := range keys {
		if !seen[key.Name] {
			seen[key.Name], names = true, append(names, key.Name)
		}
	}
	return names
}

// warnOfIdleRules names each [[key]] that matches no key. That is no error, because
// revoking a key must not take a change to two files.
func (c *serveCmd) warnOfIdleRules(keys []httpapi.Key, log *slog.Logger) {
	names := namesOf(keys)
	for _, name := range slices.Sorted(maps.Keys(c.team.Keys)) {
		if name != team.Anyone && !slices.Contains(names, name) {
			log.Warn("a [[key]] table has no effect, because --api-key-file has no key of that name", "name", name)
		}
	}
}

package main

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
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
	text, err := config.ReadText(*c.APIKeyFile)
	if err != nil {
		return nil, fmt.Errorf("--api-key-file: %s: %w", *c.APIKeyFile, err)
	}
	named, err := parseKeyFile(string(text))
	if err != nil {
		return nil, fmt.Errorf("--api-key-file: %w", err)
	}
	return append(keys, named...), nil
}

// warnOfIdleRules names each [[key]] that matches no key. That is no error, because
// revoking a key must not take a change to two files.
func (c *serveCmd) warnOfIdleRules(log *slog.Logger) {
	keys, err := c.keys()
	if err != nil {
		return // It has been reported where the keys were read.
	}
	for _, name := range slices.Sorted(maps.Keys(c.team.Keys)) {
		if name != team.Anyone && !slices.ContainsFunc(keys, func(k httpapi.Key) bool { return k.Name == name }) {
			log.Warn("a [[key]] table has no effect, because --api-key-file has no key of that name", "name", name)
		}
	}
}

// parseKeyFile reads lines of name:key. Its errors give line numbers, and never a line.
func parseKeyFile(text string) ([]httpapi.Key, error) {
	var keys []httpapi.Key
	names := map[string]string{} // by key
	// Files that were joined each bring a byte order mark, which must not become part of a name.
	for i, line := range strings.Split(strings.ReplaceAll(text, "\uFEFF", ""), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, secret, _ := strings.Cut(line, ":")
		name, secret = strings.TrimSpace(name), strings.TrimSpace(secret)
		switch other, used := names[secret]; {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return nil, fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", i+1)
		case name == "" || secret == "" || strings.ContainsFunc(secret, unicode.IsSpace):
			return nil, fmt.Errorf("line %d is not name:key, with no space in the key", i+1)
		case used && other != name:
			return nil, fmt.Errorf("line %d has a key that an earlier line gives to another name", i+1)
		}
		names[secret], keys = name, append(keys, httpapi.Key{Name: name, Secret: secret})
	}
	return keys, nil
}

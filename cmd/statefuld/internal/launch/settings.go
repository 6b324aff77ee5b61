package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"

	"github.com/pelletier/go-toml/v2"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
)

// settings is a TOML table of Codex's. Most of its keys are only carried, and
// Codex adds new ones weekly, so it has no fixed shape.
type settings map[string]any

// readSettings reads a file. As in Codex, a missing file is an empty one.
func readSettings(path string) (settings, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s, err := parseSettings(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func parseSettings(text []byte) (settings, error) {
	s := map[string]any{}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	err := toml.Unmarshal(text, &s)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, message := config.DescribeSyntaxError(syntax, text)
		return nil, fmt.Errorf("line %d: not valid TOML: %s", line, message)
	}
	return s, err
}

func (s settings) write(path string) error {
	text, err := toml.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// table returns the table at a path, or nil if there is none.
func (s settings) table(path ...string) settings {
	for _, key := range path {
		s, _ = s[key].(map[string]any)
	}
	return s
}

// text returns the string at a path, or "" if there is none.
func (s settings) text(path ...string) string {
	last := len(path) - 1
	text, _ := s.table(path[:last]...)[path[last]].(string)
	return text
}

// set puts a value at a path, and makes the tables on the way.
func (s settings) set(value any, path ...string) {
	last := len(path) - 1
	for _, key := range path[:last] {
		if s.table(key) == nil {
			s[key] = map[string]any{}
		}
		s = s.table(key)
	}
	s[path[last]] = value
}

// layered returns a new table in which later layers win. As in Codex, tables
// merge key by key, and any other value is replaced whole.
func layered(layers ...settings) settings {
	merged := settings{}
	for _, layer := range layers {
		for key, value := range layer {
			if table := layer.table(key); table != nil {
				value = map[string]any(layered(merged.table(key), table))
			}
			merged[key] = value
		}
	}
	return merged
}

// applyChanges does to s what was done between before and after.
func (s settings) applyChanges(before, after settings) {
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(s, key)
		}
	}
	for key, value := range after {
		if reflect.DeepEqual(before[key], value) {
			continue
		}
		if table := after.table(key); table != nil {
			changed := layered(s.table(key))
			changed.applyChanges(before.table(key), table)
			value = map[string]any(changed)
		}
		s[key] = value
	}
}

package tomledit

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A Path is the keys that lead from a file's root to a value.
type Path []string

func (p Path) isIn(outer Path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

func (p Path) isInAny(paths []Path) bool { return slices.ContainsFunc(paths, p.isIn) }

// Values are what a file means.
type Values map[string]any

// Parse reads a file. Its error quotes none of it, since a file may hold keys.
func Parse(text string) (Values, error) {
	v := map[string]any{}
	err := toml.Unmarshal([]byte(strings.TrimPrefix(text, byteOrderMark)), &v)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("line %d is not valid TOML", line)
	}
	return v, err
}

// At returns the value at a path, or nil.
func (v Values) At(path ...string) any {
	var value any = map[string]any(v)
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// put sets a value, and makes the tables on the way. A nil value removes the key.
func (v Values) put(path Path, value any) {
	key := path[0]
	switch table, isTable := v[key].(map[string]any); {
	case len(path) == 1 && value == nil:
		delete(v, key)
	case len(path) == 1:
		v[key] = value
	case isTable:
		Values(table).put(path[1:], value)
	case value != nil:
		v[key] = map[string]any{}
		v.put(path, value)
	}
}

// assignments spells a value as lines of dotted keys. A table with nothing in it has none.
func assignments(path Path, value any) (lines []string) {
	if table, isTable := value.(map[string]any); isTable || value == nil {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			lines = append(lines, assignments(slices.Concat(path, Path{key}), table[key])...)
		}
		return lines
	}
	var parts []string
	for _, key := range path[:len(path)-1] {
		parts = append(parts, strings.TrimSuffix(assignment(key, 0), " = 0"))
	}
	return []string{strings.Join(append(parts, assignment(path[len(path)-1], value)), ".")}
}

func assignment(key string, value any) string {
	var line bytes.Buffer
	if err := toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{key: value}); err != nil {
		panic(err) // Every value has come from TOML, or is text.
	}
	return strings.TrimSpace(line.String())
}

// isMeantBy reports whether a text is valid, and has just these values.
func (v Values) isMeantBy(text string) bool {
	got, err := Parse(text)
	return err == nil && slices.Equal(assignments(nil, map[string]any(got)), assignments(nil, map[string]any(v)))
}

package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A table is a TOML table that knows where in its file it is.
type table struct {
	file   string
	lines  lineIndex
	path   []string
	title  string // such as [[model]] "flash"
	prefix string // for a table that is the value of a key, that key and a dot
	values map[string]any
}

// A setting is a key that a table may have, and the function that takes its value.
type setting struct {
	key  string
	take func(value any) error
}

func (t table) has(key string) bool { return t.values[key] != nil }

func (t table) line(key string) int { return t.lines.find(append(slices.Clip(t.path), key)) }

// keys returns the table's keys in the file's order, so that the first mistake is the one reported.
func (t table) keys() []string {
	return slices.SortedFunc(maps.Keys(t.values), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.line(a), t.line(b)), cmp.Compare(a, b))
	})
}

// place names a key for a message, or the table itself if the key is "".
func (t table) place(key string) string {
	place := t.file
	if line := t.line(key); line > 0 {
		place += fmt.Sprintf(", line %d", line)
	}
	key = strings.TrimSuffix(t.prefix+key, ".")
	if key != "" && t.title != "" {
		return place + ": " + key + " in " + t.title
	}
	return strings.TrimSuffix(place+": "+key+t.title, ": ")
}

func (t table) errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s: %w", t.place(key), fmt.Errorf(format, args...))
}

// read hands each value to its setting, and then checks that the required keys are there.
func (t table) read(settings []setting, required ...string) error {
	for _, key := range t.keys() {
		i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
		if i < 0 {
			return t.errorf(key, "unknown key; %s", suggestKey(key, settings))
		}
		if err := settings[i].take(t.values[key]); err != nil {
			return t.errorf(key, "%w", err)
		}
	}
	for _, key := range required {
		if !t.has(key) {
			return t.errorf(key, "is missing")
		}
	}
	return nil
}

// inner returns the table that is the value of a key. It is empty if the key is absent.
func (t table) inner(key string) table {
	inner := t
	inner.path, inner.prefix = append(slices.Clip(t.path), key), t.prefix+key+"."
	inner.values, _ = t.values[key].(map[string]any)
	return inner
}

// checkTableNames refuses what does not belong at the top level of a file.
func (t table) checkTableNames() error {
	names := []string{upstreamTable, modelTable, keyTable}
	for _, key := range t.keys() {
		if slices.Contains(names, key) {
			continue
		}
		if name := nearest(key, names); name != "" {
			return t.errorf(key, "unknown table; did you mean [[%s]]?", name)
		}
		return t.errorf(key, "unknown table or key; the file has only [[upstream]], [[model]] and [[key]] tables, and other settings are flags or variables")
	}
	return nil
}

// tables returns the tables that are written [[name]].
func (t table) tables(name string) ([]table, error) {
	notTables := t.errorf(name, "must be written [[%s]], with two brackets, on a line of its own above its keys", name)
	list, isList := t.values[name].([]any)
	if t.has(name) && !isList {
		return nil, notTables
	}
	var tables []table
	for i, element := range list {
		values, isTable := element.(map[string]any)
		if !isTable {
			return nil, notTables
		}
		title := fmt.Sprintf("[[%s]] number %d", name, i+1)
		if given, _ := values["name"].(string); given != "" {
			title = fmt.Sprintf("[[%s]] %q", name, given)
		}
		tables = append(tables, table{file: t.file, lines: t.lines, path: []string{name, strconv.Itoa(i)}, title: title, values: values})
	}
	return tables, nil
}

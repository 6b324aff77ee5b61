package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parse returns the top level of a TOML file.
func parse(path string) (table, error) {
	text, err := ReadText(path)
	if err != nil {
		return table{}, fmt.Errorf("%s: %w", path, err)
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return table{}, syntaxError(path, text, err)
	}
	return table{file: path, lines: indexLines(text), values: values}, nil
}

// assignment matches a line that sets a key, and the first character of the value.
var assignment = regexp.MustCompile(`^\s*([a-z_]+)\s*=\s*(.?)`)

// syntaxError does not quote the line, as the library's long message would,
// because it may hold a secret.
func syntaxError(path string, text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: not valid TOML: %s", path, message)
	}
	row, _ := decodeErr.Position()
	place := fmt.Sprintf("%s, line %d", path, row)
	line := bytes.Split(text, []byte("\n"))[row-1]
	if m := assignment.FindSubmatch(line); m != nil {
		place += ": " + string(m[1])
	}
	return fmt.Errorf("%s: not valid TOML: %s%s", place, message, syntaxAdvice(line))
}

// syntaxAdvice names the usual cause of a line that does not parse, where the line shows one.
func syntaxAdvice(line []byte) string {
	m := assignment.FindSubmatch(line)
	switch {
	case bytes.ContainsRune(line, '\u00A0'):
		return "; the line has a no-break space, as text from a web page may, so type its spaces again"
	case m == nil:
		return ""
	case !bytes.ContainsAny(m[2], `"'[{`):
		return `; text needs straight quotes, as in "text"`
	case bytes.ContainsRune(line, '\\'):
		return `; a path with backslashes needs single quotes, as in 'C:\keys\a.txt'`
	}
	return ""
}

// A lineIndex has the line on which each table and key first appears. A path has
// the position of a repeated table after its name, as in upstream, 0, url.
type lineIndex map[string]int

func indexKey(path []string) string { return strings.Join(path, "\x00") }

// indexLines reads a valid document again, because decoded values have no positions.
func indexLines(text []byte) lineIndex {
	index, repeats := lineIndex{}, map[string]int{}
	var parser unstable.Parser
	var current []string // the path of the last table's header
	line, counted := 1, 0
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		path, offset := keyOf(expression)
		line += bytes.Count(text[counted:offset], []byte("\n"))
		counted = offset

		if expression.Kind == unstable.ArrayTable && len(path) == 1 {
			repeats[path[0]]++
		}
		if expression.Kind == unstable.KeyValue {
			path = slices.Concat(current, path)
		} else {
			if n := repeats[path[0]]; n > 0 {
				path = slices.Insert(path, 1, strconv.Itoa(n-1))
			}
			current = path
		}
		index.add(path, line)
	}
	return index
}

// keyOf returns the parts of an expression's dotted key, and where the key starts.
func keyOf(expression *unstable.Node) (parts []string, offset int) {
	for key := expression.Key(); key.Next(); {
		if parts == nil {
			offset = int(key.Node().Raw.Offset)
		}
		parts = append(parts, string(key.Node().Data))
	}
	return parts, offset
}

func (index lineIndex) add(path []string, line int) {
	const deepestSetting = 4 // upstream, 0, headers, X-Title
	for i := range min(len(path), deepestSetting) {
		if key := indexKey(path[:i+1]); index[key] == 0 {
			index[key] = line
		}
	}
}

// find returns the line of a path, or else that of the nearest table around it, or else 0.
func (index lineIndex) find(path []string) int {
	for n := len(path); n > 0; n-- {
		if line := index[indexKey(path[:n])]; line > 0 {
			return line
		}
	}
	return 0
}

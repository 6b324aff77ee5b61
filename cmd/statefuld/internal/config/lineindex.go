package config

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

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

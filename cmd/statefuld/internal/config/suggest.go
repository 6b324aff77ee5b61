package config

import (
	"cmp"
	"slices"
	"strings"
)

// otherNames has what people write for a key, coming from statefuld's flags or from other programs.
var otherNames = map[string]string{
	"key": "key_env", "api_key": "key_env", "api_key_env": "key_env", "env_key": "key_env", "upstream_key": "key_env",
	"api_key_file": "key_file", "base_url": "url", "api_base": "url", "upstream_api": "api", "wire_api": "api",
	"upstream_header": "headers", "provider": "upstream", "model": "upstream_model",
}

// describeUnknown says what may have been meant by a key that is not among the known ones.
func describeUnknown(key string, known []string, isTopLevel bool) string {
	if !isTopLevel {
		return "unknown key; " + suggestKey(key, known)
	}
	if name := nearest(key, known); slices.Contains(singleTables, name) || key == "web_search" {
		return "unknown table; did you mean [" + cmp.Or(name, "search") + "]?"
	} else if name != "" {
		return "unknown table; did you mean [[" + name + "]]?"
	}
	return "unknown table or key; the file has only [[upstream]], [[model]], [[key]], [search] and [server] tables, and other settings are flags or variables"
}

func suggestKey(key string, keys []string) string {
	meant := otherNames[key]
	if !slices.Contains(keys, meant) {
		meant = nearest(key, keys)
	}
	switch meant {
	case "":
		return "the keys here are " + strings.Join(keys, ", ")
	case "key_env":
		return "did you mean key_env? It names the variable that holds the key"
	}
	return "did you mean " + meant + "?"
}

// nearest returns the name of which a word is most likely a misspelling, or "".
func nearest(word string, names []string) string { return Nearest(strings.ToLower(word), names, 2) }

// Nearest returns the name that the fewest edits make of a word, or "" if that takes more than maxEdits.
func Nearest(word string, names []string, maxEdits int) string {
	best, fewest := "", maxEdits+1
	for _, name := range names {
		if n := editDistance(word, name); n < fewest {
			best, fewest = name, n
		}
	}
	return best
}

// editDistance is the Levenshtein distance between two strings of bytes.
func editDistance(a, b string) int {
	previous, row := make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
		}
		previous, row = row, previous
	}
	return previous[len(b)]
}

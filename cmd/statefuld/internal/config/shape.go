package config

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// A mistake is a key or a value that a [document] cannot have.
type mistake struct {
	place
	message      string
	stopsDecoder bool // go-toml refuses it too, and so can tell its line
}

// checkShape compares what a file holds with the type that it is decoded into. go-toml's own
// errors name Go's types and not the table, and it ignores the case of keys, so that
// a [[Key]] would silently replace every [[key]] before it.
func checkShape(at place, value any, want reflect.Type) []mistake {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	given, wanted := kindNames[reflect.TypeOf(value).Kind()], kindNames[want.Kind()]
	if want.Kind() == reflect.Struct {
		wanted = kindNames[reflect.Map]
	}
	if n, isWhole := value.(int64); isWhole && want.Kind() == reflect.Float64 {
		value, given = float64(n), wanted
	}
	if at.title == "" && len(at.path) == 1 && slices.Contains(singleTables, at.path[0]) {
		if given != wanted {
			return []mistake{{at, "must be written [" + at.path[0] + "], with one bracket, on a line of its own above its keys", true}}
		}
		at = at.onlyTable()
	}
	if given != wanted && at.title == "" {
		return []mistake{{at, fmt.Sprintf("must be written [[%s]], with two brackets, on a line of its own above its keys", at.path[0]), true}}
	} else if given != wanted { // The value is not quoted, since it may be a secret.
		return []mistake{{at, fmt.Sprintf("must be %s%s, and not %s", wanted, examples[want.Kind()], given), true}}
	}
	switch value := value.(type) {
	case map[string]any:
		if want.Kind() == reflect.Struct {
			return checkKeys(at, value, want)
		} else if want.Elem().Kind() == reflect.String {
			return checkHeaders(at, value)
		}
	case []any:
		return checkEntries(at, value, want.Elem())
	default:
		if message := checkValue(value, want); message != "" {
			return []mistake{{place: at, message: message}}
		}
	}
	return nil
}

var (
	// singleTables are written with one bracket, since a file has at most one of each.
	singleTables = []string{"search", "server"}

	kindNames = map[reflect.Kind]string{
		reflect.String: "text in quotes", reflect.Bool: "true or false", reflect.Int32: "a whole number", reflect.Int64: "a whole number",
		reflect.Float64: "a decimal number", reflect.Slice: "a list", reflect.Map: "a table", reflect.Struct: "a date or a time",
	}
	examples = map[reflect.Kind]string{
		reflect.Int32: ", such as 128_000", reflect.Int64: ", such as 128_000", reflect.Float64: ", such as 0.25",
		reflect.Slice: `, such as ["a", "b"]`, reflect.Map: `, such as { name = "value" }`, reflect.Struct: ", such as { name = 1 }",
	}
)

func checkKeys(at place, table map[string]any, want reflect.Type) (found []mistake) {
	var known []string
	for field := range want.Fields() {
		key := field.Tag.Get("toml")
		known = append(known, key)
		if value, given := table[key]; given {
			found = append(found, checkShape(at.in(key), value, field.Type)...)
		} else if field.Tag.Get("is") == "required" {
			found = append(found, mistake{place: at.in(key), message: "is missing"})
		}
	}
	var unknown []mistake // These go first, since a key that is missing may only be misspelled.
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(known, key) {
			unknown = append(unknown, mistake{at.in(key), describeUnknown(key, known, at.title == ""), true})
		}
	}
	return append(unknown, found...)
}

func checkEntries(at place, list []any, want reflect.Type) (found []mistake) {
	for i, entry := range list {
		if table, isTable := entry.(map[string]any); isTable && at.title == "" {
			name, _ := table["name"].(string)
			found = append(found, checkKeys(at.table(i, name), table, want)...)
			continue
		}
		for _, m := range checkShape(at, entry, want) {
			if at.title != "" {
				m.message = fmt.Sprintf("entry %d %s", i+1, m.message)
			}
			found = append(found, m)
		}
	}
	return found
}

func checkHeaders(at place, headers map[string]any) (found []mistake) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) { // It is not quoted, as it may be a whole line with a key in it.
			return []mistake{{place: at, message: `has a name that no header can have; write each as Name = "value"`}}
		}
		found = append(found, checkShape(at.in(name), headers[name], reflect.TypeFor[string]())...)
	}
	return found
}

// checkValue says what is wrong with a single value of the right type, or returns "".
func checkValue(value any, want reflect.Type) string {
	switch value := value.(type) {
	case string:
		switch value = strings.TrimSpace(value); {
		case want == reflect.TypeFor[prose]():
		case value == "":
			return "is empty"
		case strings.ContainsFunc(value, unicode.IsControl):
			return "has a line break or a control character; text with backslashes needs single quotes"
		}
	case int64:
		if most := int64(math.MaxInt64) >> (64 - want.Bits()); value < 1 || value > most {
			return fmt.Sprintf("must be from 1 to %d", most)
		}
	case float64:
		if value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return "must be zero or more, and finite"
		}
	}
	return ""
}

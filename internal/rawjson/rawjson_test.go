package rawjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// rebuild decodes a value with the scanner alone.
func rebuild(r Value) any {
	switch r.Kind() {
	case '{':
		object := map[string]any{}
		for name, value := range r.Members() {
			object[string(name)] = rebuild(value)
		}
		return object
	case '[':
		array := []any{}
		for element := range r.Elements() {
			array = append(array, rebuild(element))
		}
		return array
	case '"':
		return r.Str()
	}
	return decode(r)
}

func decode(b []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.UseNumber()
	if decoder.Decode(&v) != nil {
		return nil
	}
	return v
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{` { "a" : [ 1 , {"b\"":"\\"} , [ ] ] , "\u0063":null } `, `["\\\"",-1e3,true]`, `{"a":`, `{"`, `[,]`, `{"a"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) > 2000 {
			return // rebuild is quadratic in depth
		}
		got := rebuild(bytes.TrimSpace(b)) // must not panic, whatever b is
		if Valid(b) && utf8.Valid(b) && !reflect.DeepEqual(got, decode(b)) {
			t.Fatalf("read %q as %#v", b, got)
		}
	})
}

func FuzzJoiner(f *testing.F) {
	f.Add("a😀日本\\ud83d", uint(3))
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		if !utf8.ValidString(text) {
			return
		}
		at := int(cut % uint(len(text)+1))
		quote := func(s string) Value { // leaves the bytes of a split character as they are
			return Value(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`)
		}
		var j Joiner
		if got := string(j.Next(quote(text[:at]))) + string(j.Next(quote(text[at:]))); got != text && Valid(quote(text)) {
			t.Fatalf("%q cut at %d came out as %q", text, at, got)
		}
	})
}

package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func validate(schema, value string) error {
	v, err := new(Compiler).Compile(rawjson.Value(schema))
	if err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	return v.Validate([]byte(value))
}

func TestValidate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ schema, value, want string }{
		{`{"properties":{"n":{"maximum":5}}}`, `{"n":5}`, ""},
		{`{"properties":{"n":{"maximum":5}}}`, `{"n":9}`, "at '/n': maximum"},
		{`{"required":["a"]}`, `{}`, "missing property 'a'"},
		{`{}`, `{} and more`, "it is not one JSON value"},
		{`{}`, ``, "it is not one JSON value"},
		{`{"format":"date"}`, `"soon"`, "'soon' is not valid date"},
		{`{"items":{"$ref":"#"},"type":"array"}`, `[[[]],[1]]`, "at '/1/0'"},
		{`{"items":[{"type":"string"}]}`, `[1]`, "at '/0'"},
		{`{"minimum":1,"exclusiveMinimum":true}`, `1`, "exclusiveMinimum"},
		{`{"pattern":"^\\u00e9\\\\u0041$"}`, `"é\\u0041"`, ""},
		{`{"pattern":"^a$"}`, `"b"`, "'b' does not match"},
		{`{"minimum":1}`, `1e9999999`, "it has a number"},
		{`{}`, strings.Repeat("[", 200) + strings.Repeat("]", 200), "it is too large"},
		{`{"type":"thing"}`, `1`, "schema: at '/type'"},
		{`{"pattern":"(?!a)"}`, `1`, "schema: at '/pattern'"},
		{`{"pattern":"` + strings.Repeat("a", maxPatternBytes+1) + `"}`, `1`, "schema: "},
		{`{"$ref":"file://` + filepath.ToSlash(file) + `"}`, `1`, "schema: it refers to"},
		{`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`, `1`, "schema: $dynamicRef"},
		{`{"anyOf":[` + strings.Repeat("{},", maxSchemaParts) + `{}]}`, `1`, "schema: it is too large"},
	} {
		if err := validate(c.schema, c.value); (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.80s on %.80s: %v", c.schema, c.value, err)
		}
	}
}

func TestReferencesThatDoubleAreCutShort(t *testing.T) {
	var defs strings.Builder
	for i := range 60 {
		fmt.Fprintf(&defs, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	// Under "not", a check that is cut short would pass.
	if err := validate(`{"not":{"$ref":"#/$defs/d0"},"$defs":{`+defs.String()+`"d60":{}}}`, `1`); !errors.Is(err, errTooMuchWork) {
		t.Errorf("got %v", err)
	}
}

func TestAPatternStopsWhenTheTimeIsUp(t *testing.T) {
	b := &budget{deadline: time.Now().Add(-time.Second)}
	if p, err := b.compilePattern("b"); err != nil || p.MatchString(strings.Repeat("é", 100)+"b") {
		t.Errorf("it read on, or failed with %v", err)
	}
}

func TestOnlyTheFirstReasonsAreGiven(t *testing.T) {
	if err := validate(`{"items":{"type":"string"}}`, "["+strings.Repeat("1,", 999)+"1]"); err == nil || len(err.Error()) > 300 {
		t.Errorf("got %v", err)
	}
}

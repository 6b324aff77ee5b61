package tools

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const ordinarySchema = `{ "type": "object", "required": ["cmd"], "properties": {
	"cmd": {"type": "string", "description": "The command to run, with all of its arguments, as a shell would read it."},
	"timeout": {"type": "number", "description": "How long to wait for output, in milliseconds."}}}`

// withProperty returns an object's schema with one property, p, and further keywords.
func withProperty(schema, more string) string {
	return `{"type":"object","properties":{"p":` + schema + `}` + more + `}`
}

var rewrittenSchemas = map[string]struct{ schema, want string }{
	"no schema":       {`null`, `{"type":"object","properties":{}}`},
	"no properties":   {`{"type":"object"}`, `{"type":"object","properties":{}}`},
	"a list of types": {`{"type":["object","null"],"properties":{}}`, `{"type":"object","properties":{}}`},
	"a root reference": {
		`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"p":{}},"required":["p"],"additionalProperties":false}}}`,
		withProperty(`{}`, `,"required":["p"],"$defs":{"a/b":{"properties":{"p":{}},"required":["p"],"additionalProperties":false}},"additionalProperties":false`),
	},
	"a circle": {`{"$ref":"#"}`, `{"type":"object","properties":{}}`},
	"allOf": {
		`{"allOf":[{"properties":{"p":{"type":"string"}}},{"properties":{"p":{"minLength":1}},"required":["p"]}]}`,
		withProperty(`{"type":"string","minLength":1}`, `,"required":["p"]`),
	},
	"an object or null": {`{"anyOf":[{"properties":{"p":{}},"required":["p"]},{"type":"null"}]}`, withProperty(`{}`, `,"required":["p"]`)},
	"a tagged union": {
		`{"oneOf":[{"description":"Adds.","properties":{"p":{"const":1},"q":{}},"required":["p","q"]},{"properties":{"p":{"const":2}},"required":["p"]}]}`,
		`{"type":"object","properties":{"p":{"anyOf":[{"const":1},{"const":2}]},"q":{}},"required":["p"],"description":` +
			`"The arguments must fit exactly one of these forms:\n1. p {\"const\":1} (required), q (required). Adds.\n2. p {\"const\":2} (required)."}`,
	},
	"branches beside properties": {
		withProperty(`{"type":"number"}`, `,"anyOf":[{"required":["p"]},{"properties":{"p":{"maximum":1}}},{}]`),
		withProperty(`{"type":"number"}`, `,"description":"The arguments must fit at least one of these forms:\n1. p (required).\n2. p {\"maximum\":1}.\n3. no further parameters."`),
	},
	"the encrypted mark": {withProperty(`{"items":[{"encrypted":true},{}],"encrypted":true}`, ``), withProperty(`{"items":[{},{}]}`, ``)},
	"a type beside anyOf": {
		withProperty(`{"type":"string","anyOf":[{"format":"date"},{"type":"null"}]}`, ``),
		withProperty(`{"anyOf":[{"format":"date","type":"string"},{"type":"null"}]}`, ``),
	},
	"an untyped enum": {withProperty(`{"enum":["a"]}`, ``), withProperty(`{"enum":["a"],"type":"string"}`, ``)},
	"two descriptions": {
		withProperty(`{"$ref":"#/$defs/a","description":"Here."}`, `,"$defs":{"a":{"type":"string","description":"There."}}`),
		withProperty(`{"description":"Here.\n\nThere.","type":"string"}`, `,"$defs":{"a":{"type":"string","description":"There."}}`),
	},
	"a reference outside $defs": {
		withProperty(`{"$ref":"#/definitions/a","type":"array"}`, `,"definitions":{"a":{"items":{"$ref":"#/definitions/a"}}},"$defs":{"a":{}}`),
		withProperty(`{"$ref":"#/$defs/a_0"}`, `,"$defs":{"a":{},"a_0":{"items":{"$ref":"#/$defs/a_0"}}}`),
	},
	"a reference into a root union": {
		`{"allOf":[{"properties":{"p":{"$ref":"#/allOf/0/$defs/a"}},"$defs":{"a":{"type":"string"}}}]}`,
		withProperty(`{"$ref":"#/$defs/a_0"}`, `,"$defs":{"a":{"type":"string"},"a_0":{"type":"string"}}`),
	},
}

// objectSchema lowers the schema of a request's only tool.
func objectSchema(schema rawjson.Value) rawjson.Value {
	tools := []Tool{{Parameters: schema}}
	(&Set{all: tools}).RewriteSchemas(mapCache{}, "")
	return tools[0].Parameters
}

type mapCache map[string][]rawjson.Value

func (c mapCache) Schemas(key string) []rawjson.Value              { return c[key] }
func (c mapCache) KeepSchemas(key string, schemas []rawjson.Value) { c[key] = schemas }

func TestSchemasAreRewritten(t *testing.T) {
	for name, c := range rewrittenSchemas {
		if got := objectSchema(rawjson.Value(c.schema)); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOrdinarySchemasStayByteForByte(t *testing.T) {
	for _, schema := range []string{
		ordinarySchema,
		withProperty(`{ "properties": {"encrypted": {"type": "boolean"}}, "required": ["encrypted"] }`, ``),
		withProperty(`{ "default": {"encrypted": true}, "const": {"encrypted": 1}, "enum": [{"encrypted": 1}], "examples": [{"$ref": "#", "type": 1}] }`, ``),
		withProperty(`{ "anyOf": [{"$ref": "#/$defs/a"}, {"type": "null"}] }`, `, "$defs": {"a": {"type": "string", "enum": ["x"]}}`),
		withProperty(`{ "type": "object", "properties": {}, "anyOf": [{"required": ["a"]}] }`, ``),
	} {
		if got := objectSchema(rawjson.Value(schema)); string(got) != schema {
			t.Errorf("%s became %s", schema, got)
		}
	}
}

func TestReferencesCannotMultiplyASchema(t *testing.T) {
	var defs []string
	for i := range 30 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/%d","description":"a"}`, i+1)
		defs = append(defs, fmt.Sprintf(`"%d":{"description":"b","oneOf":[%s,%[2]s,%[2]s]}`, i, next))
	}
	got := objectSchema(rawjson.Value(`{"$ref":"#/$defs/0","$defs":{` + strings.Join(defs, ",") + `}}`))
	if !rawjson.IsObject(got) || len(got) > 2*sharedBytes {
		t.Errorf("got %d bytes: %.100s", len(got), got)
	}
}

func FuzzObjectSchema(f *testing.F) {
	for _, c := range rewrittenSchemas {
		f.Add([]byte(c.schema))
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		if !rawjson.Valid(schema) || len(schema) > maxSchemaSize || bytes.Count(schema, []byte("{")) > 1000 {
			return
		}
		got := objectSchema(bytes.TrimSpace(schema))
		if !rawjson.IsObject(got) || got.Get("type") == nil || got.Get("properties") == nil {
			t.Fatalf("got %s", got)
		}
		if mended, _ := withObjectRoot(bytes.TrimSpace(schema)); bytes.Equal(got, mended) && len(schema) > 1<<10 {
			return // It may have been too costly to rewrite.
		}
		for _, keyword := range []string{"oneOf", "anyOf", "allOf", "$ref"} {
			if got.Get(keyword) != nil {
				t.Errorf("%s is at the root of %s", keyword, got)
			}
		}
	})
}

func BenchmarkOrdinarySchema(b *testing.B) {
	for name, schema := range map[string]string{"plain": ordinarySchema, "enum": withProperty(ordinarySchema, `,"items":{"type":"string","enum":["a"]}`)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for value := rawjson.Value(schema); b.Loop(); {
				objectSchema(value)
			}
		})
	}
}

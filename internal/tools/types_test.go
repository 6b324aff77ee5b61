package tools

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const typedSchema = `{"type":"object","$defs":{"n":{"type":"integer"},"loop":{"$ref":"#/$defs/loop"}},"properties":{` +
	`"int":{"$ref":"#/$defs/n"},"number":{"type":"number"},"bool":{"type":"boolean"},"text":{"type":"string"},"any":{},"loop":{"$ref":"#/$defs/loop"},` +
	`"either":{"type":["integer","string"]},"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]},"open":{"anyOf":[{"type":"integer"},{}]},` +
	`"list":{"type":"array","items":{"type":"integer"}},"map":{"type":"object","additionalProperties":{"type":"boolean"}},` +
	`"tuple":{"type":"array","prefixItems":[{}],"items":{"type":"integer"}},` +
	`"pattern":{"type":"object","patternProperties":{"a":{}},"additionalProperties":{"type":"integer"}},` +
	`"union":{"oneOf":[{"type":"array","items":{"type":"integer"}},{"type":"array"}]}}}`

// mistyped has what some arguments become, or "" if they stay as they are.
var mistyped = map[string]string{
	`{"int":"5000","number":" -1.5","bool":"false","text":"2024"}`: `{"int":5000,"number":-1.5,"bool":false,"text":"2024"}`,
	`{"list":"[1,\"2\"]","map":"{\"a\":\"True\"}"}`:                `{"list":[1,2],"map":{"a":true}}`,
	`{"text":1.10,"maybe":"null"}`:                                 `{"text":"1.10","maybe":null}`,
	`"{\"maybe\":\"1\"}"`:                                          `{"maybe":1}`,

	`{"text":"{}", "either":"1", "any":"1", "open":"1", "loop":"1", "other":"1"}`: "",
	`{"int":"1.5","number":"007","bool":"1","list":"1","map":"[]","text":null}`:   "",
	`{"tuple":["1"],"pattern":{"a":"1"},"union":["1"],"int":""}`:                  "",
	`{"int":"1"`: "",
}

func TestMendTypes(t *testing.T) {
	for arguments, want := range mistyped {
		if got := MendTypes(rawjson.Value(arguments), rawjson.Value(typedSchema)); string(got) != cmp.Or(want, arguments) {
			t.Errorf("%s became %s", arguments, got)
		}
	}
}

func FuzzMendTypes(f *testing.F) {
	for arguments := range mistyped {
		f.Add([]byte(arguments), []byte(typedSchema))
	}
	f.Fuzz(func(t *testing.T, arguments, schema []byte) {
		if !rawjson.Valid(schema) {
			return
		}
		once := MendTypes(arguments, schema)
		if twice := MendTypes(once, schema); rawjson.Valid(once) != rawjson.Valid(arguments) || !bytes.Equal(once, twice) {
			t.Errorf("%s became %s, and then %s", arguments, once, twice)
		}
	})
}

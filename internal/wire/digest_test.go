package wire

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func digestOf(items ...string) (d Digest) {
	for _, item := range items {
		d = d.Then(rawjson.Value(item))
	}
	return d
}

func TestTheDigestIgnoresWhatNoModelReads(t *testing.T) {
	for name, pair := range map[string][2]string{
		"id and status":   {`{"type":"function_call","call_id":"c"}`, `{"type":"function_call","call_id":"c","id":"fc_1","status":"completed"}`},
		"order of keys":   {`{"role":"user","content":[{"type":"t","text":"a"}]}`, `{"content":[{"text":"a","type":"t"}], "role":"user"}`},
		"empty members":   {`{"type":"reasoning"}`, `{"type":"reasoning","summary":[],"content":null,"encrypted_content":""}`},
		"Codex's notes":   {`{"role":"user"}`, `{"role":"user","internal_chat_message_metadata_passthrough":{"turn_id":"t"}}`},
		"a user's string": {`{"role":"user","content":"a"}`, `{"type":"message","role":"user","content":[{"type":"input_text","text":"a"}]}`},
		"an answer's":     {`{"role":"assistant","content":"a"}`, `{"role":"assistant","content":[{"type":"output_text","text":"a","annotations":[{}],"logprobs":[{}]}]}`},
		"escapes":         {`{"role":"user","content":"é/"}`, `{"role":"user","content":"\u00e9\/"}`},
	} {
		if digestOf(pair[0]) != digestOf(pair[1]) {
			t.Errorf("%s: the digests differ", name)
		}
	}
}

func TestTheDigestSeesAllThatAModelReads(t *testing.T) {
	seen := map[Digest]string{}
	for _, item := range []string{
		`{"role":"user","content":"ab"}`,
		`{"role":"developer","content":"ab"}`,
		`{"role":"user","content":[{"type":"output_text","text":"ab"}]}`,
		`{"role":"user","content":[{"type":"input_text","text":"a"},{"type":"input_text","text":"b"}]}`,
		`{"role":"user","content":["ab"]}`,
		`{"role":"user","content":["ba"]}`,
		`{"role":"user","content":[{"type":"input_text","text":"ab","id":"x"}]}`,
		`{"role":"user","content":[{"type":"input_text","text":""}]}`,
		`{"role":"user","content":[{"type":"input_text"}]}`,
		`{"role":"user","content":[{"type":"input_text"},{}]}`,
		`{"role":"user","content":"ab","phase":"commentary"}`,
		`{"type":"web_search_call","status":"completed"}`,
		`{"type":"web_search_call","status":"failed"}`,
		`{"type":"file_search_call","status":"failed"}`,
		`{"type":"function_call"}`,
		`{"type":"function_call","arguments":""}`,
		`{"type":"function_call","arguments":"{}"}`,
		`{"type":"function_call","arguments":{}}`,
		`{"type":"function_call","input":{}}`,
		`{"type":"tool_search_call","arguments":{"a":1,"b":2}}`,
		`{"type":"tool_search_call","arguments":{"b":2,"a":1}}`,
		`{"type":"tool_search_call","arguments":{"a":1,"b":2,"id":""}}`,
		`{"type":"additional_tools","tools":[{"name":"f"}]}`,
		`{"type":"additional_tools","tools":[{"name":"f","annotations":{"readOnly":true}}]}`,
	} {
		if other, found := seen[digestOf(item)]; found {
			t.Errorf("%s and %s have one digest", item, other)
		}
		seen[digestOf(item)] = item
	}
	const a, b = `{"role":"user","content":"a"}`, `{"role":"user","content":"b"}`
	if digestOf(a, b) == digestOf(b) || digestOf(a, b) == digestOf(b, a) {
		t.Error("the digest does not depend on the earlier items")
	}
}

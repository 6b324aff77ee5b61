package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func FuzzDecodeRequest(f *testing.F) {
	f.Add([]byte(`{"model":"m","input":[{"role":"user","content":"a"},{"id":"x"}],"tools":[{"type":"function"}],"text":{},"metadata":{"a":"b"}}`))
	f.Add([]byte("{\n\"model\":\"m\",\"input\":\"\\ud83d\",\"conversation\":{\"id\":\"c\"},\"reasoning\":{\n}}"))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := DecodeRequest(body)
		if err != nil {
			if e := AsError(err); e.Status != 400 || !json.Valid(ErrorFrame(e)) {
				t.Fatalf("%d %s", e.Status, ErrorFrame(e))
			}
			return
		}
		echo := rawjson.AppendMerged(nil, r.Identity("id", time.Time{}), Settings(r.Fields))
		if !json.Valid(echo) || bytes.ContainsAny(echo, "\r\n") || !json.Valid(r.Fields.Raw()) || !json.Valid(rawjson.Array(r.Input...)) {
			t.Fatalf("echo %s, fields %s, input %s", echo, r.Fields.Raw(), r.Input)
		}
	})
}

func TestBadRequestsNameTheirParameter(t *testing.T) {
	for members, param := range map[string]string{
		`"input":7`: "input", `"input":[7]`: "input[0]", `"input":[{}]`: "input[0].type", `"store":true`: "input",
		`"input":"a","\u0069nput":"b"`:                                "input",
		`"input":[{"role":"user","role":"system"}]`:                   "input[0].role",
		`"input":[{"role":"user","content":7}]`:                       "input[0].content",
		`"input":[{"type":"function_call"}]`:                          "input[0].call_id",
		`"input":"a","temperature":"hot"`:                             "temperature",
		`"input":"a","max_output_tokens":1.5`:                         "max_output_tokens",
		`"input":"a","tools":[{"type":"function","name":"f"},7]`:      "tools[1]",
		`"input":"a","metadata":{"k":7}`:                              "metadata",
		`"input":"a","conversation":{}`:                               "conversation",
		`"conversation":"c","previous_response_id":"p"`:               "conversation",
		`"input":"a","background":true,"store":false`:                 "background",
		`"input":[` + strings.Repeat(`{"id":"x"},`, MaxItems) + `{}]`: "input",
	} {
		_, err := DecodeRequest([]byte(`{"model":"m",` + members + `}`))
		if e, ok := errors.AsType[*Error](err); !ok || e.Status != 400 || e.Param != param {
			t.Errorf("%.80s: got %#v, want a 400 on %s", members, err, param)
		}
	}
}

func TestRequestKeepsItemsAsWritten(t *testing.T) {
	const item = `{ "type":"x", "n":1.10, "s":"\ud83d", "schema":{"a":1,"a":2} }`
	r, err := DecodeRequest([]byte("\uFEFF{\"model\":\"m\",\r\n\"INPUT\":1,\"input\":[" + item + "]}"))
	if err != nil || string(r.Input[0]) != item || string(r.Fields.Raw()) != `{"model":"m","INPUT":1}` {
		t.Fatalf("%v: %+v", err, r)
	}
}

func TestIDs(t *testing.T) {
	id := NewID(Stored)
	item := id.Item("unknown", MaxItems*2)
	if got, ok := ParseID(id.String()); !ok || got != id || len(item) > 64 {
		t.Errorf("%v came back as %v; item id %s", id, got, item)
	}
	if owner, position, ok := ParseItemID(item); !ok || owner != id || position != MaxItems*2 {
		t.Errorf("%s came back as %v, %d", item, owner, position)
	}
	s := id.String()
	for _, bad := range []string{"", s + "0", s[:len(s)-1], "conv" + s[4:], "resp_2" + s[6:], s[:20] + "}" + s[21:], strings.ToUpper(s)} {
		if _, ok := ParseID(bad); ok {
			t.Errorf("%q was read as an id", bad)
		}
	}
}

func TestUsageIsNeverInvented(t *testing.T) {
	for usage, want := range map[string][]int{
		`{}`: nil, `null`: nil, `{"total_tokens":5}`: nil, `{"input_tokens":null,"output_tokens":null}`: nil,
		`{"input_tokens":3,"total_tokens":5}`: {3, 2, 5, 0, 0},
		`{"prompt_tokens":"3","completion_tokens":2.0,"prompt_cache_hit_tokens":1,"completion_tokens_details":{"reasoning_tokens":2}}`: {3, 2, 5, 1, 2},
	} {
		var got []int
		if u, _ := ReadUsage(rawjson.Value(usage)); u != nil {
			got = []int{u.InputTokens, u.OutputTokens, u.TotalTokens, u.InputDetails.CachedTokens, u.OutputDetails.ReasoningTokens}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", usage, got, want)
		}
	}
}

package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// rebuild decodes a value with the scanner alone.
func rebuild(r Raw) any {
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
		quote := func(s string) Raw { // leaves the bytes of a split character as they are
			return Raw(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`)
		}
		var j Joiner
		if got := string(j.Next(quote(text[:at]))) + string(j.Next(quote(text[at:]))); got != text && Valid(quote(text)) {
			t.Fatalf("%q cut at %d came out as %q", text, at, got)
		}
	})
}

func FuzzDecodeRequest(f *testing.F) {
	f.Add([]byte(`{"model":"m","input":[{"role":"user","content":"a"},{"id":"x"}],"tools":[{"type":"function"}],"text":{},"metadata":{"a":"b"}}`))
	f.Add([]byte("{\n\"model\":\"m\",\"input\":\"\\ud83d\",\"conversation\":{\"id\":\"c\"},\"reasoning\":{\n}}"))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := DecodeRequest(body)
		if err != nil {
			if e := AsError(err); e.Status != 400 || !json.Valid(e.Frame()) {
				t.Fatalf("%d %s", e.Status, e.Frame())
			}
			return
		}
		echo := AppendMerged(nil, r.Identity("id", time.Time{}), Settings(r.Fields))
		if !json.Valid(echo) || bytes.ContainsAny(echo, "\r\n") || !json.Valid(r.Fields.Raw()) || !json.Valid(Array(r.Input...)) {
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
		`"input":[{"type":"function_call_output"}]`:                   "input[0].call_id",
		`"input":"a","temperature":"hot"`:                             "temperature",
		`"input":"a","max_output_tokens":1.5`:                         "max_output_tokens",
		`"input":"a","tools":[{"type":"function"},7]`:                 "tools[1]",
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

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status      int
		body        string
		code, words string
	}{
		{400, `{"error":{"message":"Your input exceeds the context window of this model."}}`, CodeOverflow, "Your input"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"maximum context length is 8192"}}}`, CodeOverflow, "8192"},
		{400, `{"object":"error","message":"The input (9 tokens) is longer than the model's context length (8 tokens)."}`, CodeOverflow, "9 tokens"},
		{400, `{"error":{"code":"1261","message":"提示词过长"}}`, CodeOverflow, "提示词过长"},
		{400, `{"error":{"message":"Invalid request: Your request exceeded model token limit: 262144"}}`, CodeOverflow, "262144"},
		{0, `{"base_resp":{"status_code":2013,"status_msg":"context window exceeds limit"}}`, CodeOverflow, "context window"},
		{400, `{"code":"InvalidParameter","message":"Range of input length should be [1, 30720]"}`, CodeOverflow, "30720"},
		{500, `{"error":"prompt too long; exceeded max context length by 4 tokens"}`, CodeOverflow, "4 tokens"},
		{400, `{"error":{"code":"model_max_prompt_tokens_exceeded","message":"no"}}`, CodeOverflow, "no"},
		{400, `[{"error":{"code":400,"message":"The input token count (1200000) exceeds the maximum number allowed"}}]`, CodeOverflow, "1200000"},
		{400, `{"code":"Client error","error":"This model's maximum prompt length is 131072"}`, CodeOverflow, "131072"},
		{400, `{"type":"error","error":{"message":"prompt is too long: 210000 tokens"}}`, CodeOverflow, "210000"},
		{400, `litellm.ContextWindowExceededError: too much`, CodeOverflow, "too much"},
		{429, `{"error":{"message":"maximum context length per minute"}}`, CodeRateLimit, "per minute"},
		{413, `{"error":{"code":"rate_limit_exceeded","message":"Request too large on tokens per minute (TPM)"}}`, CodeRateLimit, "TPM"},
		{0, `{"error":{"code":429,"message":"slow down"}}`, CodeRateLimit, "slow down"},
		{402, `{"error":{"message":"Insufficient Balance"}}`, CodeQuota, "Balance"},
		{400, `{"error":"Bad Request","message":"the real reason"}`, CodeUpstream, "the real reason"},
		{422, `{"detail":[{"loc":["body","x"],"msg":"field required"}]}`, CodeUpstream, `field required at ["body","x"]`},
		{502, `<html><style>p{}</style><h1>Bad  Gateway</h1></html>`, CodeUpstream, "Bad Gateway"},
		{500, `{"reason":"odd shape"}`, CodeUpstream, "odd shape"},
		{503, ``, CodeUpstream, "Service Unavailable"},
	} {
		if e := ReadRefusal(c.status, []byte(c.body)); e.Code != c.code || !strings.Contains(e.Message, c.words) || e.Status < 400 {
			t.Errorf("%s: got %d %s %q", c.body, e.Status, e.Code, e.Message)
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
		if u, _ := ReadUsage(Raw(usage)); u != nil {
			got = []int{u.InputTokens, u.OutputTokens, u.TotalTokens, u.InputDetails.CachedTokens, u.OutputDetails.ReasoningTokens}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", usage, got, want)
		}
	}
}

// Seals live in clients' files, so this one must open for good.
func TestSealFormat1(t *testing.T) {
	const sealed = "statefuld.v1.eyJzdW1tYXJ5IjoicyIsImZpZWxkIjoicmVhc29uaW5nIiwiZGV0YWlscyI6WzFdLCJleHRyYSI6eyJhIjoxfSwiY2FsbHMiOnsiYyI6eyJiIjoyfX19"
	want := &Seal{Summary: "s", Field: "reasoning", Details: Raw(`[1]`), Extra: Raw(`{"a":1}`), Calls: map[string]Raw{"c": Raw(`{"b":2}`)}}
	if got, err := OpenSeal(Quote(sealed)); err != nil || !reflect.DeepEqual(got, want) || want.String() != sealed {
		t.Errorf("opened %+v (%v); sealed %s", got, err, want)
	}
	if _, err := OpenSeal(Quote(sealed[:len(sealed)-9])); err == nil {
		t.Error("a seal that is cut short opened")
	}
}

package messages

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

const (
	marked    = `,"cache_control":{"type":"ephemeral"}`
	shellTool = `"tools":[{"type":"function","name":"f"}]`
	pngData   = "iVBORw0KGgoAAAANSUhEUg=="
)

func newEncoder(profileName string, drop ...string) endpoint.API {
	chosen, _ := profile.Choose(profileName, "", profile.Messages)
	return newAPI(endpoint.APIConfig{Profile: chosen, Lowering: lower.Options{Drop: drop, Cache: lower.NewCache(64 << 20)}})
}

func values(items ...string) (raws []rawjson.Value) {
	for _, item := range items {
		raws = append(raws, rawjson.Value(item))
	}
	return raws
}

func requestOf(fields string, items []rawjson.Value) lower.Request {
	r := lower.Request{Thread: "thread", Fields: rawjson.Value("{" + fields + "}").Object()}
	for _, item := range items {
		r.Context = append(r.Context, wire.Item{JSON: item})
	}
	return r
}

type fataler interface{ Fatalf(string, ...any) }

func bodyOf(t fataler, encoder endpoint.API, r lower.Request) rawjson.Value {
	encoded, err := encoder.Encode(r)
	if err != nil {
		t.Fatalf("%v", err)
	}
	body, _ := io.ReadAll(encoded.Body.Reader())
	if !json.Valid(body) {
		t.Fatalf("not JSON: %s", body)
	}
	return body
}

func wantJSON(t *testing.T, got rawjson.Value, lines ...string) {
	t.Helper()
	if want := strings.Join(lines, ""); string(got) != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func reasoningItem(sealed seal.Data, text string) string {
	return fmt.Sprintf(`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":%q}],"encrypted_content":%q}`, text, sealed)
}

func thinkingItem(text, signature string) string {
	return reasoningItem(seal.Data{Field: seal.ThinkingField, Signature: signature}, text)
}

func userPart(part string) string { return `{"role":"user","content":[` + part + `]}` }

func TestBaseEndsInOneVersion(t *testing.T) {
	for raw, want := range map[string]string{
		"http://h": "http://h/v1", "http://h/v1/": "http://h/v1", "http://h/v1/messages": "http://h/v1",
		"http://h/a%2Fb/anthropic?k=1": "http://h/a%2Fb/anthropic/v1?k=1", "http://h/anthropic/messages/": "http://h/anthropic/v1",
	} {
		base, err := baseurl.Parse(raw)
		testkit.Must(t, err)
		if got := withVersion(base).String(); got != want {
			t.Errorf("%s became %s, want %s", raw, got, want)
		}
	}
}

func TestAwkwardHistory(t *testing.T) {
	body := bodyOf(t, newEncoder("plain"), requestOf(`"model":"m","instructions":"rules",`+shellTool, values(
		testkit.User(" \n"), testkit.Assistant("hello"), testkit.User("one"), `{"role":"developer","content":"late"}`,
		reasoningItem(seal.Data{Field: seal.ReasoningField}, "foreign"), thinkingItem(" ", "S1"), testkit.Assistant("\u00a0"),
		testkit.Call("functions.f:0", "f", `{"a":1.0}`), reasoningItem(seal.Data{Field: seal.ThinkingField, Redacted: "R"}, ""),
		testkit.Call("b", "f", ""), testkit.Assistant("wait"), testkit.Output("b", "\n"), testkit.Assistant("cut"),
	)))
	id := adapt.HashedCallID("functions.f:0", 0)
	wantJSON(t, body, `{"model":"m","max_tokens":32000,"tools":[{"name":"f","input_schema":{"type":"object","properties":{}}`, marked, `}],`,
		`"system":[{"type":"text","text":"rules"`, marked, `}],"stream":true,"messages":[`,
		`{"role":"user","content":[{"type":"text","text":"Begin."}]},{"role":"assistant","content":[{"type":"text","text":"hello"}]},`,
		`{"role":"user","content":[{"type":"text","text":"one"},{"type":"text","text":"late"}]},`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":" ","signature":"S1"},{"type":"tool_use","id":"`, id, `","name":"f","input":{"a":1.0}},`,
		`{"type":"redacted_thinking","data":"R"},{"type":"text","text":"wait"},{"type":"tool_use","id":"b","name":"f","input":{}}]},`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"`, id, `","content":"aborted"},`,
		`{"type":"tool_result","tool_use_id":"b","content":"(no output)"`, marked, `}]},`,
		`{"role":"assistant","content":[{"type":"text","text":"cut"}]},{"role":"user","content":[{"type":"text","text":"Continue."`, marked, `}]}]}`)
}

func TestSettings(t *testing.T) {
	const (
		budgetOnly = `{"thinking":{"types":{"adaptive":{"supported":false}}}}`
		summarized = `"thinking":{"type":"adaptive","display":"summarized"}`
	)
	effort := func(name string) string { return `"reasoning":{"effort":"` + name + `"}` }
	openTurn := []string{testkit.User("go"), testkit.Call("a", "f", "{}"), testkit.Output("a", "ok")}
	for name, c := range map[string]struct {
		fields, capabilities, setFields string
		maxOutput                       int
		items                           []string
		want, adapted                   string
	}{
		"the model's limit":    {maxOutput: 9, want: `"max_tokens":9`},
		"the operator's limit": {maxOutput: 9, setFields: `{"max_tokens":8}`, want: `"max_tokens":8`},
		"the request's limit":  {fields: `"max_output_tokens":7`, maxOutput: 9, setFields: `{"max_tokens":8}`, want: `"max_tokens":7`},
		"blank instructions":   {fields: `"instructions":"\n","user":"u"`, want: `"metadata":{"user_id":"u"}`},
		"an email address":     {fields: `"user":"a@b.example"`, want: `"metadata":{"user_id":"ebb18a030bf15174f5714e24d63af1a81355c951ea7389bd2a9bd18e3d0c2477"}`},

		"sampling":        {fields: `"temperature":0,"top_p":1,` + effort("none"), want: `"temperature":0,"top_p":1,"thinking":{"type":"disabled"}`},
		"adaptive":        {fields: `"temperature":0,` + effort("high"), want: summarized + `,"output_config":{"effort":"high"}`, adapted: "drop_field"},
		"minimal":         {fields: effort("minimal"), want: summarized + `,"output_config":{"effort":"low"}`, adapted: "nearest_effort"},
		"unlisted effort": {fields: effort("xhigh"), capabilities: `{"effort":{"xhigh":{"supported":false}}}`, want: summarized + `,"output_config":{"effort":"max"}`, adapted: "nearest_effort"},
		"always thinks":   {fields: effort("none"), capabilities: `{"thinking":{"types":{"disabled":{"supported":false}}}}`, want: summarized + `,"output_config":{"effort":"low"}`, adapted: "nearest_effort"},
		"never thinks":    {fields: effort("high"), capabilities: `{"thinking":{"supported":false}}`, adapted: "nearest_effort"},

		"budget":            {fields: effort("max"), capabilities: budgetOnly, want: `"thinking":{"type":"enabled","budget_tokens":16000}`},
		"no room to think":  {fields: effort("low"), capabilities: budgetOnly, maxOutput: 2000, want: `"max_tokens":2000`, adapted: "nearest_effort"},
		"turn began bare":   {fields: effort("low"), capabilities: budgetOnly, items: append(openTurn[:3:3], testkit.User("hook")), adapted: "nearest_effort"},
		"bare turn is over": {fields: effort("low"), capabilities: budgetOnly, items: append(openTurn[:3:3], testkit.Assistant("done"), testkit.User("more")), want: `"thinking":{"type":"enabled","budget_tokens":2048}`},
		"turn began thinking": {
			fields: effort("low"), capabilities: budgetOnly, want: `"thinking":{"type":"enabled","budget_tokens":2048}`,
			items: []string{openTurn[0], thinkingItem("hm", "S"), openTurn[1], openTurn[2], testkit.Call("b", "f", "{}"), testkit.Output("b", "ok")},
		},

		"one call":    {fields: shellTool + `,"parallel_tool_calls":false`, want: `"tool_choice":{"type":"auto","disable_parallel_tool_use":true}`},
		"no call":     {fields: shellTool + `,"parallel_tool_calls":false,"tool_choice":"none"`, want: `"tool_choice":{"type":"none"}`},
		"chosen call": {fields: shellTool + `,"tool_choice":{"type":"function","name":"f"}`, want: `"tool_choice":{"type":"tool","name":"f"}`},
		"forced call": {fields: shellTool + `,"tool_choice":"required",` + effort("low"), want: `"output_config":{"effort":"low"},"tool_choice":{"type":"any"}`, adapted: "nearest_effort"},
		"schema": {
			fields: `"text":{"format":{"type":"json_schema","name":"n","description":"d","strict":true,"schema":{"type":"object"}}}`,
			want:   `"output_config":{"format":{"type":"json_schema","schema":{"type":"object","description":"d"}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, encoder := requestOf(c.fields, values(c.items...)), newEncoder("plain")
			r.MaxOutput, r.SetFields = c.maxOutput, rawjson.Value(c.setFields).Object()
			r.Listed = rawjson.Object{rawjson.Field("capabilities", rawjson.Value(c.capabilities))}.Raw()
			got := bodyOf(t, encoder, r).Object().Without("stream", "messages", "tools")
			if got.Get("max_tokens").Count() == defaultMaxTokens {
				got = got.Without("max_tokens")
			}
			wantJSON(t, got.Raw(), "{", c.want, "}")
			if encoded, _ := encoder.Encode(r); strings.Join(encoded.Adapted.Names(), " ") != c.adapted {
				t.Errorf("adapted %v, want %q", encoded.Adapted.Names(), c.adapted)
			}
		})
	}
}

// mediaParts gives the block for each kind of content part.
var mediaParts = map[string]string{
	`{"type":"input_image","image_url":"https://h/a.png"}`:                             `{"type":"image","source":{"type":"url","url":"https://h/a.png"}}`,
	`{"type":"input_image","image_url":"data:image\/jpeg;base64,` + pngData + `\r\n"}`: `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + pngData + `"}}`,
	`{"type":"input_file","file_data":"` + pngData + `"}`:                              `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + pngData + `"}}`,
	`{"type":"input_file","filename":"a.pdf","file_data":"JVBERi0xLjQK"}`:              `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0xLjQK"},"title":"a.pdf"}`,
	`{"type":"input_file","file_url":"https://h/a.pdf"}`:                               `{"type":"document","source":{"type":"url","url":"https://h/a.pdf"}}`,
	`{"type":"input_file","file_data":"data:text/csv;charset=utf-8;base64,YSxiCsOp"}`:  `{"type":"document","source":{"type":"text","media_type":"text/plain","data":"a,b\né"}}`,
}

func TestMedia(t *testing.T) {
	for part, want := range mediaParts {
		body := bodyOf(t, newEncoder("plain", markerField), requestOf("", values(userPart(part))))
		wantJSON(t, body.Get("messages").First().Get("content"), "[", want, "]")
	}
}

func TestWhatCannotBeSentIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ profile, fields, part, name string }{
		{"plain", `"text":{"format":{"type":"json_object"}}`, "", "json_object"},
		{"plain", shellTool + `,"tool_choice":"some"`, "", "tool_choice"},
		{"plain", "", `{"type":"input_audio","input_audio":{}}`, "input_audio"},
		{"plain", "", `{"type":"input_image","file_id":"f"}`, "input_image by id"},
		{"plain", "", `{"type":"input_image","image_url":"data:image/bmp;base64,Qk0="}`, "image/bmp"},
		{"plain", "", `{"type":"input_file","file_data":"data:application/zip;base64,UEsDBAAA"}`, "application/zip"},
		{"ollama", "", `{"type":"input_file","file_data":"JVBERi0xLjQK"}`, "input_file"},
		{"ollama", "", `{"type":"input_image","image_url":"https://h/a.png"}`, "by URL"},
		{"ollama", shellTool + `,"tool_choice":"required"`, "", "tool_choice"},
	} {
		_, err := newEncoder(c.profile).Encode(requestOf(c.fields, values(userPart(c.part))))
		if err == nil || !strings.Contains(err.Error(), c.name) || wire.AsError(err).Status != 400 {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestReasoningOnSteps(t *testing.T) {
	r := requestOf("", values(testkit.User("go"), testkit.Call("a", "f", "{}")))
	r.Adapt = adapt.Set{{Rule: adapt.ReasoningOnSteps}}
	if body := bodyOf(t, newEncoder("plain"), r); !strings.Contains(string(body), `[{"type":"thinking","thinking":" ","signature":""},{"type":"tool_use"`) {
		t.Errorf("the step has no filler: %s", body)
	}
}

func TestThinkingThatCameInPartsGoesBackWhole(t *testing.T) {
	body := bodyOf(t, newEncoder("plain"), requestOf("", values(
		testkit.User("go"), thinkingItem("one ", ""), testkit.Assistant("a"),
		reasoningItem(seal.Data{Field: seal.ThinkingField, Signature: "S", Resumes: true}, "two"),
	)))
	if want := `"content":[{"type":"thinking","thinking":"one two","signature":"S"},{"type":"text","text":"a"}]`; !strings.Contains(string(body), want) {
		t.Errorf("%s lacks %s", body, want)
	}
}

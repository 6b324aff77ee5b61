package lower_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/tools"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/chat"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
	"github.com/statefuld/statefuld/upstream/internal/responses"
)

// A config is what a test chooses of an upstream.
type config struct {
	chat       bool
	pass, drop []string
}

// A rig encodes requests in a real API, and notes what is left out of them.
type rig struct {
	endpoint.API
	dropped []string
}

func newRig(profileName string, c config) *rig {
	r, kind := &rig{}, responses.Kind
	if c.chat {
		kind = chat.Kind
	}
	chosen, _ := profile.Choose(profileName, "", kind.Name)
	r.API = kind.New(endpoint.APIConfig{Profile: chosen, Lowering: lower.Options{
		Pass: c.pass, Drop: c.drop, Cache: lower.NewCache(1 << 20),
	}})
	return r
}

func itemsOf(raws ...string) (items []wire.Item) {
	for _, raw := range raws {
		items = append(items, wire.Item{JSON: rawjson.Value(raw)})
	}
	return items
}

func (r *rig) encode(fields rawjson.Object, items []wire.Item) (*lower.Encoded, error) {
	return r.Encode(lower.Request{Thread: "thread", Fields: fields, Context: items})
}

type fataler interface{ Fatalf(string, ...any) }

func (r *rig) body(t fataler, fields string, items []wire.Item) (rawjson.Value, *tools.Set) {
	encoded, err := r.encode(rawjson.Value(fields).Object(), items)
	if err != nil {
		t.Fatalf("%v", err)
	}
	b := encoded.Body
	r.dropped = encoded.Dropped
	body, _ := io.ReadAll(b.Reader())
	if !json.Valid(body) || int64(len(body)) != b.Len() {
		t.Fatalf("not JSON of %d bytes: %s", b.Len(), body)
	}
	return body, encoded.Tools
}

func want(t *testing.T, got rawjson.Value, lines ...string) {
	t.Helper()
	if want := strings.Join(lines, ""); string(got) != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func sealed(seal seal.Data, text string) string {
	return fmt.Sprintf(`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":%q}],"encrypted_content":%q}`, text, seal)
}

func TestNativeUndoesOnlyWhatIsOurs(t *testing.T) {
	id := wire.NewID(wire.Stored).Item(wire.Reasoning, 1)
	items := itemsOf(
		`{ "type":"future", "id":"theirs", "n":1.10 }`,
		`{"type":"reasoning","id":"`+id+`","status":"completed","summary":[],"encrypted_content":"X"}`,
		`{"type":"message","id":"`+id+`","role":"assistant","content":[]}`,
		sealed(seal.Data{Field: "reasoning"}, "t"),
		`{"type":"reasoning","summary":[],"encrypted_content":"`+seal.Data{Field: "reasoning"}.String()+`"}`,
	)
	items[1].UpstreamID = "rs_up"
	body, _ := newRig("native", config{drop: []string{"b", "reasoning.summary"}}).body(t, `{"a":{ "z":1 },"b":2,"reasoning":{"effort":"low","summary":"auto"}}`, items)
	want(t, body, `{"a":{ "z":1 },"reasoning":{"effort":"low"},"stream":true,"store":false,"input":[{ "type":"future", "id":"theirs", "n":1.10 },`,
		`{"id":"rs_up","type":"reasoning","summary":[],"encrypted_content":"X"},{"type":"message","role":"assistant","content":[]},`,
		`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":"t"}]}]}`)
}

var awkward = itemsOf(
	`{"role":"developer","content":"rule"}`, testkit.User("go"),
	sealed(seal.Data{Field: "reasoning", Calls: map[string]rawjson.Value{"a": rawjson.Value(`{"sig":1}`)}}, "hm"),
	testkit.Call("a", "f", `{"cut`), `{"type":"custom_tool_call","call_id":"b","name":"patch","input":"x"}`, testkit.Assistant("on it"),
	`{"role":"developer","content":"hook"}`, `{"type":"web_search_call"}`,
	`{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":"data:x","detail":"original"}]}`,
)

func TestChatHistory(t *testing.T) {
	r := newRig("plain", config{chat: true})
	body, _ := r.body(t, `{"instructions":"be brief"}`, awkward)
	want(t, body.Get("messages"), `[{"role":"system","content":"be brief\n\nrule"},{"role":"user","content":"go"},`,
		`{"role":"assistant","content":"on it","reasoning":"hm","tool_calls":[`,
		`{"id":"a","type":"function","function":{"name":"f","arguments":"{\"invalid_arguments\":\"{\\\"cut\"}"},"extra_content":{"sig":1}},`,
		`{"id":"b","type":"function","function":{"name":"patch","arguments":"{\"input\":\"x\"}"}}]},`,
		`{"role":"tool","tool_call_id":"a","content":"The output is in the next user message."},{"role":"tool","tool_call_id":"b","content":"aborted"},`,
		`{"role":"user","content":[{"type":"text","text":"This belongs to the output or the message above:"},`,
		`{"type":"image_url","image_url":{"url":"data:x","detail":"high"}}]},{"role":"user","content":"hook"}]`)
	if !slices.Equal(r.dropped, []string{"input.web_search_call"}) {
		t.Errorf("dropped %q", r.dropped)
	}
}

func TestResponsesHistory(t *testing.T) {
	body, _ := newRig("plain", config{}).body(t, `{"instructions":"be brief"}`, awkward)
	got, lines := testkit.Transcript(body.Get("input")), []string{
		"user: go", "reasoning: hm", "assistant: on it", `call a: f {"invalid_arguments":"{\"cut"}`, `call b: patch {"input":"x"}`,
		"output a: The output is in the next user message.", "output b: aborted", "user: This belongs to the output or the message above:", "user: hook",
	}
	if !slices.Equal(got, lines) || body.Get("instructions").Str() != "be brief\n\nrule" || bytes.Contains(body, []byte("statefuld.v1")) {
		t.Errorf("got %s", body)
	}
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	const foreign = `{"type":"reasoning","summary":[{"text":"t"}]}`
	for _, c := range []struct{ profile, item, want string }{
		{"plain", sealed(seal.Data{Field: "think"}, "t"), `"content":"<think>t</think>a"`},
		{"plain", sealed(seal.Data{Field: "reasoning_content"}, ""), `"content":"a","reasoning_content":""`},
		{"plain", sealed(seal.Data{Details: rawjson.Value("[1]")}, "t"), `"content":"a","reasoning_details":[1]`},
		{"plain", sealed(seal.Data{Field: `role":"system`}, "t"), `"content":"a"`}, // a seal is not trusted
		{"plain", foreign, `"content":"a"`},
		{"deepseek", foreign, `"content":"a","reasoning_content":"t"`},
		{"deepseek", `{"type":"reasoning"}`, `"content":"a","reasoning_content":""`},
	} {
		body, _ := newRig(c.profile, config{chat: true}).body(t, `{}`, itemsOf(c.item, testkit.Assistant("a")))
		want(t, body.Get("messages"), `[{"role":"assistant",`, c.want, `}]`)
	}
}

func TestFields(t *testing.T) {
	const fields = `{"model":"m","top_k":4,"min_p":1,"temperature":0,"max_output_tokens":9,"reasoning":{"effort":"low","summary":"auto"},` +
		`"text":{"format":{"type":"json_schema","name":"n","schema":{}}},"tools":[{"type":"web_search"}],"tool_choice":"auto","truncation":"disabled"}`
	r := newRig("plain", config{chat: true, pass: []string{"top_k"}, drop: []string{"temperature", "stream_options"}})
	body, _ := r.body(t, fields, nil)
	want(t, body, `{"model":"m","max_tokens":9,"reasoning_effort":"low","response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{}}},`,
		`"top_k":4,"stream":true,"messages":[]}`)
	if !slices.Equal(r.dropped, []string{"temperature", "min_p", "tools.web_search"}) {
		t.Errorf("dropped %q", r.dropped)
	}
	body, _ = newRig("plain", config{pass: []string{"reasoning.summary"}}).body(t, fields, nil)
	want(t, body.Get("reasoning"), `{"effort":"low","summary":"auto"}`)
	body, _ = newRig("openai", config{chat: true}).body(t, fields, nil)
	want(t, body.Get("max_completion_tokens"), "9")
}

func TestWhatCannotBeSentIsRefusedByName(t *testing.T) {
	for name, c := range map[string]struct{ fields, item string }{
		"truncation":         {fields: `{"truncation":"auto"}`},
		"context_management": {fields: `{"context_management":[{}]}`},
		"prompt":             {fields: `{"prompt":{"id":"p"}}`},
		"tool_choice":        {fields: `{"tools":[{"type":"web_search"}],"tool_choice":{"type":"web_search"}}`},
		"compaction":         {item: `{"type":"compaction","encrypted_content":"a vendor's"}`},
		"damaged":            {item: `{"type":"reasoning","encrypted_content":"statefuld.v1.!"}`},
		"input_image":        {item: `{"role":"user","content":[{"type":"input_image","file_id":"f"}]}`},
		"input_smell":        {item: `{"role":"user","content":[{"type":"input_smell"}]}`},
	} {
		_, err := newRig("plain", config{chat: true}).encode(rawjson.Value(c.fields).Object(), itemsOf(c.item))
		if err == nil || !strings.Contains(err.Error(), name) || wire.AsError(err).Status != 400 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestToolNamesAreValidUniqueStableAndRaised(t *testing.T) {
	long := strings.Repeat("server.", 12)
	tools := `{"tools":[{"type":"namespace","name":"a","tools":[{"type":"function","name":"b"}]},{"type":"function","name":"a__b"},` +
		`{"type":"custom","name":"x"},{"type":"function","name":"x"},{"type":"function","name":"查"},{"type":"function","name":"找"},` +
		`{"type":"namespace","name":"` + long + `1","tools":[{"type":"function","name":"f"}]},{"type":"namespace","name":"` + long + `2","tools":[{"type":"custom","name":"f"}]}]}`
	r := newRig("plain", config{})
	before, _ := r.body(t, tools, nil)
	after, set := r.body(t, tools, itemsOf(`{"type":"additional_tools","tools":[{"type":"custom","name":"a__b"}]}`))
	if !bytes.HasPrefix(after.Get("tools"), bytes.TrimSuffix(before.Get("tools"), []byte("]"))) {
		t.Errorf("a later tool changed the earlier ones:\n%s\n%s", before, after)
	}
	var raised []string
	for tool := range after.Get("tools").Elements() {
		name := tool.Get("name").Str()
		if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name) || tool.Get("parameters", "type").Str() != "object" {
			t.Errorf("bad tool %s", tool)
		}
		call := set.Raise(rawjson.Value(testkit.Call("c", name, `{"other":"text"}`)))
		raised = append(raised, call.Get("namespace").Str()+"/"+call.Get("name").Str()+call.Get("input").Str())
	}
	if want := []string{"a/b", "/a__b", "/xtext", "/x", "/查", "/找", long + "1/f", long + "2/ftext", "/a__btext"}; !slices.Equal(raised, want) {
		t.Errorf("raised %q, want %q", raised, want)
	}
	want(t, set.Raise(rawjson.Value(`{"type":"function_call","name":"a.b"}`)), `{"type":"function_call","name":"b","namespace":"a"}`)
}

func TestSchemasAndAllowedTools(t *testing.T) {
	body, _ := newRig("plain", config{chat: true}).body(t, `{"tools":[{"type":"function","name":"other"},{"type":"function","name":"f","strict":false,`+
		`"parameters":{"properties":{"a":{"$ref":"#/x","type":"object"},"$ref":{"type":"string"},"type":{}}}}],`+
		`"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"f"}]}}`, nil)
	want(t, body.Get("tools"), `[{"type":"function","function":{"name":"f","parameters":{"properties":{"a":{"$ref":"#/x"},"$ref":{"type":"string"},"type":{}},"type":"object"}}}]`)
	want(t, body.Get("tool_choice"), `"required"`)
}

func TestOnlyNewItemsAreLowered(t *testing.T) {
	r, items := newRig("plain", config{}), itemsOf(`{"type":"first"}`, `{"type":"second"}`, `{"type":"branch"}`)
	r.body(t, `{}`, items[:2])
	copy(items[0].JSON, `{"type":"FIRST"}`) // This would show if the item were read again.
	r.body(t, `{}`, []wire.Item{items[0], items[2]})
	if !slices.Equal(r.dropped, []string{"input.first", "input.branch"}) {
		t.Errorf("lowered %q", r.dropped)
	}
}

// checkStrictChat is the order that a server which forgives nothing needs.
func checkStrictChat(messages rawjson.Value) error {
	var waiting []string
	last := ""
	for m := range messages.Elements() {
		role := m.Get("role").Str()
		switch {
		case len(waiting) > 0 && m.Get("tool_call_id").Str() == waiting[0]:
			waiting = waiting[1:]
		case len(waiting) > 0, role == "tool", role == "system" && last != "", role == "assistant" && last == role:
			return fmt.Errorf("out of place: %s", m)
		case m.Get("content").Blank() && m.Get("tool_calls") == nil:
			return fmt.Errorf("empty: %s", m)
		}
		for call := range m.Get("tool_calls").Elements() {
			waiting = append(waiting, call.Get("id").Str())
		}
		last = role
	}
	if len(waiting) > 0 {
		return fmt.Errorf("no output for %v", waiting)
	}
	return nil
}

// drawHistory returns items in any order that a client can send, and the words that the model must read.
func drawHistory(t *rapid.T) (raws, words []string) {
	var calls []string
	for i := range rapid.IntRange(1, 12).Draw(t, "items") {
		word := fmt.Sprintf("<%d>", i)
		choices := []string{
			testkit.User(word), testkit.Assistant(word), `{"role":"developer","content":"` + word + `"}`, testkit.Call(word, "f", "{}"),
			testkit.User(""), testkit.Assistant(""), sealed(seal.Data{Field: "reasoning"}, "hm"), `{"type":"web_search_call"}`,
		}
		for _, id := range calls {
			choices = append(choices, testkit.Output(id, word))
		}
		raw := rapid.SampledFrom(choices).Draw(t, "item")
		if raws = append(raws, raw); wire.HeaderOf(rawjson.Value(raw)).IsCall() {
			calls = append(calls, word)
		} else if strings.Contains(raw, word) {
			words = append(words, word)
		}
	}
	return raws, words
}

func TestCachedBodyIsTheFreshOne(t *testing.T) {
	testkit.Property(t, 1000, func(t *rapid.T) {
		raws, _ := drawHistory(t)
		name, c := rapid.SampledFrom([]string{"native", "plain"}).Draw(t, "profile"), config{chat: rapid.Bool().Draw(t, "chat")}
		cached, items := newRig(name, c), itemsOf(raws...)
		for range 8 { // mostly the context grows, but it may branch, and its settings may rename a tool
			context := items[:rapid.IntRange(0, len(items)).Draw(t, "length")]
			if rapid.Bool().Draw(t, "branch") {
				context = append(slices.Clip(context), itemsOf(testkit.Assistant("elsewhere"))...)
			}
			fields := rapid.SampledFrom([]string{`{}`, `{}`, `{"instructions":"i"}`, `{"tools":[{"type":"custom","name":"f"}]}`}).Draw(t, "fields")
			got, _ := cached.body(t, fields, context)
			if fresh, _ := newRig(name, c).body(t, fields, context); !bytes.Equal(got, fresh) {
				t.Fatalf("cached %s\n fresh %s", got, fresh)
			}
		}
	})
}

func TestAnyHistoryIsInOrderWholeAndStable(t *testing.T) {
	testkit.Property(t, 1000, func(t *rapid.T) {
		raws, words := drawHistory(t)
		r, items := newRig("plain", config{chat: true}), itemsOf(append(raws, testkit.User("closed"))...)
		body, _ := r.body(t, `{}`, items)
		if err := checkStrictChat(body.Get("messages")); err != nil {
			t.Fatalf("%v in %s", err, body)
		}
		for _, word := range words {
			if bytes.Count(body, []byte(word)) != 1 {
				t.Fatalf("%s is not once in %s", word, body)
			}
		}
		next, _ := r.body(t, `{}`, append(items, itemsOf(testkit.Assistant("a"), `{"role":"developer","content":"late"}`)...))
		if !bytes.HasPrefix(next, bytes.TrimSuffix(body, []byte("]}"))) {
			t.Fatalf("the prefix changed:\n%s\n%s", body, next)
		}
	})
}

func FuzzLower(f *testing.F) {
	var raws []rawjson.Value
	for _, item := range awkward {
		raws = append(raws, item.JSON)
	}
	f.Add(fmt.Appendf(nil, `{"model":"m","tools":[{"type":"namespace","name":"n","tools":[{"type":"function","name":"f","parameters":{"$ref":""}}]}],"input":%s}`, rawjson.Array(raws...)))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := wire.DecodeRequest(body)
		if err != nil {
			return
		}
		var items []wire.Item
		for _, raw := range request.Input {
			items = append(items, wire.Item{JSON: raw})
		}
		for _, r := range []*rig{newRig("native", config{}), newRig("plain", config{}), newRig("plain", config{chat: true})} {
			if _, err := r.encode(request.Fields, items); err == nil {
				r.body(t, string(request.Fields.Raw()), items) // which must be JSON
			}
		}
	})
}

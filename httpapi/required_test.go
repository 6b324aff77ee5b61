package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// wantWhole decodes raw as the SDK's T, and fails if it repeats a name or lacks a required field.
func wantWhole[T any](t *testing.T, raw rawjson.Value) {
	t.Helper()
	var decoded T
	testkit.Must(t, json.Unmarshal(raw, &decoded))
	if !jsontext.Value(raw).IsValid() {
		t.Errorf("a name is repeated in %s", raw)
	}
	if missing := missingFields(reflect.ValueOf(decoded), raw, ""); missing != nil {
		t.Errorf("%T lacks %v in %s", decoded, missing, raw)
	}
}

// missingFields walks a decoded value beside its JSON. The SDK also marks as required
// what may be null, so a field need only be there.
func missingFields(v reflect.Value, raw rawjson.Value, path string) (missing []string) {
	if v.Kind() == reflect.Slice {
		i := 0
		for element := range raw.Elements() {
			if i < v.Len() {
				missing = append(missing, missingFields(v.Index(i), element, fmt.Sprint(path, ".", i))...)
			}
			i++
		}
	}
	if v.Kind() != reflect.Struct || raw.Null() {
		return missing
	}
	if asAny := v.MethodByName("AsAny"); asAny.IsValid() {
		variant := asAny.Call(nil)[0]
		if variant.IsNil() {
			return []string{path + ".type that the SDK knows"}
		}
		return missingFields(variant.Elem(), raw, path)
	}
	for i := range v.NumField() {
		field := v.Type().Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case !field.IsExported() || name == "-":
		case name == "": // It is embedded, or one form of a union.
			if !v.Field(i).IsZero() {
				missing = append(missing, missingFields(v.Field(i), raw, path)...)
			}
		case raw.Get(name) != nil:
			missing = append(missing, missingFields(v.Field(i), raw.Get(name), path+"."+name)...)
		case raw.Kind() == '{' && (strings.Contains(field.Tag.Get("api"), "required") || field.Tag.Get("default") != ""):
			missing = append(missing, path+"."+name)
		}
	}
	return missing
}

// richAnswers have every kind of output that each API can give, with as few fields as will do.
var richAnswers = map[string][]string{
	"responses": testkit.Events(
		`{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}],"content":[{"type":"reasoning_text","text":"so"}]}`,
		`{"type":"message","content":[{"type":"output_text","text":"yes","logprobs":[{"token":"yes","logprob":-1}]}]}`,
		`{"type":"message","content":[{"type":"refusal","refusal":"no"}]}`,
		`{"type":"custom_tool_call","name":"g","input":"x"}`, testkit.Call("c1", "f", "{}")),
	"chat": {
		testkit.Chunk(`{"reasoning_content":"so"}`), scored("yes", `{"token":"yes","logprob":-1,"bytes":null,"top_logprobs":[{"token":"no"}]}`),
		testkit.Chunk(`{"annotations":[{"type":"url_citation","url_citation":{"url":"u"}}]}`), testkit.Chunk(`{"refusal":"no"}`),
		testkit.Chunk(`{"tool_calls":[{"index":0,"id":"c1","function":{"name":"f","arguments":"{}"}},` +
			`{"index":1,"id":"c2","function":{"name":"g","arguments":"{\"input\":\"x\"}"}}]}`),
		testkit.Finish("tool_calls"), "[DONE]",
	},
	"messages": {`{"type":"message","stop_reason":"tool_use","usage":{"input_tokens":3,"output_tokens":2},"content":[` +
		`{"type":"thinking","thinking":"so","signature":"s"},{"type":"text","text":"yes"},{"type":"tool_use","id":"c1","name":"f","input":{}}]}`},
}

// rigFor returns a rig whose upstream speaks an API, and always streams the same events.
func rigFor(t *testing.T, api string, events ...string) *rig {
	r := newRig(t, config{upstream: upstream.Options{API: api, PassFields: []string{"moderation"}}})
	r.up.Always(testkit.Stream(events...))
	return r
}

const (
	richItems = `[{"role":"user","content":[{"type":"input_text","text":"go"},{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]},` +
		`{"role":"assistant","content":[{"type":"output_text","text":"well"}]},{"type":"function_call","call_id":"c0","name":"f","arguments":"{}"},` +
		`{"type":"function_call_output","call_id":"c0","output":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]},{"role":"user","content":"on"}]`
	richRequest = `{"model":"m","tools":[{"type":"function","name":"f"},{"type":"custom","name":"g"}],"reasoning":{"summary":"auto"},"prompt_cache_options":{},%s}`
)

func TestRequiredFields(t *testing.T) {
	for api, events := range richAnswers {
		for name, check := range map[string]func(*testing.T, *rig){
			"responses": checkResponseFields, "conversations": checkConversationFields, "compaction": checkCompactionFields, "failure": checkFailureFields,
		} {
			t.Run(api+"/"+name, func(t *testing.T) { check(t, rigFor(t, api, events...)) })
		}
	}
}

// mustDo makes a request, and stops the test unless it succeeds.
func (r *rig) mustDo(method, path, body string) testkit.HTTPReply {
	r.t.Helper()
	reply := r.client().Do(method, "/v1"+path, body)
	if reply.Status != http.StatusOK {
		r.t.Fatalf("%s: %d %s", path, reply.Status, reply.Body)
	}
	return reply
}

// wantWholeEvents streams a turn, and checks each of its events.
func wantWholeEvents(t *testing.T, r *rig, fields string) testkit.Turn {
	t.Helper()
	turn := r.mustDo("POST", "/responses", fmt.Sprintf(richRequest, `"stream":true,`+fields)).Turn()
	for _, event := range turn {
		wantWhole[responses.ResponseStreamEventUnion](t, event)
	}
	return turn
}

// wantWholeTurn also checks what is stored of the turn.
func wantWholeTurn(t *testing.T, r *rig, fields string) {
	t.Helper()
	turn := wantWholeEvents(t, r, fields)
	if turn.Status() != "completed" || len(turn.Items()) < 3 {
		t.Fatal(turn)
	}
	wantWhole[responses.Response](t, r.mustDo("GET", "/responses/"+turn.ID(), "").Body)
	wantListed[responses.ResponseItemList](t, r.mustDo("GET", "/responses/"+turn.ID()+"/input_items", "").Body)
}

func checkResponseFields(t *testing.T, r *rig) {
	wantWholeTurn(t, r, `"input":`+richItems)
	wantWholeTurn(t, r, `"background":true,"input":"go"`)
	wantWhole[responses.Response](t, r.mustDo("POST", "/responses", fmt.Sprintf(richRequest, `"input":"go"`)).Body)
}

func checkConversationFields(t *testing.T, r *rig) {
	conversation := r.mustDo("POST", "/conversations", `{"items":`+richItems+`}`).Body
	wantWhole[conversations.Conversation](t, conversation)
	id := conversation.Get("id").Str()
	wantWholeTurn(t, r, `"input":"go","conversation":"`+id+`"`)
	wantListed[conversations.ConversationItemList](t, r.mustDo("GET", "/conversations/"+id+"/items", "").Body)
	wantWhole[conversations.ConversationDeletedResource](t, r.mustDo("DELETE", "/conversations/"+id, "").Body)
}

func checkCompactionFields(t *testing.T, r *rig) {
	r.up.Always(testkit.Say("a summary"))
	wantCompacted(t, r.mustDo("POST", "/responses/compact", `{"model":"m","input":`+richItems+`}`).Body.Object())
}

func checkFailureFields(t *testing.T, r *rig) {
	r.up.Always(testkit.Stream(`{`))
	wantWholeEvents(t, r, `"input":"go"`)
}

// wantListed is wantWhole for a list of items. The SDK decodes a user's message
// there as an assistant's, so those are checked as their own type.
func wantListed[T any](t *testing.T, list rawjson.Value) {
	t.Helper()
	var rest []rawjson.Value
	for item := range list.Get("data").Elements() {
		if item.Get("role").Str() == "user" {
			wantWhole[responses.ResponseInputMessageItem](t, item)
		} else {
			rest = append(rest, item)
		}
	}
	wantWhole[T](t, list.Object().With(rawjson.Field("data", rawjson.Array(rest...))).Raw())
}

// wantCompacted is wantWhole for a compaction, whose output has user messages that the SDK has no type for there.
func wantCompacted(t *testing.T, reply rawjson.Object) {
	t.Helper()
	for item := range reply.Get("output").Elements() {
		if item.Get("role") != nil {
			wantWhole[responses.ResponseInputMessageItem](t, item)
		} else {
			wantWhole[responses.CompactedResponse](t, reply.With(rawjson.Field("output", rawjson.Array(item))).Raw())
		}
	}
}

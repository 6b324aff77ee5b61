package delta_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A ref is how the upstream identifies an item in one event. It is written as
// the item's kind and then any of #index, @id, $call_id, .part and a name, as
// in "call #0 @fc $c1 shell". Its methods return that item's events.
type ref string

var refKinds = map[string]struct{ item, channel, partType string }{
	"msg":    {wire.Message, "output_text", "output_text"},
	"think":  {wire.Reasoning, "reasoning_text", "reasoning_text"},
	"call":   {wire.FunctionCall, "function_call_arguments", ""},
	"custom": {wire.CustomCall, "custom_tool_call_input", ""},
}

func (r ref) kind() string { return strings.Fields(string(r))[0] }

// word returns the word with this mark as a JSON value, or nil. The name has no mark.
func (r ref) word(mark string) rawjson.Value {
	for _, word := range strings.Fields(string(r))[1:] {
		switch {
		case mark == "" && !strings.ContainsAny(word[:1], "#@$."):
			return rawjson.Quote(word)
		case word[:1] == mark && (mark == "#" || mark == "."):
			return rawjson.Value(word[1:])
		case word[:1] == mark:
			return rawjson.Quote(word[1:])
		}
	}
	return nil
}

func (r ref) item(texts ...string) string {
	kind, known := refKinds[r.kind()]
	o := rawjson.Object{rawjson.Field("id", r.word("@")), rawjson.Field("call_id", r.word("$")), rawjson.Field("name", r.word(""))}
	var parts []rawjson.Value
	for _, text := range texts {
		parts = append(parts, r.part(text))
	}
	switch {
	case !known:
		kind.item = r.kind()
	case kind.item == wire.FunctionCall:
		o = append(o, rawjson.Text("arguments", strings.Join(texts, "")))
	case kind.item == wire.CustomCall:
		o = append(o, rawjson.Text("input", strings.Join(texts, "")))
	default:
		o = append(o, rawjson.Field("content", rawjson.Array(parts...)))
	}
	return string(append(o, rawjson.Text("type", kind.item)).Raw())
}

func (r ref) part(text string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", refKinds[r.kind()].partType), rawjson.Text("text", text)}.Raw()
}

func (r ref) event(name string, content rawjson.Member) string {
	o := rawjson.Object{rawjson.Text("type", "response."+name), rawjson.Field("output_index", r.word("#"))}
	if content.Name != "item" {
		o = append(o, rawjson.Field("item_id", r.word("@")), rawjson.Field("content_index", r.word(".")))
	}
	return string(append(o, content).Raw())
}

func (r ref) added(texts ...string) string {
	return r.event("output_item.added", rawjson.Field("item", rawjson.Value(r.item(texts...))))
}

func (r ref) done(texts ...string) string {
	return r.event("output_item.done", rawjson.Field("item", rawjson.Value(r.item(texts...))))
}

func (r ref) delta(text string) string {
	return r.event(refKinds[r.kind()].channel+".delta", rawjson.Text("delta", text))
}

func (r ref) textDone(text string) string {
	return r.event(refKinds[r.kind()].channel+".done", rawjson.Text("text", text))
}

func (r ref) partAdded() string {
	return r.event("content_part.added", rawjson.Field("part", r.part("")))
}

func (r ref) partDone(text string) string {
	return r.event("content_part.done", rawjson.Field("part", r.part(text)))
}

// listing returns a response.completed that lists these items.
func listing(items ...string) string {
	return `{"type":"response.completed","response":{"output":[` + strings.Join(items, ",") + `]}}`
}

// broken returns an event with its end cut off.
func broken(event string) string { return event[:len(event)-3] }

// A script is an upstream's stream, and the items that the client should get, as
// in `think:hm | msg:Hi | f({"a":1})`. A status other than completed comes last.
type script struct {
	want   string
	events []string
}

func expect(want string, events ...string) script { return script{want, events} }

// outcome repairs the stream, checks that the result is well formed, and describes it.
func (sc script) outcome(t *testing.T, raise func([]byte) []byte) string {
	t.Helper()
	turn, result := raising(raise, delta.Options{}, sc.events...)
	testkit.Must(t, turn.Check(slices.Contains(result.Repairs, "final_text_differs")))
	var words []string
	for _, item := range turn.Items() {
		switch kind := item.Get("type").Str(); kind {
		case wire.Message:
			words = append(words, "msg:"+testkit.TextOf(item.Get("content")))
		case wire.Reasoning:
			words = append(words, "think:"+testkit.TextOf(item.Get("summary"))+testkit.TextOf(item.Get("content")))
		case wire.FunctionCall:
			words = append(words, item.Get("name").Str()+"("+item.Get("arguments").Str()+")")
		case wire.CustomCall:
			words = append(words, item.Get("name").Str()+"["+item.Get("input").Str()+"]")
		default:
			words = append(words, kind)
		}
	}
	if result.Status != wire.Completed {
		words = append(words, strings.TrimSpace(result.Status+" "+rawjson.Value(result.Outcome).Get("incomplete_details", "reason").Str()))
	}
	return strings.Join(words, " | ")
}

func (sc script) check(t *testing.T) {
	t.Helper()
	if got := sc.outcome(t, nil); got != sc.want {
		t.Errorf("got %s, want %s, from\n%s", strconv.Quote(got), strconv.Quote(sc.want), strings.Join(sc.events, "\n"))
	}
}

func checkScripts(t *testing.T, scripts map[string]script) {
	t.Helper()
	for name, sc := range scripts {
		t.Run(name, sc.check)
	}
}

// deltasSoFar returns the text that the client has had as deltas after these events.
func deltasSoFar(events ...string) string {
	var text strings.Builder
	s := delta.New(delta.Options{})
	for _, e := range events {
		for _, sent := range s.Push([]byte(e)) {
			text.WriteString(rawjson.Value(sent).Get("delta").Str())
		}
	}
	return text.String()
}

package delta_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	created   = `{"type":"response.created"}`
	completed = `{"type":"response.completed","response":{}}`
	limited   = `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`
)

func added(index int, item string) string {
	return fmt.Sprintf(`{"type":"response.output_item.added","output_index":%d,"item":%s}`, index, item)
}

func done(index int, item string) string {
	return strings.Replace(added(index, item), ".added", ".done", 1)
}

func deltaOf(channel string, index int, text string) string {
	return fmt.Sprintf(`{"type":"response.%s.delta","output_index":%d,"delta":%s}`, channel, index, rawjson.Quote(text))
}

func TestGoodStreamNeedsNoRepair(t *testing.T) {
	turn, result := repair(delta.Options{}, testkit.Events(testkit.Assistant("one two"), testkit.Call("c", "f", `{"a": 1}`))...)
	testkit.Must(t, turn.Check(false))
	if len(result.Repairs) > 0 || result.Output[0].UpstreamID != "up_0" || turn.Text() != "one two" {
		t.Errorf("repairs %v, upstream id %q, text %q", result.Repairs, result.Output[0].UpstreamID, turn.Text())
	}
}

func TestFaults(t *testing.T) {
	call := func(arguments string) string { return testkit.Call("c", "f", arguments) }
	type content = testkit.Content
	for name, c := range map[string]struct {
		events []string
		status string
		want   content
		repair string
	}{
		"no deltas": {testkit.WithoutDeltas(testkit.Assistant("hi")), wire.Completed, content{Text: "hi"}, "missing_deltas"},
		"added holds the start": {
			[]string{added(0, call(`{"a":`)), deltaOf("function_call_arguments", 0, "1}"), completed},
			wire.Completed, content{Calls: []string{`f {"a":1}`}}, "missing_done",
		},
		"arguments only in the terminal event": {
			[]string{added(0, call("")), done(0, call("{}")), `{"type":"response.completed","response":{"output":[` + call(`{"a":1}`) + `]}}`},
			wire.Completed, content{Calls: []string{`f {"a":1}`}}, "missing_start",
		},
		"a whole item is replayed": {
			slices.Concat(testkit.Events(call("{ }"))[1:5], testkit.Events(call("{ }"))[1:]),
			wire.Completed, content{Calls: []string{"f { }"}}, "repeated_event",
		},
		"the terminal event joins two messages": {
			[]string{done(0, testkit.Assistant("a")), done(1, testkit.Assistant("b")), `{"type":"response.completed","response":{"output":[` + testkit.Assistant("a\nb") + `]}}`},
			wire.Completed, content{Text: "ab"}, "missing_added",
		},
		"reasoning changes its list at the end": {
			[]string{deltaOf("reasoning_text", 0, "think"), done(0, `{"type":"reasoning","summary":[{"type":"summary_text","text":"think more"}]}`), completed},
			wire.Completed, content{Reasoning: "think more"}, "missing_deltas",
		},
		"a custom call streams as a function": {
			[]string{
				added(0, `{"type":"custom_tool_call","id":"x","call_id":"c","name":"patch"}`),
				`{"type":"response.function_call_arguments.delta","item_id":"x","delta":"text"}`, completed,
			},
			wire.Completed, content{Calls: []string{"patch text"}}, "renamed_event",
		},
		"equal deltas under one number are honest": {
			[]string{
				`{"type":"response.output_text.delta","sequence_number":0,"delta":"ha"}`,
				`{"type":"response.output_text.delta","sequence_number":0,"delta":"ha"}`, completed,
			},
			wire.Completed, content{Text: "haha"}, "item_identity",
		},
		"a done call that the limit cut":      {[]string{done(0, call(`{"a":"rm`)), limited}, wire.Incomplete, content{}, ""},
		"half a call in a completed response": {[]string{added(0, call("")), deltaOf("function_call_arguments", 0, `{"a`), completed}, wire.Failed, content{}, ""},
		"a call with no name":                 {[]string{deltaOf("function_call_arguments", 0, "{}"), completed}, wire.Failed, content{}, ""},
		"the model's own bad arguments":       {[]string{done(0, call("{oops}")), completed}, wire.Completed, content{Calls: []string{"f {oops}"}}, ""},
		"cut inside the event after an item":  {[]string{done(0, testkit.Assistant("a")), `{"type":"response.output_it`}, wire.Failed, content{Text: "a"}, "stray_event"},
		"completed in name only": {
			[]string{deltaOf("output_text", 0, "a"), `{"type":"response.completed","response":{"status":"incomplete"}}`}, wire.Incomplete, content{Text: "a"}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			turn, result := repair(delta.Options{}, c.events...)
			testkit.Must(t, turn.Check(false))
			if result.Status != c.status || !turn.Content().Equal(c.want) || c.repair != "" && !slices.Contains(result.Repairs, c.repair) {
				t.Errorf("%s %q with %v; want %s %q with %s", result.Status, turn.Content(), result.Repairs, c.status, c.want, c.repair)
			}
		})
	}
}

func TestCarriesWhatIsNotText(t *testing.T) {
	const annotation, logprob = `{"type":"url_citation","url":"u"}`, `[{"token":"a","logprob":-1,"bytes":[97],"top_logprobs":[]}]`
	turn, result := repair(delta.Options{},
		added(0, `{"type":"web_search_call","status":"in_progress"}`),
		`{"type":"response.web_search_call.searching","output_index":0}`,
		done(0, `{"type":"web_search_call","status":"completed","action":{"n":1.10}}`),
		`{"type":"response.output_text.delta","output_index":1,"delta":"a","logprobs":`+logprob+`}`,
		`{"type":"response.output_text.annotation.added","output_index":1,"annotation_index":0,"annotation":`+annotation+`}`,
		done(1, `{"type":"message","vendor":7,"content":[{"type":"output_text","text":"a","annotations":[`+annotation+`]}]}`),
		completed)
	testkit.Must(t, turn.Check(false))
	for _, want := range []string{"web_search_call.searching", `"logprobs":` + logprob, `"annotation":` + annotation} {
		if !strings.Contains(turn.String(), want) {
			t.Errorf("no event has %s: %s", want, turn)
		}
	}
	for i, want := range []string{`"action":{"n":1.10}`, `"annotations":[` + annotation + `],"logprobs":` + logprob + `}],"vendor":7`} {
		if !bytes.Contains(result.Output[i].JSON, []byte(want)) {
			t.Errorf("%s lacks %s", result.Output[i].JSON, want)
		}
	}
}

func TestLateFieldsGoToTheFirstItemOnly(t *testing.T) {
	_, result := repair(delta.Options{},
		added(0, `{"type":"reasoning","id":"rs"}`), deltaOf("reasoning_text", 0, "one"), deltaOf("output_text", 1, "hi"), deltaOf("reasoning_text", 0, " two"),
		done(0, `{"type":"reasoning","id":"rs","encrypted_content":"SEALED"}`), completed)
	first, further := result.Output[0], result.Output[2]
	if !bytes.Contains(first.JSON, []byte("SEALED")) || first.UpstreamID != "rs" || bytes.Contains(further.JSON, []byte("SEALED")) || further.UpstreamID != "" {
		t.Errorf("first %s, further %s", first, further)
	}
}

func TestPartWithoutTextIsStreamedAndStoredOnce(t *testing.T) {
	const words, image = `{"type":"output_text","text":"see"}`, `{"type":"output_image","data":"PIXELS"}`
	message := func(parts ...string) string {
		return `{"type":"message","id":"m","content":[` + strings.Join(parts, ",") + `]}`
	}
	whole, other := message(words, image), done(1, testkit.Call("c", "f", `{"a":1}`))
	listed := `{"type":"response.completed","response":{"output":[` + whole + `]}}`
	for name, events := range map[string][]string{
		"in every event":             {added(0, whole), done(0, whole), listed},
		"alone":                      {done(0, message(image)), completed},
		"empty at first":             {added(0, message(`{"type":"output_image"}`)), done(0, whole), completed},
		"after another item began":   {deltaOf("output_text", 0, "see"), other, done(0, whole), listed},
		"only in the terminal event": {done(0, message(words)), listed},
		"in a replayed item":         {added(0, message()), done(0, whole), added(0, message()), done(0, whole), listed},
	} {
		turn, result := repair(delta.Options{}, events...)
		testkit.Must(t, turn.Check(false))
		streamed, stored := bytes.Count(rawjson.Array(turn.Items()...), []byte(image)), 0
		for _, item := range result.Output {
			stored += bytes.Count(item.JSON, []byte(image))
		}
		if streamed != 1 || stored != 1 {
			t.Errorf("%s: streamed %d times and stored %d times", name, streamed, stored)
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	for name, event := range map[string]func(int) string{
		"text":        func(int) string { return deltaOf("output_text", 0, strings.Repeat("x", 100)) },
		"empty items": func(i int) string { return added(i, `{"type":"message"}`) },
		"empty parts": func(i int) string { return fmt.Sprintf(`{"type":"response.output_text.delta","content_index":%d}`, i) },
	} {
		s := delta.New(delta.Options{MaxOutput: 10_000})
		for i := 0; i < 200 && !s.Done(); i++ {
			s.Push([]byte(event(i)))
		}
		if result := s.Result(time.Time{}); result.Code != "response_too_large" {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range testkit.Cases(f) {
		f.Add([]byte(strings.ReplaceAll(c.Body, "data: ", "")))
	}
	toCustom := func(call []byte) []byte {
		return []byte(`{"type":"custom_tool_call","name":"raised","input":` + string(rawjson.Value(call).Get("arguments")) + `}`)
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		for i, o := range []delta.Options{{}, {RefusalAsText: true, MaxOutput: 3000}} {
			turn, result := raising([]func([]byte) []byte{nil, toCustom}[i], o, bytes.Split(lines, []byte("\n"))...)
			testkit.Must(t, turn.Check(slices.Contains(result.Repairs, "final_text_differs")))
			if turn.Status() != result.Status || len(turn.Items()) != len(result.Output) {
				t.Fatalf("the result %+v is not the stream %s", result, turn)
			}
		}
	})
}

// BenchmarkStream shows the cost of an event, which must not grow with the length or the number of items.
func BenchmarkStream(b *testing.B) {
	for _, shape := range []struct{ items, deltas int }{{1, 5_000}, {1, 50_000}, {200, 2}, {2_000, 2}} {
		items := make([]string, shape.items)
		for i := range items {
			items[i] = testkit.Call(fmt.Sprint("call", i), "f", `{"a":"`+strings.Repeat("word ", shape.deltas-1)+`"}`)
		}
		var events [][]byte
		for _, e := range testkit.Events(items...) {
			events = append(events, []byte(e))
		}
		b.Run(fmt.Sprintf("items=%d/deltas=%d", shape.items, shape.deltas), func(b *testing.B) {
			for b.Loop() {
				s := delta.New(delta.Options{})
				for _, e := range events {
					s.Push(e)
				}
				s.Terminal(time.Time{})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(events)), "ns/event")
		})
	}
}

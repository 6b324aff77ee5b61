package delta_test

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// expandAll turns events in the short form of the timelines into their data.
func expandAll(events ...string) [][]byte {
	var all [][]byte
	for _, e := range events {
		all = append(all, expandEvent(e))
	}
	return all
}

const shortHi = `output_text.delta 0 "delta":"Hi"`

func TestEventsCarryTheGivenResponse(t *testing.T) {
	for given, want := range map[string]string{"": "resp_0", `{"id":"resp_given"}`: "resp_given"} {
		if turn, _ := repair(delta.Options{Response: []byte(given)}, expandAll("completed")...); turn.ID() != want {
			t.Errorf("with %q the id is %q, want %q", given, turn.ID(), want)
		}
	}
}

func TestQueuedResponseStartsAsQueued(t *testing.T) {
	turn, _ := repair(delta.Options{Queued: true}, expandAll("completed")...)
	if status := turn[0].Get("response", "status").Str(); status != wire.Queued {
		t.Errorf("response.created says %q", status)
	}
}

func TestRefusalCanBeSentAsText(t *testing.T) {
	events := expandAll(`reasoning_text.delta 0 "delta":"Hm"`, `refusal.delta 1 "delta":"No"`, "completed")
	for asText, want := range map[bool]string{false: "", true: "No"} {
		turn, _ := repair(delta.Options{RefusalAsText: asText}, events...)
		testkit.Must(t, turn.Check(false))
		if turn.Text() != want {
			t.Errorf("RefusalAsText=%v: the text is %q, want %q", asText, turn.Text(), want)
		}
	}
}

func TestOnlyACompletedResponseHasATimeOfCompletion(t *testing.T) {
	for ending, want := range map[string]bool{"completed": true, "incomplete": false, "failed": false} {
		_, result := repair(delta.Options{}, expandAll(shortHi, ending)...)
		if got := rawjson.Value(result.Outcome).Get("completed_at").Count() == 1; got != want {
			t.Errorf("%s: %s", ending, result.Outcome)
		}
	}
}

func TestErrIsSetOnlyForTheUpstreamsFailure(t *testing.T) {
	s := delta.New(delta.Options{})
	s.Push(expandEvent(`raw {"type":"error","message":"overloaded"}`))
	if result := s.Result(time.Time{}); result.Err == nil || result.Message != "overloaded" {
		t.Errorf("after the upstream's error: %+v", result)
	}
	s.Fail("store_failed", "The store is down.")
	if result := s.Result(time.Time{}); result.Err != nil || result.Code != "store_failed" {
		t.Errorf("after Fail: %+v", result)
	}
}

func TestRaiseIsAskedOnceWithoutArgumentsAndOnceWithThem(t *testing.T) {
	var asked []string
	raise := func(call []byte) []byte {
		asked = append(asked, rawjson.Value(call).Get("arguments").Str())
		return raiseByName(call)
	}
	raising(raise, delta.Options{}, testkit.Events(testkit.Call("c", "as_custom", `{"a": 1}`))...)
	if want := []string{"", `{"a": 1}`}; !slices.Equal(asked, want) {
		t.Errorf("it was asked with %q, want %q", asked, want)
	}
}

func TestUpstreamIDIsTheOneInTheDone(t *testing.T) {
	event := func(name, id string) string {
		item := fmt.Sprintf(`{"type":"reasoning","id":%q,"summary":"Think"}`, id)
		if name == "completed" {
			return `completed - "response":{"output":[` + item + `]}`
		}
		return name + ` 0 "item":` + item
	}
	for _, c := range []struct{ added, done, listed, want string }{
		{"a", "b", "c", "b"},
		{"a", "", "c", "a"},
		{"", "", "c", "c"},
	} {
		events := expandAll(event("output_item.added", c.added), event("output_item.done", c.done), event("completed", c.listed))
		if _, result := repair(delta.Options{}, events...); len(result.Output) != 1 || result.Output[0].UpstreamID != c.want {
			t.Errorf("%+v: got %s", c, result.Output)
		}
	}
}

// bytesCounted returns the lowest MaxOutput under which a stream completes.
func bytesCounted(events ...string) int {
	all := expandAll(append(events, "completed")...)
	return 1 + sort.Search(1<<12, func(below int) bool {
		_, result := repair(delta.Options{MaxOutput: int64(below + 1)}, all...)
		return result.Status == wire.Completed
	})
}

func TestEachByteOfOutputCountsOnce(t *testing.T) {
	const (
		field = `{"type":"reasoning","summary":[],"encrypted_content":"FILL"}`
		image = `{"type":"message","content":[{"type":"output_image","data":"FILL"}]}`
		cited = `{"type":"message","content":[{"type":"output_text","text":"a","annotations":["FILL"]}]}`
	)
	twice := func(item string) []string {
		return []string{`output_item.added 0 "item":` + item, `output_item.done 0 "item":` + item}
	}
	for name, events := range map[string][]string{
		"a delta":                {`output_text.delta 0 "delta":"FILL"`},
		"a field":                twice(field),
		"a field's name":         twice(`{"type":"reasoning","summary":[],"FILL":1}`),
		"a part without text":    twice(image),
		"an annotation":          twice(cited),
		"a tool's name":          twice(`{"type":"custom_tool_call","call_id":"c","name":"FILL","input":"a"}`),
		"a call id":              twice(`{"type":"custom_tool_call","call_id":"FILL","name":"f","input":"a"}`),
		"an id":                  twice(`{"type":"reasoning","id":"FILL"}`),
		"a type":                 twice(`{"type":"FILL"}`),
		"a final text, repeated": {shortHi, `output_text.done 0 "text":"FILL"`, `output_text.done 0 "text":"FILL"`},
	} {
		filled := func(size int) []string {
			return strings.Split(strings.ReplaceAll(strings.Join(events, "\n"), "FILL", strings.Repeat("x", size)), "\n")
		}
		if more := bytesCounted(filled(110)...) - bytesCounted(filled(10)...); more != 100 {
			t.Errorf("%s: 100 more bytes count as %d", name, more)
		}
	}
}

func TestFieldsOfAnItemAreBounded(t *testing.T) {
	withFields := func(prefix string) string {
		var fields strings.Builder
		for i := range 2 * wire.MaxMembers {
			fmt.Fprintf(&fields, `,"%s%d":1`, prefix, i)
		}
		return ` 0 "item":{"type":"reasoning"` + fields.String() + "}"
	}
	_, result := repair(delta.Options{}, expandAll("output_item.added"+withFields("early"), "output_item.done"+withFields("late"), "completed")...)
	item := string(result.Output[0].JSON)
	// The type is one of the members that are read of the added event, which leaves room for one of the done's.
	if early, late := strings.Count(item, `"early`), strings.Count(item, `"late`); early != wire.MaxMembers-1 || late != 1 {
		t.Errorf("%d early and %d late fields were kept, of at most %d", early, late, wire.MaxMembers)
	}
}

func TestWholeCallsAreRaisedOnceWithTheirFields(t *testing.T) {
	const item = `{"type":"custom_tool_call","call_id":"c","name":"patch","input":"text","vendor":1}`
	events := expandAll(`custom_tool_call_input.delta 0 "name":"patch","call_id":"c","delta":"te"`, `output_item.done 0 "item":`+item, "completed")
	var asked []string
	raise := func(call []byte) []byte {
		asked = append(asked, string(call))
		return call
	}
	turn, _ := raising(raise, delta.Options{WholeCalls: true}, events...)
	testkit.Must(t, turn.Check(false))
	if want := []string{`{"type":"custom_tool_call","name":"patch","input":"text","vendor":1}`}; !slices.Equal(asked, want) {
		t.Errorf("Raise was asked with %q, want %q", asked, want)
	}
	if calls := turn.Content().Calls; !slices.Equal(calls, []string{"patch text"}) {
		t.Errorf("the calls are %q", calls)
	}
}

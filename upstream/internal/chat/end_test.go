package chat

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// withDone returns what a client gets for these chunks and [DONE].
func withDone(chunks ...string) (testkit.Turn, delta.Result) {
	return translate(append(chunks, "[DONE]")...)
}

func TestFinishReasons(t *testing.T) {
	for fields, want := range map[string]string{
		`"finish_reason":"STOP"`:                                                                  wire.Completed,
		`"finish_reason":"stop","stop_reason":"error"`:                                            wire.Completed,
		`"finish_reason":null,"stop_reason":"max_tokens"`:                                         wire.Incomplete,
		`"finish_reason":{"type":"length"}`:                                                       wire.Incomplete,
		`"finish_reason":"stop","native_finish_reason":"SAFETY"`:                                  wire.Incomplete,
		`"finish_reason":"stop","provider_specific_fields":{"native_finish_reason":"RECITATION"}`: wire.Incomplete,
		`"finishReason":"MALFORMED_FUNCTION_CALL"`:                                                wire.Failed,
		`"finish_reason":"model_context_window_exceeded"`:                                         wire.Failed,
	} {
		turn, result := translate(testkit.Chunk(`{"content":"a"}`), `{"choices":[{`+fields+`}]}`, testkit.Finish("stop"),
			`{"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":4}}`)
		if result.Status != want || rawjson.Value(result.Outcome).Get("usage", "output_tokens").Count() != 4 {
			t.Errorf("%s: %s", fields, turn)
		}
	}
}

func TestVendorErrorsArePassedOn(t *testing.T) {
	const stop, vendorError = `"choices":[{"finish_reason":"stop"}]`, `{"message":"no","param":"tools"}`
	for _, chunk := range []string{
		`{"error":` + vendorError + `}`,
		`{` + stop + `,"x_groq":{"error":"no"}}`,
		`{` + stop + `,"base_resp":{"status_code":1027,"status_msg":"no"}}`,
		`{"choices":[],"code":10013,"message":"no"}`,
		`{"choices":[{"error":` + vendorError + `}]}`,
		`{"choices":[{"delta":{"error":` + vendorError + `},"finish_reason":"stop"}]}`,
	} {
		if turn, result := withDone(testkit.Chunk(`{"content":"a"}`), chunk); result.Status != wire.Failed || result.Message != "no" {
			t.Errorf("%s: got %s", chunk, turn.Last())
		}
	}
	healthy := `{` + stop + `,"error":null,"code":0,"x_groq":{"id":"r"},"base_resp":{"status_code":0,"status_msg":""}}`
	if got, _ := withDone(healthy); got.Status() != wire.Completed {
		t.Errorf("a healthy chunk gave %s", got)
	}
}

func TestArgumentsWithoutAFinishReason(t *testing.T) {
	// The fragments are parted by "|". No arguments are wanted if the call was cut.
	for fragments, want := range map[string]string{
		`{"a"|{"a":1|{"a":1}`: `{"a":1}`,
		`{}|{"a"|{"a":1}`:     `{"a":1}`,
		`{|"a":1}|{"b":2}`:    `{"a":1}{"b":2}`,
		`{"a":|{"a":1}|}`:     `{"a":{"a":1}}`,
		`{|"a":|{"b":1}`:      "",
		`{"a":1}|{"b":`:       "",
	} {
		chunks := []string{testkit.Chunk(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"f"}}]}`)}
		for fragment := range strings.SplitSeq(fragments, "|") {
			chunks = append(chunks, testkit.Chunk(`{"tool_calls":[{"index":0,"function":{"arguments":%q}}]}`, fragment))
		}
		chunks = append(chunks, testkit.Chunk(`{"tool_calls":[{"index":1,"id":"empty slot"}]}`))
		turn, _ := withDone(chunks...)
		var got strings.Builder
		for _, item := range turn.Items() {
			got.WriteString(item.Get("arguments").Str())
		}
		if got.String() != want || (turn.Status() == wire.Failed) != (want == "") {
			t.Errorf("%s: got %s", fragments, turn)
		}
	}
}

func TestAnswerThatIsCutCleanlyNeedsNoRepair(t *testing.T) {
	const text, thought = `{"content":"a"}`, `{"reasoning_content":"b"}`
	const halfCall = `{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{"}}]}`
	for _, reason := range []string{"length", "content_filter"} {
		for _, deltas := range [][]string{{}, {text}, {thought}, {halfCall}, {thought, text}, {text, halfCall}, {thought, text, halfCall}} {
			var chunks []string
			for _, d := range deltas {
				chunks = append(chunks, testkit.Chunk("%s", d))
			}
			turn, result := translate(append(chunks, testkit.Finish(reason), "[DONE]")...)
			if result.Status != wire.Incomplete || len(result.Repairs) > 0 {
				t.Errorf("%s after %s needed %s: %s", reason, deltas, result.Repairs, turn)
			}
		}
	}
}

func TestArgumentsThatRepeatBeforeTheNameAreMended(t *testing.T) {
	turn, _ := withDone(testkit.Chunk(`{"tool_calls":[{"index":0,"function":{"arguments":"{\"a\""}}]}`),
		testkit.Chunk(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{\"a\":1}"}}]}`))
	if calls := turn.Content().Calls; len(calls) != 1 || calls[0] != `f {"a":1}` {
		t.Errorf("got %s", turn)
	}
}

func TestTextThatWasHeldBackFollowsTheReasoning(t *testing.T) {
	turn, _ := withDone(testkit.Chunk(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]}`),
		testkit.Chunk(`{"content":"</think>"}`), testkit.Chunk(`{"reasoning":"a"}`), testkit.Chunk(`{"content":"b"}`))
	if items := turn.Items(); len(items) != 3 || items[2].Get("type").Str() != wire.Message {
		t.Errorf("got %s", items)
	}
}

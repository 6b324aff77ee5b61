package chat

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// lastEvent returns the translator's own last event for these chunks and [DONE].
func lastEvent(chunks ...string) rawjson.Value {
	events := newStream(1<<20, false).Push(bytes.Split([]byte(strings.Join(chunks, "\n")+"\n[DONE]"), []byte("\n")))
	return events[len(events)-1]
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

func TestVendorErrorsArePassedOnUntouched(t *testing.T) {
	const stop, vendorError = `"choices":[{"finish_reason":"stop"}]`, `{"message":"no","param":"tools"}`
	for chunk, want := range map[string]string{
		`{"error":` + vendorError + `}`:                                                "",
		`{` + stop + `,"x_groq":{"error":"no"}}`:                                       `"no"`,
		`{` + stop + `,"base_resp":{"status_code":1027,"status_msg":"no"}}`:            "",
		`{"choices":[],"code":10013,"message":"no"}`:                                   "",
		`{"choices":[{"error":` + vendorError + `}]}`:                                  vendorError,
		`{"choices":[{"delta":{"error":` + vendorError + `},"finish_reason":"stop"}]}`: vendorError,
	} {
		if got := lastEvent(testkit.Chunk(`{"content":"a"}`), chunk); string(got) != `{"type":"error","error":`+cmp.Or(want, chunk)+`}` {
			t.Errorf("%s: got %s", chunk, got)
		}
	}
	healthy := `{` + stop + `,"error":null,"code":0,"x_groq":{"id":"r"},"base_resp":{"status_code":0,"status_msg":""}}`
	if got := lastEvent(healthy); got.Get("type").Str() != "response.completed" {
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
		if got := lastEvent(chunks...); got.Get("response", "output").First().Get("arguments").Str() != want {
			t.Errorf("%s: got %s", fragments, got)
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

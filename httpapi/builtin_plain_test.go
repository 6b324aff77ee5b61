package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func newPlainRig(t *testing.T) *rig {
	return newRig(t, config{upstream: upstream.Options{Profile: "plain"}})
}

func TestBuiltinCallsMakeTheRoundTripOnPlainResponses(t *testing.T) {
	t.Parallel()
	for tool, c := range map[string]struct{ written, held, output, read string }{
		"shell": {
			`{"commands":["ls"]}`, `{"commands":["ls"],"timeout_ms":null,"max_output_length":null}`,
			`"output":[{"stdout":"a","stderr":"","outcome":{"type":"exit","exit_code":0}}]`, "exited with code 0",
		},
		"apply_patch": {`{"type":"delete_file","path":"f"}`, `{"type":"delete_file","path":"f"}`, `"status":"completed"`, "The patch was applied."},
	} {
		t.Run(tool, func(t *testing.T) {
			r := newPlainRig(t)
			client := r.client()
			r.up.Then(testkit.Stream(testkit.Events(testkit.Call("c", tool, c.written))...))
			turn := client.Must(`%s,"input":"go"`, builtinTools)
			call := turn.Items()[0]
			held := call.Get("action").Or(call.Get("operation"))
			if call.Get("type").Str() != tool+"_call" || string(held) != c.held || strings.Contains(turn.String(), "function_call") {
				t.Fatalf("the client got %s", turn)
			}

			client.Must(`"previous_response_id":%q,%s,"input":[{"type":"%s_call_output","call_id":"c",%s}]`, turn.ID(), builtinTools, tool, c.output)
			sent := slices.Collect(r.up.Last().Body.Get("input").Elements())
			if len(sent) != 3 || sent[1].Get("name").Str() != tool || sent[1].Get("arguments").Str() != c.written ||
				sent[2].Get("type").Str() != "function_call_output" || !strings.Contains(string(sent[2]), c.read) {
				t.Errorf("the model read %s", sent)
			}
		})
	}
}

// Codex has a custom tool with the same name as OpenAI's built-in apply_patch.
func TestEachApplyPatchIsRaisedToItsOwnTool(t *testing.T) {
	t.Parallel()
	const patch = "*** Begin Patch\n*** Delete File: f\n*** End Patch\n"
	const builtin, custom = `{"type":"apply_patch"}`, `{"type":"custom","name":"apply_patch"}`
	for _, tools := range []string{builtin + "," + custom, custom + "," + builtin} {
		r := newPlainRig(t)
		client := r.client()
		client.Must(`"tools":[%s],"input":"go"`, tools)
		var builtinName, customName string
		for function := range r.up.Last().Body.Get("tools").Elements() {
			if function.Get("parameters", "properties", "path") != nil {
				builtinName = function.Get("name").Str()
			} else {
				customName = function.Get("name").Str()
			}
		}
		if builtinName == "" || customName == "" || builtinName == customName {
			t.Fatalf("the model was offered %s", r.up.Last().Body.Get("tools"))
		}

		r.up.Then(testkit.Stream(testkit.Events(
			testkit.Call("a", builtinName, `{"type":"delete_file","path":"f"}`),
			testkit.Call("b", customName, fmt.Sprintf(`{"input":%s}`, rawjson.Quote(patch))),
		)...))
		turn := client.Must(`"tools":[%s],"input":"go"`, tools)
		calls := turn.Items()
		if len(calls) != 2 || calls[0].Get("type").Str() != "apply_patch_call" || calls[0].Get("operation", "path").Str() != "f" ||
			calls[1].Get("type").Str() != "custom_tool_call" || calls[1].Get("name").Str() != "apply_patch" || calls[1].Get("input").Str() != patch {
			t.Fatalf("with %s the client got %s", tools, calls)
		}

		client.Must(`"previous_response_id":%q,"tools":[%s],"input":[{"type":"apply_patch_call_output","call_id":"a","status":"completed"},`+
			`{"type":"custom_tool_call_output","call_id":"b","output":"ok"}]`, turn.ID(), tools)
		var names []string
		for item := range r.up.Last().Body.Get("input").Elements() {
			if item.Get("type").Str() == "function_call" {
				names = append(names, item.Get("name").Str())
			}
		}
		if !slices.Equal(names, []string{builtinName, customName}) {
			t.Errorf("with %s the model's calls came back as %q", tools, names)
		}
	}
}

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

const builtinTools = `"tools":[{"type":"shell"},{"type":"local_shell"},{"type":"apply_patch"}]`

func chatCall(index int, name, arguments string) string {
	return testkit.Chunk(`{"tool_calls":[{"index":%d,"id":"call_%d","function":{"name":%q,"arguments":%s}}]}`, index, index, name, rawjson.Quote(arguments))
}

func newChatRig(t *testing.T) *rig { return newRig(t, config{upstream: upstream.Options{API: "chat"}}) }

func TestBuiltinCallsMakeTheRoundTrip(t *testing.T) {
	t.Parallel()
	const (
		noCommands = `{"commands":[],"timeout_ms":null,"max_output_length":null}`
		noPatch    = `{"type":"update_file","path":"","diff":""}`
	)
	outputs := map[string]string{
		"shell": `{"type":"shell_call_output","call_id":"call_0","output":[{"stdout":"a","stderr":"b","outcome":{"type":"exit","exit_code":2}},` +
			`{"stdout":"","stderr":"","outcome":{"type":"timeout"}}]}`,
		"local_shell": `{"type":"local_shell_call_output","id":"call_0","output":"FILES"}`,
		"apply_patch": `{"type":"apply_patch_call_output","call_id":"call_0","status":"failed","output":"No such file."}`,
	}
	for _, c := range []struct{ tool, written, held, read string }{
		{"shell", `{"commands":["ls"]}`, `{"commands":["ls"],"timeout_ms":null,"max_output_length":null}`, "Command 1 exited with code 2.\nstdout:\na\nstderr:\nb\n\nCommand 2 timed out."},
		{"shell", `{"timeout_ms":5.0,"commands":["ls"],"max_output_length":null}`, `{"timeout_ms":5,"commands":["ls"],"max_output_length":null}`, "code 2"},
		{"shell", `{"commands":["rm *"],"cwd":"tmp"}`, noCommands, `no parameter "cwd"`},
		{"shell", `{"commands":["a"],"commands":["b"]}`, noCommands, "given twice"},
		{"shell", `{"commands":["a",1]}`, noCommands, "must be an array"},
		{"shell", `{"commands":[]}`, noCommands, "were empty"},
		{"shell", `{"commands":["a"],"timeout_ms":-1}`, noCommands, "must be a whole number"},
		{"shell", `{}`, noCommands, `"commands" is missing`},
		{"local_shell", `{"command":["ls"]}`, `{"command":["ls"],"type":"exec","env":{}}`, "FILES"},
		{"local_shell", `{"command":["ls"],"env":{"A":1}}`, `{"command":[],"type":"exec","env":{}}`, "an object of strings"},
		{"apply_patch", `{"diff":"+a","path":"f","type":"create_file"}`, `{"diff":"+a","path":"f","type":"create_file"}`, "The patch failed.\nNo such file."},
		{"apply_patch", `{"type":"delete_file","path":"f","diff":""}`, `{"type":"delete_file","path":"f"}`, "failed"},
		{"apply_patch", `{"type":"create_file","path":"f"}`, noPatch, `"diff" is missing`},
		{"apply_patch", `{"type":"move_file","path":"f"}`, noPatch, "must be create_file"},
		{"apply_patch", `{"type":"create_file","path":"f","diff":"*** Add File: f\n+a"}`, noPatch, "only the changes to one file"},
	} {
		t.Run(c.written, func(t *testing.T) {
			r := newChatRig(t)
			client, input := r.client(), `"go"`
			var previous string
			for range 2 { // The second call has the same id as the first.
				r.up.Then(testkit.Stream(chatCall(0, c.tool, c.written), testkit.Finish("tool_calls")))
				turn := client.Must(`%s%s,"input":%s`, previous, builtinTools, input)
				call := turn.Items()[0]
				if held := call.Get("action").Or(call.Get("operation")); call.Get("type").Str() != c.tool+"_call" || string(held) != c.held || call.Get("name") != nil {
					t.Fatalf("the client got %s", call)
				}
				previous, input = fmt.Sprintf(`"previous_response_id":%q,`, turn.ID()), "["+outputs[c.tool]+"]"
			}
			r.up.Then(testkit.Stream(testkit.Chunk(`{"content":"ok"}`), testkit.Finish("stop")))
			client.Must(`%s%s,"input":%s`, previous, builtinTools, input)
			sent := slices.Collect(r.up.Last().Body.Get("messages").Elements())
			function := sent[3].Get("tool_calls").First().Get("function")
			if function.Get("name").Str() != c.tool || function.Get("arguments").Str() != c.written || !strings.Contains(sent[4].Get("content").Str(), c.read) {
				t.Errorf("the model read %s", sent)
			}
		})
	}
}

func TestOnlyWholeBuiltinCallsReachTheClient(t *testing.T) {
	t.Parallel()
	r := newChatRig(t)
	r.up.Then(testkit.Stream(chatCall(0, "shell", `{"commands":["a"]}`), chatCall(1, "local_shell", `{"command":["b"]}`),
		chatCall(2, "shell", `{"commands":["rm -r /tmp`), testkit.Finish("length")))
	turn := r.client().Ask(`%s,"input":"go"`, builtinTools)
	if turn.Status() != "incomplete" || len(turn.Items()) != 2 || strings.Contains(turn.String(), "rm -r") {
		t.Errorf("got %s", turn)
	}
}

func TestWhichBuiltinsAreOffered(t *testing.T) {
	t.Parallel()
	const hostedCall = `{"type":"shell_call","call_id":"c","action":{"commands":["a"]}}`
	for _, c := range []struct{ fields, sent, callType string }{
		{`"input":"go","tools":[{"type":"shell","environment":{"type":"local","skills":[{"name":"csv","path":"/s","description":"Sums."}]}}]`, `csv (in /s): Sums.`, "shell_call"},
		{`"input":"go","tools":[{"type":"shell"},{"type":"function","name":"shell"}],"tool_choice":{"type":"shell"}`, `"function":{"name":"shell_`, "function_call"},
		{`"input":"go","tools":[{"type":"apply_patch"},{"type":"shell"}],"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"shell"}]}`,
			`"tools":[{"type":"function","function":{"name":"shell"`, "shell_call"},
		{`"input":[` + hostedCall + `],"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`, "aborted", "function_call"},
	} {
		r := newChatRig(t)
		r.up.Then(testkit.Stream(chatCall(0, "shell", `{"commands":["a"]}`), testkit.Finish("tool_calls")))
		call := r.client().Must("%s", c.fields).Items()[0]
		if body := r.up.Last().Body; !strings.Contains(string(body), c.sent) || call.Get("type").Str() != c.callType {
			t.Errorf("%s\nwas sent as %s\nand gave %s", c.fields, body, call)
		}
	}
}

func TestTheModelSeesACallAsTheClientChangedIt(t *testing.T) {
	t.Parallel()
	const input = `"input":[{"type":"shell_call","call_id":"c","action":{"commands":["RUN"]},"statefuld_arguments":"{\"commands\":[\"ASKED\"]}"}]`
	for _, options := range []upstream.Options{{Profile: "native"}, {Profile: "plain"}} {
		r := newRig(t, config{upstream: options})
		r.client().Must("%s", input)
		if body := string(r.up.Last().Body); !strings.Contains(body, "RUN") || strings.Contains(body, "ASKED") {
			t.Errorf("%s: %s", options.Profile, body)
		}
	}
}

func TestShellCommandsArriveAsDeltas(t *testing.T) {
	t.Parallel()
	r := newChatRig(t)
	r.up.Then(testkit.Stream(chatCall(0, "shell", `{"commands":["a","b"]}`), testkit.Finish("tool_calls")))
	var seen []string
	for _, e := range r.client().Must(`%s,"input":"go"`, builtinTools) {
		if phase, found := strings.CutPrefix(e.Get("type").Str(), "response.shell_call_command."); found {
			seen = append(seen, phase+string(e.Get("command_index"))+e.Get("delta").Or(e.Get("command")).Str())
		} else if commands := e.Get("item", "action", "commands"); commands != nil {
			seen = append(seen, string(commands))
		}
	}
	if got := strings.Join(seen, " "); got != `[] added0 delta0a done0a added1 delta1b done1b ["a","b"]` {
		t.Error(got)
	}
}

func TestShortCallIDsReachEveryMemberThatHoldsOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{Profile: "native", Adapt: []string{"short_call_ids"}}})
	r.client().Must(`"input":[{"type":"local_shell_call","call_id":"LONG_1","caller":{"type":"program","caller_id":"LONG_2"}},` +
		`{"type":"local_shell_call_output","id":"LONG_1","output":""}]`)
	sent := slices.Collect(r.up.Last().Body.Get("input").Elements())
	if strings.Contains(string(r.up.Last().Body), "LONG") || sent[0].Get("call_id").Str() != sent[1].Get("id").Str() {
		t.Errorf("the upstream got %s", sent)
	}
}

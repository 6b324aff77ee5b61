package tools

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestOnlyAToolThatAVendorRunsIsHosted(t *testing.T) {
	for tool, want := range map[string]bool{
		`{"type":"function","name":"f"}`:                           false,
		`{"type":"function","name":"f","async":true}`:              false,
		`{"type":"shell","environment":{"type":"local"}}`:          false,
		`{"type":"shell","environment":{"type":"container_auto"}}`: true,
		`{"type":"web_search"}`:                                    true,
		`{}`:                                                       true,
	} {
		if got := HasHosted(rawjson.Value("[" + tool + "]")); got != want {
			t.Errorf("%s: got %v, want %v", tool, got, want)
		}
	}
}

func TestARaisedCallIsReadAsTheModelWroteIt(t *testing.T) {
	set := SetOf(rawjson.Value(`[{"type":"custom","name":"note"},{"type":"shell"},{"type":"tool_search","execution":"client"},
		{"type":"namespace","name":"n","tools":[{"type":"function","name":"f"}]}]`))
	for _, c := range []struct {
		name, arguments, callType string
		isFaulty                  bool
	}{
		{"n__f", `{"a":1}`, "function_call", false},
		{"note", `{"input":"x"}`, "custom_tool_call", false},
		{"tool_search", `{"query":"x"}`, "tool_search_call", false},
		{"shell", `{"commands":["ls"]}`, "shell_call", false},
		{"shell", `{"commands":["ls"],"cwd":"/"}`, "shell_call", true},
	} {
		raised := set.Raise(rawjson.Object{rawjson.Text("type", "function_call"), rawjson.Text("name", c.name), rawjson.Text("arguments", c.arguments)}.Raw())
		call := ReadCall(raised.Get("type").Str(), raised)
		arguments := string(call.Arguments)
		if isText(call.Arguments) {
			arguments = call.Arguments.Str()
		}
		if call.Tool.CallType != c.callType || set.NameOf(call.Tool).Str() != c.name || arguments != c.arguments || (call.Fault != "") != c.isFaulty {
			t.Errorf("%s with %s was raised to %s, and read as %s", c.name, c.arguments, raised, call)
		}
	}
}

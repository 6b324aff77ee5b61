package delta_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestWholeCallsMayBeChangedByRaise(t *testing.T) {
	raise := func(call []byte) []byte { return bytes.ReplaceAll(call, []byte("old"), []byte("new")) }
	turn, result := raising(raise, delta.Options{WholeCalls: true}, testkit.Events(
		`{"type":"function_call","call_id":"a","name":"f","namespace":"n","arguments":"{\"is\": \"old\"}"}`,
		`{"type":"custom_tool_call","call_id":"b","name":"g","input":"an old text"}`,
		testkit.Call("c", "f", `{"is": "right"}`),
	)...)
	testkit.Must(t, turn.Check(false))
	var calls []string
	for _, item := range result.Output {
		call := item.JSON
		calls = append(calls, call.Get("call_id").Str()+call.Get("namespace").Str()+" "+call.Get("arguments").Or(call.Get("input")).Str())
	}
	if got, want := strings.Join(calls, ";"), `an {"is": "new"};b an new text;c {"is": "right"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

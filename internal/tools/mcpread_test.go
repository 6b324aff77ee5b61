package tools

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestMCPFunctionsDoNotClash(t *testing.T) {
	seen := map[string][2]string{}
	for _, tool := range [][2]string{{"a", "b__c"}, {"a__b", "c"}, {"a", "_b"}, {"a_", "b"}} {
		name := MCPFunction(tool[0], tool[1])
		if other, isTaken := seen[name]; isTaken {
			t.Errorf("%q and %q are both %s", tool, other, name)
		}
		seen[name] = tool
	}
}

func TestModelReadsEachEndOfAnMCPCall(t *testing.T) {
	const call = `{"server_label":"calc","name":"add","arguments":"{}",`
	for members, output := range map[string]string{
		`"status":"completed","output":"3","error":null`:    "3",
		`"status":"completed","output":""`:                  "The call gave no output.",
		`"status":"completed"`:                              "The call was made, but its output is no longer available.",
		`"status":"in_progress","output":null`:              "The call was stopped before it gave a result. It may have had an effect.",
		`"error":"no"`:                                      "The call failed: no",
		`"error":{"code":1,"message":"no"}`:                 "The call failed: no",
		`"error":{"content":[{"type":"text","text":"no"}]}`: "The call failed: no",
	} {
		if got := ReadMCPCall(rawjson.Value(call + members + "}")); got != (Exchange{"calc__add", "{}", output}) {
			t.Errorf("%s reads %q", members, got)
		}
	}
}

package delta_test

import (
	"slices"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestTheTerminalEventSaysHowTheAnswerWasServed(t *testing.T) {
	const end = `{"type":"response.completed","response":{"service_tier":"flex"}}`
	turn, _ := repair(delta.Options{Response: []byte(`{"id":"r","service_tier":"auto"}`)}, deltaOf("output_text", 0, "Hi"), end)
	if first, last := turn[0].Get("response", "service_tier").Str(), turn.Last().Get("response", "service_tier").Str(); first != "auto" || last != "flex" {
		t.Errorf("the tier is %q at first and %q at last", first, last)
	}
}

func TestOnlyAShellCallsCommandsAreStreamed(t *testing.T) {
	for item, want := range map[string][]string{
		`{"type":"shell_call","call_id":"c","action":{"commands":["ls","pwd"]}}`: {`[]`, `"ls"`, `"pwd"`, `["ls","pwd"]`},
		`{"type":"shell_call","call_id":"c","action":{"commands":"ls"}}`:         {`"ls"`, `"ls"`},
		`{"type":"other_call","call_id":"c","action":{"commands":["ls"]}}`:       {`["ls"]`, `["ls"]`},
	} {
		turn, _ := repair(delta.Options{}, done(0, item), completed)
		var got []string
		for _, event := range turn {
			if commands := event.Get("item", "action", "commands").Or(event.Get("delta")); commands != nil {
				got = append(got, string(commands))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", item, got, want)
		}
	}
}

func TestAnOwnCallWithoutArgumentsGetsAnEmptyObject(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	w.Add(rawjson.Value(`{"type":"function_call","call_id":"c","name":"f"}`))
	events := w.Flush()
	if last := rawjson.Value(events[len(events)-1]); last.Get("item", "arguments").Str() != "{}" {
		t.Errorf("got %s", last)
	}
}

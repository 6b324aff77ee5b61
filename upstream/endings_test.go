package upstream

import (
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAStreamThatStopsBeforeAPossibleCallIsCut(t *testing.T) {
	const withTool = `{"model":"m","tools":[{"type":"function","name":"f"}]}`
	stopAfter := func(items ...string) []string {
		events := testkit.Events(items...)
		return events[:len(events)-1]
	}
	words := testkit.Assistant("I will look.")
	final := `{"type":"message","role":"assistant","phase":"final_answer","content":[{"type":"output_text","text":"Done."}]}`
	whole, stops := testkit.Events(words), stopAfter(words)
	for name, c := range map[string]struct {
		fields  string
		streams [][]string // the last one is judged
		isCut   bool
	}{
		"after a message":      {withTool, [][]string{stops}, true},
		"with no tools":        {`{"model":"m"}`, [][]string{stops}, false},
		"after a call":         {withTool, [][]string{stopAfter(words, testkit.Call("c", "f", "{}"))}, false},
		"after a final answer": {withTool, [][]string{stopAfter(final)}, false},
		"with [DONE]":          {withTool, [][]string{append(stopAfter(words), "[DONE]")}, false},
		"twice":                {withTool, [][]string{stops, stops}, true},
		"as a habit":           {withTool, [][]string{stops, stops, stops}, false},
		"against its habit":    {withTool, [][]string{whole, stops, stops, stops}, true},
	} {
		t.Run(name, func(t *testing.T) {
			up := testkit.NewUpstream(t)
			client := newClient(t, up.URL, Options{API: "responses"})
			var err error
			for _, events := range c.streams {
				up.Then(testkit.Stream(events...))
				_, err = client.Ask(t.Context(), request(c.fields, testkit.User("go")), nil)
			}
			if (err != nil) != c.isCut {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

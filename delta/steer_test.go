package delta_test

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestWhereASteerEndsAnAnswer(t *testing.T) {
	const (
		thought = `{"type":"reasoning","summary":[],"encrypted_content":"signed"}`
		search  = `{"type":"web_search_call","status":"completed"}`
		summary = `{"type":"compaction","encrypted_content":"x"}`
	)
	a, b, call := testkit.Assistant("a"), testkit.Assistant("b"), testkit.Call("c", "f", "{}")
	for name, c := range map[string]struct {
		items       []string
		after, kept int // the events before the steer, and the items in the end
		isCompleted bool
	}{
		"before any item":              {items: []string{a}, after: 1},
		"in a message":                 {items: []string{a, b}, after: 3, kept: 1},
		"in the last message":          {items: []string{a}, after: 3, kept: 1, isCompleted: true},
		"before a call":                {items: []string{a, call}, after: 3, kept: 1},
		"in a call":                    {items: []string{call, testkit.Call("d", "f", "{}"), a}, after: 2, kept: 3, isCompleted: true},
		"in a thought":                 {items: []string{thought, a}, after: 2, kept: 1},
		"before a search has begun":    {items: []string{a, search, b}, after: 3, kept: 2},
		"in a search with a carrier":   {items: []string{search, thought, a}, after: 2, kept: 2},
		"before a summary has arrived": {items: []string{summary, a}, after: 1, kept: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w, events := delta.NewWriter(delta.Options{}), testkit.Events(c.items...)
			step := w.Step(delta.StepOptions{})
			repairer := delta.NewRepairer(step)
			for i, event := range events {
				if i == c.after {
					w.Steer()
				}
				repairer.Push([]byte(event))
			}
			result := step.Result()
			finish(t, w, result.Outcome)
			if len(result.Output) != c.kept || (result.Outcome.IncompleteReason() == wire.Steered) == c.isCompleted {
				t.Errorf("got %+v with %s", result.Outcome, result.Output)
			}
			if n := len(result.Output); n > 0 && strings.Contains(string(result.Output[n-1].JSON), "signed") != (result.Output[n-1].UpstreamID == "") {
				t.Errorf("only reasoning that is left alone loses its id: %s", result.Output)
			}
		})
	}
}

func TestASteerWaitsForASignature(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	step := w.Step(delta.StepOptions{})
	thought := step.OpenReasoning("")
	thought.Append([]byte("hm"))
	w.Steer()
	step.Say([]byte("a"), nil) // The thought gives way, but is not done.
	step.EndText()
	if w.StopBetweenItems() {
		t.Fatal("it stopped before the thought's end")
	}
	thought.Close()
	step.OpenReasoning("the message's signature").Close()
	if !w.StopBetweenItems() {
		t.Fatal("it did not stop")
	}
	step.Cut()
	if result := step.Result(); len(result.Output) != 3 || result.Failure != nil {
		t.Errorf("got %s, %v", result.Output, result.Failure)
	}
}

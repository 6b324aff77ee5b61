package delta_test

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
)

func TestIsMidText(t *testing.T) {
	says := func(text string) func(*delta.Step) { return func(s *delta.Step) { s.Say([]byte(text), nil) } }
	thinks := func(text string) func(*delta.Step) {
		return func(s *delta.Step) { s.OpenReasoning("").Append([]byte(text)) }
	}
	withTools := delta.StepOptions{HasTools: true}
	for name, c := range map[string]struct {
		options delta.StepOptions
		write   func(*delta.Step)
		want    bool
	}{
		"before any output":       {write: func(*delta.Step) {}},
		"after white space":       {write: says("\n")},
		"in a sentence":           {withTools, says("I will"), true},
		"in a withheld text":      {delta.StepOptions{Withhold: delta.WithholdCallsAndMessages}, says("I will"), true},
		"after a sentence":        {write: says("I will."), want: true},
		"where a call may follow": {withTools, says("I will. "), false},
		"between items":           {write: func(s *delta.Step) { says("I will")(s); s.EndText() }},
		"in a call":               {write: func(s *delta.Step) { s.OpenCall("c", "f").Append([]byte(`{"a`)) }},
		"in hidden reasoning":     {write: thinks("")},
		"in a summary": {write: func(s *delta.Step) {
			delta.NewRepairer(s).Push([]byte(deltaOf("reasoning_summary_text", 0, "so then")))
		}},
		"in a thought":         {write: thinks("so then"), want: true},
		"after a piece of one": {write: thinks("so then.\n\n")},
	} {
		step := delta.NewWriter(delta.Options{}).Step(c.options)
		if c.write(step); step.IsMidText() != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

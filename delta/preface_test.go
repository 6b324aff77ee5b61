package delta_test

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
)

func TestAPrefaceIsSentOnlyBeforeAnAnswer(t *testing.T) {
	thought := inTurn(sealed, thinking("hm"))
	halfACall := func(s *delta.Step) { s.OpenCall("c", "f").Append([]byte(`{"a`)) }
	for name, c := range map[string]struct {
		options delta.StepOptions
		write   move
		want    string
	}{
		"a message":             {write: inTurn(saying("Hi"), stops), want: "note|Hi"},
		"a call":                {write: inTurn(makesCall, stops), want: "note|c"},
		"once for two messages": {write: inTurn(saying("a"), endsText, saying("b"), stops), want: "note|a|b"},
		"a thought and words":   {write: inTurn(thought, saying("Hi"), stops), want: "note|hm|Hi"},
		"only a thought":        {write: inTurn(thought, stops), want: "hm"},
		"only white space":      {write: inTurn(saying(" "), stops), want: " "},
		"half a call":           {write: inTurn(thought, endsText, halfACall, runsOut), want: "hm"},
		"a withheld call":       {delta.StepOptions{Withhold: delta.WithholdCalls}, inTurn(thought, endsText, makesCall, stops), "hm"},
	} {
		t.Run(name, func(t *testing.T) {
			silentOrNot(t, func(t *testing.T, w *delta.Writer) {
				w.Preface(notice("replaced"))
				w.Preface(notice("note"))
				c.write(w.Step(c.options))
				if got := finish(t, w, whole); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestAPrefaceHoldsAStepBackUntilItHasAnAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		then  move
		shown bool
	}{
		"nothing":       {inTurn(), false},
		"white space":   {saying(" "), false},
		"only markup":   {saying(hermesCall), false},
		"an open call":  {func(s *delta.Step) { s.OpenCall("c", "f") }, false},
		"a word":        {saying("Hi"), true},
		"a closed call": {makesCall, true},
	} {
		w := delta.NewWriter(delta.Options{})
		w.Preface(notice("note"))
		step := w.Step(delta.StepOptions{Tools: menu("")})
		if inTurn(sealed, thinking("hm"), endsText, c.then)(step); step.Shown() != c.shown {
			t.Errorf("a thought and then %s: shown is %v", name, step.Shown())
		}
	}
}

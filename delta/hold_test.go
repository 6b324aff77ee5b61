package delta_test

import (
	"bytes"
	"testing"

	"github.com/statefuld/statefuld/delta"
)

// withheldAnswer writes a thought, two messages with a thought between them, and a call.
func withheldAnswer(w *delta.Writer, level delta.Withholding) *delta.Step {
	step := w.Step(delta.StepOptions{Withhold: level})
	for _, text := range []string{"one", "two"} {
		thought := step.OpenReasoning("")
		thought.Append([]byte("before " + text))
		thought.Close()
		step.Say([]byte(text), nil)
		step.EndText()
	}
	step.OpenCall("call", "f").Close()
	step.Finish(stopped)
	return step
}

func TestWhatIsWithheldWaitsForItsRelease(t *testing.T) {
	for name, c := range map[string]struct {
		level delta.Withholding
		then  func(*delta.Step)
		want  string
	}{
		"never released":   {delta.WithholdCallsAndMessages, func(*delta.Step) {}, "before one"},
		"only calls":       {delta.WithholdCalls, func(*delta.Step) {}, "before one|one|before two|two"},
		"released":         {delta.WithholdCallsAndMessages, (*delta.Step).Release, "before one|one|before two|two|call"},
		"without its call": {delta.WithholdCalls, func(s *delta.Step) { s.DropCalls(); s.Release() }, "before one|one|before two|two"},
		"reworded":         {delta.WithholdCallsAndMessages, func(s *delta.Step) { s.Reword([]byte("new")); s.Release() }, "before one|before two|new|call"},
	} {
		t.Run(name, func(t *testing.T) {
			silentOrNot(t, func(t *testing.T, w *delta.Writer) {
				c.then(withheldAnswer(w, c.level))
				if got := finish(t, w, whole); got != c.want {
					t.Errorf("got %q", got)
				}
			})
		})
	}
}

func TestWithheldTellsWhatWaits(t *testing.T) {
	got := withheldAnswer(delta.NewWriter(delta.Options{}), delta.WithholdCallsAndMessages).Withheld()
	if string(bytes.Join(got.Messages, []byte("|"))) != "one|two" || len(got.Calls) != 1 || got.Calls[0].Get("arguments").Str() != "{}" || got.HasRefusal {
		t.Errorf("got %s and %s", got.Messages, got.Calls)
	}
	step := delta.NewWriter(delta.Options{RefusalAsText: true}).Step(delta.StepOptions{Withhold: delta.WithholdCallsAndMessages})
	step.Refuse([]byte("no"))
	if step.Finish(stopped); !step.Withheld().HasRefusal {
		t.Error("the refusal was taken for an answer")
	}
}

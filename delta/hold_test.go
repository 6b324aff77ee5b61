package delta_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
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

func TestWithheldCallsAreAsTheClientWouldGetThem(t *testing.T) {
	options := delta.StepOptions{Withhold: delta.WithholdCalls, Raise: func(call []byte) []byte {
		return bytes.Replace(call, []byte(`"old"`), []byte(`"new"`), 1)
	}}
	for name, c := range map[string]struct {
		event, member, want string
	}{
		"arguments stay":            {ref("call #0 $c f").done(argsA), "arguments", argsA},
		"no arguments are {}":       {ref("call #0 $c f").done(), "arguments", "{}"},
		"no input stays empty":      {ref("custom #0 $c f").done(), "input", ""},
		"a function call is raised": {ref("call #0 $c old").done(argsA), "name", "new"},
		"a custom call is not":      {ref("custom #0 $c old").done("x"), "name", "old"},
	} {
		step := delta.NewWriter(delta.Options{}).Step(options)
		asEvents([]string{c.event, completed})(step)
		if got := step.Withheld(); len(got.Calls) != 1 || got.Calls[0].Get(c.member).Str() != c.want || got.HasHostedCall {
			t.Errorf("%s: got %s, and a hosted call: %v", name, got.Calls, got.HasHostedCall)
		}
	}
}

func TestWithheldTellsOfAHostedCall(t *testing.T) {
	step := delta.NewWriter(delta.Options{}).Step(delta.StepOptions{Withhold: delta.WithholdCalls})
	asEvents([]string{ref("web_search_call #0").done(), completed})(step)
	if !step.Withheld().HasHostedCall {
		t.Error("the search was not noticed")
	}
}

func TestRewordDropsOnlyTheNotesOfAChangedText(t *testing.T) {
	for name, c := range map[string]struct {
		write move
		want  string
	}{
		"the same words": {inTurn(saying("Hi"), citing("u")), "Hi(u)"},
		"other words":    {inTurn(saying("Ho"), citing("u")), "Hi()"},
		"no message":     {makesCall, ""},
	} {
		w := delta.NewWriter(delta.Options{})
		step := w.Step(delta.StepOptions{Withhold: delta.WithholdCallsAndMessages})
		inTurn(c.write, stops)(step)
		step.Reword([]byte("Hi"))
		step.Release()
		w.End(whole)
		var turn testkit.Turn
		turn.Add(w.Terminal(time.Time{})...)
		if got := notesOf(turn, "annotations", "url"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

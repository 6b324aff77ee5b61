package delta_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

var (
	stopped   = delta.Ending{Reason: "stop"}
	whole     = wire.Outcome{Status: wire.Completed}
	brokenOff = failure.Newf(failure.Cut, "It broke off.")
)

func notice(text string) rawjson.Value { return rawjson.Value(testkit.Assistant(text)) }

// say begins a step, and writes a text to it.
func say(w *delta.Writer, text string) *delta.Step {
	step := w.Step(delta.StepOptions{})
	step.Say([]byte(text), nil)
	return step
}

// spell sums up items by their texts, and a call by its id.
func spell(items []wire.Item) string {
	var words []string
	for _, item := range items {
		words = append(words, testkit.TextOf(item.JSON.Get("content"))+item.JSON.Get("call_id").Str())
	}
	return strings.Join(words, "|")
}

// finish ends a response, checks that its events keep the guarantee, and spells its output.
func finish(t *testing.T, w *delta.Writer, outcome wire.Outcome) string {
	t.Helper()
	w.End(outcome)
	output := w.Result(time.Time{}).Output
	var turn testkit.Turn
	if turn.Add(w.Terminal(time.Time{})...); len(turn) > 0 {
		testkit.Must(t, turn.Check(false))
		if len(turn.Items()) != len(output) {
			t.Errorf("the result has %s, and the events %s", output, turn.Items())
		}
	}
	return spell(output)
}

// silentOrNot runs a test with a Writer of each kind, for what must not depend on that.
func silentOrNot(t *testing.T, test func(t *testing.T, w *delta.Writer)) {
	t.Run("streamed", func(t *testing.T) { test(t, delta.NewWriter(delta.Options{})) })
	t.Run("silent", func(t *testing.T) { test(t, delta.NewWriter(delta.Options{Silent: true})) })
}

func TestStepsAndOwnItemsMakeOneResponse(t *testing.T) {
	silentOrNot(t, func(t *testing.T, w *delta.Writer) {
		w.Add(notice("before"))
		first := say(w, "one")
		first.Finish(stopped)
		w.Add(notice("between"))
		second := w.Step(delta.StepOptions{})
		delta.NewRepairer(second).Push(expandAll(shortHi, "completed")...)
		w.Add(notice("after"))
		if got := finish(t, w, whole); got != "before|one|between|Hi|after" {
			t.Errorf("got %s", got)
		}
		if a, b := first.Result(), second.Result(); spell(a.Output) != "one" || spell(b.Output) != "Hi" || a.Repairs != 0 || b.Repairs == 0 {
			t.Errorf("the steps have %+v and %+v", a, b)
		}
	})
}

func TestOnlyAnEventStartsTheStream(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	w.Lead(notice("held"))
	w.Step(delta.StepOptions{}).Fail(brokenOff)
	if events := w.Flush(); len(events) > 0 {
		t.Fatalf("got %s", events)
	}
	w.Keepalive()
	w.Start()
	if events := w.Flush(); len(events) != 3 || len(w.Flush()) > 0 {
		t.Errorf("got %s, want the two opening events and a keepalive, once", events)
	}
}

func TestCallIDsAreUniqueAcrossSteps(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	var promised []string
	for range 2 {
		step := w.Step(delta.StepOptions{})
		ids := []string{step.CallID("c"), step.CallID("c"), step.CallID("")}
		for _, id := range ids {
			step.OpenCall(id, "f")
		}
		step.Finish(stopped)
		promised = append(promised, ids...)
	}
	if got := finish(t, w, whole); got != strings.Join(promised, "|") || promised[0] != "c" {
		t.Errorf("the calls are %s, but were promised as %s", got, promised)
	}
}

func TestTheOutputBoundRunsAcrossSteps(t *testing.T) {
	w, text := delta.NewWriter(delta.Options{MaxOutput: 10_000, Silent: true}), strings.Repeat("x", 6000)
	say(w, text).Discard()
	first := say(w, text)
	first.Finish(stopped)
	if f := first.Result().Failure; f != nil {
		t.Fatalf("a discarded step was counted: %v", f)
	}
	if f := say(w, text).Result().Failure; f == nil || f.Kind != failure.TooLarge {
		t.Errorf("got %v", f)
	}
}

func TestHeldBytesAreBounded(t *testing.T) {
	step := delta.NewWriter(delta.Options{MaxOutput: 100}).Step(delta.StepOptions{})
	step.Hold(100)
	step.Hold(-50)
	if step.Hold(50); step.Done() {
		t.Fatal("it failed at the bound")
	}
	if step.Hold(1); !step.Done() {
		t.Error("it went past the bound")
	}
}

func TestLeadsWaitForAnItemAndOutlastADiscardedStep(t *testing.T) {
	silentOrNot(t, func(t *testing.T, w *delta.Writer) {
		w.Lead(notice("a"))
		failed := say(w, " ")
		failed.Fail(brokenOff)
		if len(w.Result(time.Time{}).Output) > 0 || failed.Shown() || !failed.Discard() {
			t.Fatal("a failed step brought it out")
		}
		w.Lead(notice("b"))
		say(w, "answer").Finish(stopped)
		if got := finish(t, w, whole); got != "a|b|answer" {
			t.Errorf("got %s", got)
		}
	})
}

func TestALeadIsSentAtAnEndThatIsNoFailure(t *testing.T) {
	for want, outcome := range map[string]wire.Outcome{"a": whole, "": {Status: wire.Failed, Error: &wire.Failure{Code: "c", Message: "m"}}} {
		w := delta.NewWriter(delta.Options{})
		w.Lead(notice("a"))
		if got := finish(t, w, outcome); got != want {
			t.Errorf("%s: got %q", outcome.Status, got)
		}
	}
}

func TestAStepCanBeDiscardedUntilItsOwnItemIsShown(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	first := say(w, "one")
	first.Finish(stopped)
	second := w.Step(delta.StepOptions{})
	w.Add(notice("ours"))
	if once, twice := second.Discard(), second.Discard(); !once || !twice {
		t.Error("the items of others kept a step from being discarded")
	}
	second.Say([]byte("too late"), nil)
	third := say(w, "open")
	if !third.Shown() || third.Discard() || first.Discard() {
		t.Error("a step was discarded after the client had seen it")
	}
	third.Finish(stopped)
	if got := finish(t, w, whole); got != "one|ours|open" {
		t.Errorf("got %s", got)
	}
}

func TestASilentWriterTakesBackAllOfADiscardedStep(t *testing.T) {
	write := func(withSlip bool) delta.Result {
		w := delta.NewWriter(delta.Options{Silent: true})
		say(w, "kept").Finish(delta.Ending{Reason: "stop", Served: rawjson.Object{rawjson.Text("service_tier", "flex")}})
		w.Lead(notice("ours"))
		if withSlip {
			step := say(w, "<think>hm</think>lost")
			step.EndText()
			step.OpenCall("c", "f").Close()
			step.OpenCall("d", "f").Append([]byte(`{"half`))
			step.Finish(delta.Ending{Reason: "length", Served: rawjson.Object{rawjson.Text("service_tier", "priority")}})
			if step.Shown() || !step.Discard() || spell(step.Result().Output) != "hm|lost|c" {
				t.Fatalf("it was not discarded, or has lost its result: %+v", step.Result())
			}
		}
		step := w.Step(delta.StepOptions{})
		step.OpenCall("c", "f")
		step.OpenCall("d", "f")
		step.Finish(stopped)
		w.Keepalive()
		w.End(whole)
		if events := w.Terminal(time.Time{}); len(events) > 0 {
			t.Errorf("it built %s", events)
		}
		return w.Result(time.Time{})
	}
	if got, want := write(true), write(false); !reflect.DeepEqual(got, want) || spell(got.Output) != "kept|ours|c|d" {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestTextThatBrokeOffIsClosedOnlyToMakeWay(t *testing.T) {
	for want, next := range map[string]func(*delta.Writer){
		"":          func(*delta.Writer) {},
		"half|ours": func(w *delta.Writer) { w.Add(notice("ours")) },
		"half|next": func(w *delta.Writer) { say(w, "next").Finish(stopped) },
	} {
		w := delta.NewWriter(delta.Options{})
		step := say(w, "half")
		next(w)
		got := finish(t, w, wire.Outcome{Status: wire.Incomplete, IncompleteDetails: &wire.IncompleteDetails{Reason: "interrupted"}})
		result := step.Result()
		if got != want || result.Outcome.Status != "" || result.TextBytes != len("half") || result.Repairs != 0 {
			t.Errorf("got %q and %+v, want %q", got, result, want)
		}
		if want != "" && result.Output[0].JSON.Get("status").Str() != wire.Incomplete {
			t.Errorf("it passes for whole: %s", result.Output)
		}
	}
}

func TestNothingFollowsHalfACallThatWasShown(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	w.Step(delta.StepOptions{}).OpenCall("c", "f").Append([]byte(`{"half`))
	w.Add(notice("ours"))
	result := say(w, "next").Result()
	if got := finish(t, w, result.Outcome); got != "" || result.Failure == nil {
		t.Errorf("got %q and %+v", got, result)
	}
}

func TestAResponseThatHasEndedCanStillFail(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	say(w, "hi").Finish(stopped)
	w.End(whole)
	w.End(wire.Outcome{Status: wire.Failed, Error: &wire.Failure{Code: "store_failed"}})
	var turn testkit.Turn
	if turn.Add(w.Terminal(time.Time{})...); turn.Code() != "store_failed" {
		t.Errorf("got %s", turn.Last())
	}
}

func TestALargeItemIsRenderedOnceAndOutlivesItsEvent(t *testing.T) {
	silentOrNot(t, func(t *testing.T, w *delta.Writer) {
		text := strings.Repeat("word\n", 100_000)
		step := say(w, text)
		step.Finish(stopped)
		w.Flush()
		say(w, strings.Repeat("over", 100_000)).Finish(stopped)
		own, shared := step.Result().Output[0].JSON, w.Result(time.Time{}).Output[0].JSON
		if &own[0] != &shared[0] || testkit.TextOf(own.Get("content")) != text {
			t.Errorf("the results have copies, or the item was overwritten: %.100s", own)
		}
	})
}

func TestInspectMayReplaceAnEvent(t *testing.T) {
	s := delta.NewStream(delta.Options{}, delta.StepOptions{Inspect: func(events [][]byte) { events[0] = expandEvent(shortHi) }})
	s.Push(expandAll(`output_text.delta 0 "delta":"secret"`, "completed")...)
	if got := spell(s.Result(time.Time{}).Output); got != "Hi" {
		t.Errorf("got %q", got)
	}
}

func TestAReasonThatTellsOfAFailureIsClassified(t *testing.T) {
	for reason, want := range map[string]failure.Kind{
		"error": failure.Broken, "insufficient_system_resource": failure.Overloaded, "model_context_window_exceeded": failure.Overflow,
	} {
		step := say(delta.NewWriter(delta.Options{}), "hi")
		step.Finish(delta.Ending{Field: "finish_reason", Reason: reason, Usage: &wire.Usage{OutputTokens: 1}})
		if r := step.Result(); r.Failure.Kind != want || r.Outcome.Usage == nil || len(r.Output) > 0 {
			t.Errorf("%s: got %v in %+v", reason, r.Failure.Kind, r)
		}
	}
}

func TestAThoughtBetweenTagsThatALimitCutsIsIncomplete(t *testing.T) {
	step := say(delta.NewWriter(delta.Options{}), "<think>so far")
	step.Finish(delta.Ending{Reason: "max_tokens"})
	if output := step.Result().Output; spell(output) != "so far" || output[0].JSON.Get("status").Str() != wire.Incomplete {
		t.Errorf("got %s", output)
	}
}

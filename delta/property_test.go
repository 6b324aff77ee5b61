package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// The properties are checked only a few hundred times, to keep the package's
// tests quick. After a change to the repair, check them more often:
//
//	go test ./delta -run Property -rapid.checks 20000

// repair runs a whole stream through the package.
func repair[T ~string | ~[]byte](o delta.Options, events ...T) (testkit.Turn, delta.Result) {
	return raising(nil, o, events...)
}

// raising is repair with a function that raises calls.
func raising[T ~string | ~[]byte](raise func([]byte) []byte, o delta.Options, events ...T) (testkit.Turn, delta.Result) {
	var turn testkit.Turn
	s := delta.NewStream(o, delta.StepOptions{Raise: raise})
	for _, e := range events {
		testkit.Lend(e, func(event []byte) { turn.Add(s.Push(event)...) })
	}
	turn.Add(s.End()...)
	result := s.Result(time.Unix(1, 0))
	turn.Add(s.Terminal(time.Unix(1, 0))...)
	return turn, result
}

// A trial is a drawn answer, and the stream that a faulty gateway makes of it.
type trial struct {
	faults
	answer
	events []string
}

func drawTrial(t *rapid.T, f faults) trial {
	a := drawAnswer(t, f)
	g := &gateway{faults: f, t: t}
	return trial{f, a, g.stream(a.items)}
}

// run repairs the stream, and fails the test if the client's is not well formed.
func (tr trial) run(t *rapid.T) (testkit.Turn, delta.Result) {
	turn, result := repair(delta.Options{}, tr.events...)
	if err := turn.Check(tr.mendsArguments || tr.Deltas == "damaged"); err != nil {
		t.Fatalf("%v\n%s", err, tr)
	}
	return turn, result
}

func (tr trial) String() string {
	return fmt.Sprintf("want %q\nfrom %+v\n%s", tr.want, tr.faults, strings.Join(tr.events, "\n"))
}

// requireOnlyPlannedCalls fails the test if a call was finished that the model
// did not make, or more often than the model made it.
func (tr trial) requireOnlyPlannedCalls(t *rapid.T, turn testkit.Turn) {
	left := slices.Clone(tr.want.Calls)
	for _, call := range turn.Content().Calls {
		i := slices.Index(left, call)
		if i < 0 {
			t.Fatalf("the call %q was finished\n%s", call, tr)
		}
		left = slices.Delete(left, i, i+1)
	}
}

// contentOf takes out the space that a gateway may add to arguments, as either spelling is right.
func contentOf(turn testkit.Turn) testkit.Content {
	c := turn.Content()
	for i, call := range c.Calls {
		c.Calls[i] = strings.Replace(call, `{"a": `, `{"a":`, 1)
	}
	slices.Sort(c.Calls)
	return c
}

func isHostedItem(item rawjson.Value) bool {
	return !slices.Contains([]string{wire.Message, wire.Reasoning, wire.FunctionCall, wire.CustomCall}, item.Get("type").Str())
}

func countHosted(turn testkit.Turn) int {
	count := 0
	for _, item := range turn.Items() {
		if isHostedItem(item) {
			count++
		}
	}
	return count
}

func TestPropertyAnyMixOfFaultsIsRepaired(t *testing.T) {
	testkit.Property(t, 300, func(t *rapid.T) {
		tr := drawTrial(t, drawFaults(t))
		turn, result := tr.run(t)
		if result.Status != wire.Completed || !contentOf(turn).Equal(tr.want) {
			t.Fatalf("%s %s\n got %q\n%s", result.Status, result.Message, turn.Content(), tr)
		}
		if got := countHosted(turn); got != tr.hosted {
			t.Fatalf("%d hosted results, want %d\n%s", got, tr.hosted, tr)
		}
	})
}

// drawTrialWithoutEnd returns a stream that lacks only its terminal event.
func drawTrialWithoutEnd(t *rapid.T) trial {
	f := drawFaults(t)
	f.End, f.EventsTwice, f.Strays = "completed", false, false
	// An erased done looks like that of a call without arguments, until the terminal event comes.
	replace(&f.Done, "whole", "erased")
	// Arguments that are cut after their {} look whole too.
	replace(&f.Arguments, "clean", "prefixed")
	tr := drawTrial(t, f)
	tr.events = tr.events[:len(tr.events)-1]
	return tr
}

func TestPropertyCutStreamNeverRunsHalfACall(t *testing.T) {
	testkit.Property(t, 50, func(t *rapid.T) {
		tr := drawTrialWithoutEnd(t)
		tr.events = tr.events[:rapid.IntRange(0, len(tr.events)).Draw(t, "cut")]
		turn, _ := tr.run(t)
		tr.requireOnlyPlannedCalls(t, turn)
	})
}

func TestPropertyAnswerThatStoppedShortIsNeverCompleted(t *testing.T) {
	testkit.Property(t, 50, func(t *rapid.T) {
		tr := drawTrialWithoutEnd(t)
		name := rapid.SampledFrom([]string{"incomplete", "completed", "done"}).Draw(t, "event")
		status := rapid.SampledFrom([]string{"incomplete", "INCOMPLETE", "completed"}).Draw(t, "status")
		reason := rapid.SampledFrom([]string{"max_output_tokens", "length", "MAX_TOKENS", "content_filter", "SAFETY"}).Draw(t, "reason")
		tr.events = append(tr.events, fmt.Sprintf(`{"type":"response.%s","response":{"status":%q,"incomplete_details":{"reason":%q}}}`, name, status, reason))
		turn, result := tr.run(t)
		if result.Status == wire.Completed {
			t.Fatalf("completed\n%s", tr)
		}
		tr.requireOnlyPlannedCalls(t, turn)
	})
}

// inAnyOrder sorts the characters of the texts. An item whose only event was
// damaged may be recovered after later items have gone to the client.
func inAnyOrder(c testkit.Content) testkit.Content {
	sorted := func(text string) string { return string(slices.Sorted(slices.Values([]rune(text)))) }
	c.Text, c.Reasoning = sorted(c.Text), sorted(c.Reasoning)
	return c
}

// A delta is cut off anywhere, and the gateway may or may not send its item whole later.
func TestPropertyDamagedDeltaNeverCompletesWithWordsMissing(t *testing.T) {
	testkit.Property(t, 100, func(t *rapid.T) {
		f := drawFaults(t)
		f.EventsTwice, f.ThinkTags = false, "none"
		replace(&f.Output, "whole", "respaced")
		// Reasoning that has lost its only delta and has an erased done looks like sealed reasoning.
		if f.NoPartEvents && !f.listsOutput() {
			replace(&f.Done, "whole", "erased")
		}
		if f.CallIDs == "renewed" && f.IDs != "kept" {
			f.CallChange = "none" // With its delta lost too, nothing would tie a changed call to its entry.
		}
		tr := drawTrial(t, f)
		i := rapid.IntRange(0, len(tr.events)-1).Draw(t, "damaged event")
		for ; i < len(tr.events); i++ {
			if event := tr.events[i]; rawjson.Valid([]byte(event)) && strings.Contains(event, `"delta":`) {
				tr.events[i] = event[:rapid.IntRange(1, len(event)-1).Draw(t, "bytes left")]
				break
			}
		}
		tr.Deltas = "damaged"
		turn, result := tr.run(t)
		if result.Status == wire.Completed && !inAnyOrder(turn.Content()).Equal(inAnyOrder(tr.want)) {
			t.Fatalf("completed\n got %q\n%s", turn.Content(), tr)
		}
		tr.requireOnlyPlannedCalls(t, turn)
	})
}

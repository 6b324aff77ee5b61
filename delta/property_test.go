package delta_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// repair runs a whole stream through the package.
func repair[T ~string | ~[]byte](o delta.Options, events ...T) (testkit.Turn, delta.Result) {
	var turn testkit.Turn
	s := delta.New(o)
	for _, e := range events {
		turn.Add(s.Push([]byte(e))...)
	}
	turn.Add(s.End()...)
	result := s.Result(time.Unix(1, 0))
	turn.Add(s.Terminal(time.Unix(1, 0))...)
	return turn, result
}

func TestAnyMixOfLosslessFaultsIsRepaired(t *testing.T) {
	testkit.Property(t, 3000, func(t *rapid.T) {
		var plans []plan
		var want testkit.Content
		for n := range rapid.IntRange(1, 5).Draw(t, "items") {
			p := drawPlan(t, n)
			switch plans = append(plans, p); p.kind {
			case wire.Message:
				want.Text += p.text()
			case wire.Reasoning:
				want.Reasoning += p.text()
			default:
				want.Calls = append(want.Calls, p.name+" "+p.text())
			}
		}
		slices.Sort(want.Calls)
		g := &gateway{faults: drawFaults(t), t: t}
		events := g.stream(plans)

		turn, result := repair(delta.Options{}, events...)
		if err := turn.Check(false); err != nil || result.Status != wire.Completed || !turn.Content().Equal(want) {
			t.Fatalf("%+v\n%s\n%s %s; %v\n got %q\nwant %q", g.faults, strings.Join(events, "\n"), result.Status, result.Message, err, turn.Content(), want)
		}
	})
}

func TestCutStreamNeverRunsHalfACall(t *testing.T) {
	testkit.Property(t, 500, func(t *rapid.T) {
		plans := []plan{drawPlan(t, 0), drawPlan(t, 1), drawPlan(t, 2)}
		g := &gateway{faults: drawFaults(t), t: t}
		g.End, g.Doubled, g.Strays = "completed", false, false
		g.Done = strings.ReplaceAll(g.Done, "erased", "whole")
		events := g.stream(plans)
		events = events[:rapid.IntRange(0, len(events)-1).Draw(t, "cut")]

		turn, _ := repair(delta.Options{}, events...)
		if err := turn.Check(false); err != nil {
			t.Fatal(err)
		}
		for _, call := range turn.Content().Calls {
			if !slices.ContainsFunc(plans, func(p plan) bool { return p.isCall() && call == p.name+" "+p.text() }) {
				t.Fatalf("the call %q was finished, from\n%s", call, strings.Join(events, "\n"))
			}
		}
	})
}

package driver

import (
	"fmt"
	"maps"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// This file judges what was counted.

// billOf sums the calls that one server made itself, or all of them if s is nil.
func (w *world) billOf(calls []*call, s *server) usage {
	bill := usage{}
	for _, c := range calls {
		if c.isPaid() && (s == nil || w.callerOf(c.model) == s) {
			bill[c.model.name] = bill[c.model.name].plus(c.bill)
		}
	}
	return bill
}

// knownToNear reports whether the near side's count of a turn is right. It cannot
// know what the far side had spent on a turn whose end never crossed the link.
func (tn *turn) knownToNear(counted tokens) bool {
	w := tn.world
	all, own := w.billOf(tn.calls, nil).sum(), w.billOf(tn.calls, w.near).sum()
	return counted == all || w.isLinked() && tn.isSevered() && own.total() <= counted.total() && counted.total() <= all.total()
}

func (*oracle) checkResponseUsage(tn *turn) error {
	told := tn.response.Get("usage")
	counted := tokens{max(0, told.Get("input_tokens").Count()), max(0, told.Get("output_tokens").Count())}
	if all := tn.world.billOf(tn.calls, nil).sum(); tn.isCodex && len(tn.tools) > 0 && counted.total() <= all.total() {
		return nil // Codex takes the usage for the size of its context, so it is not told the sum over the steps.
	}
	if tn.response != nil && !tn.knownToNear(counted) {
		return fmt.Errorf("the response says %v, and the providers billed %v", counted, tn.world.billOf(tn.calls, nil))
	}
	return nil
}

// checkLedgers waits only after a turn that was severed, since a server may then end it later than its client.
func (*oracle) checkLedgers(tn *turn) error {
	err := tn.compareLedgers()
	for began := time.Now(); err != nil && tn.isSevered() && time.Since(began) < testkit.Patience; err = tn.compareLedgers() {
		time.Sleep(time.Millisecond)
	}
	return err
}

func (tn *turn) compareLedgers() error {
	w := tn.world
	want := w.billOf(tn.calls, w.far)
	for name, before := range tn.before[w.far] {
		want[name] = want[name].plus(before)
	}
	if got := w.far.usage(); !maps.Equal(got, want) {
		return fmt.Errorf("/usage beside the providers has %v, and should have %v", got, want)
	}
	if !w.isLinked() {
		return nil
	}
	// The near side is told one sum for all the models of a turn.
	before, after := tn.before[w.near].sum(), w.near.usage().sum()
	if counted := (tokens{after.input - before.input, after.output - before.output}); !tn.knownToNear(counted) {
		return fmt.Errorf("/usage at the near side grew by %v, and the providers billed %v", counted, w.billOf(tn.calls, nil))
	}
	return nil
}

// checkBudget allows no call once the server that has the budget could know that it is spent.
func (*oracle) checkBudget(tn *turn, earlier []*call, c *call) error {
	w, s := tn.world, tn.world.budgeted
	if s == nil || s == w.far && w.callerOf(c.model) != s {
		return nil
	}
	spent := tn.before[s].sum().total()
	if w.callerOf(c.model) == s && !tn.isSevered() {
		spent += w.billOf(earlier, s).sum().total()
	}
	if spent >= s.budget {
		return fmt.Errorf("a model was asked when %d of %d tokens were spent", spent, s.budget)
	}
	return nil
}

package driver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file judges what the client got.

func (*oracle) checkStream(tn *turn) error {
	switch {
	case tn.lost != nil && tn.hasHungUp:
		return nil
	case tn.lost != nil:
		return fmt.Errorf("the client got no whole reply: %w", tn.lost)
	case tn.transport.streams:
		return tn.events.Check(false)
	}
	return nil
}

// checkAnswer wants the client to get the answer that was paid for, and no part of another.
func (*oracle) checkAnswer(tn *turn) error {
	var want []mark
	for _, c := range tn.calls {
		if c.isAnswer() {
			want = append(want, c.said)
		}
	}
	if got := tn.saidMarks(); (tn.isKept() || len(want) > 0) && !slices.Equal(got, want) {
		return fmt.Errorf("the client got %v, and the models had finished %v", got, want)
	}
	return nil
}

// checkDeltas wants the deltas of one item to add up to just what the model said, so that none was lost or doubled.
func (*oracle) checkDeltas(tn *turn) error {
	byItem := map[string]string{}
	for _, e := range tn.deltas() {
		byItem[e.Get("item_id").Str()] += e.Get("delta").Str()
	}
	for _, c := range tn.calls {
		if !tn.transport.streams || !c.isAnswer() {
			continue
		}
		got := slices.DeleteFunc(slices.Collect(maps.Values(byItem)), func(text string) bool { return !strings.Contains(text, c.said.word()) })
		if !slices.Equal(got, []string{c.spoken}) {
			return fmt.Errorf("the deltas add up to %q, and the model said %q", got, c.spoken)
		}
	}
	return nil
}

// excuses are the reasons for which a turn may end short of its answer.
var excuses = []func(*oracle, *turn) bool{
	func(_ *oracle, tn *turn) bool {
		return tn.struck() != nil && tn.fault.strike != nil && !tn.fault.isHidden
	},
	func(_ *oracle, tn *turn) bool { // Only a fallback could be reached, and that gets a cut rather than a summary.
		return tn.struck() != nil && !tn.fault.isHidden && tn.wasRefused(tooLong) && (tn.leeway.truncates || !tn.leeway.compacts)
	},
	func(_ *oracle, tn *turn) bool { // A model with a fallback does not wait for a link that is cut before the request crosses.
		return tn.cuts > 0 && tn.wasRefused(tooLong) && !tn.has(func(c *call) bool { return c.model != spare })
	},
	func(o *oracle, tn *turn) bool {
		budgeted := tn.world.budgeted
		return tn.isOverBudget() && (o.guessed || budgeted.usage().sum().total() >= budgeted.budget)
	},
	func(_ *oracle, tn *turn) bool {
		return tn.wasRefused(hasImage) && !tn.isCodex && len(only(tn.newMarks(), image)) > 0
	},
	func(_ *oracle, tn *turn) bool {
		canCut := tn.leeway.truncates && tn.world.texts.sizeOf(tn.newMarks()...) < huge
		canSummarize := tn.leeway.compacts || tn.wantsSummary && !tn.isCodex
		return tn.code() == "context_length_exceeded" && tn.wasRefused(tooLong) && !canCut && !canSummarize
	},
}

func (o *oracle) checkFailure(tn *turn) error {
	if tn.status() == "completed" || slices.ContainsFunc(excuses, func(excuse func(*oracle, *turn) bool) bool { return excuse(o, tn) }) {
		return nil
	}
	return errors.New("the client got no answer, and nothing stood in the way")
}

// checkFallback wants every model tried before a turn fails for one that was down.
func (*oracle) checkFallback(tn *turn) error {
	if tn.struck() == nil || !tn.fault.fallsBack || tn.isKept() || tn.isOverBudget() {
		return nil
	}
	last, w := tn.calls[len(tn.calls)-1], tn.world
	if last.fault == nil {
		return nil
	}
	hasSpoken := last.hasSpoken && !last.isSummary
	var due []*model
	// The far side of a link streams, whatever the client asked for.
	if !hasSpoken || !tn.transport.streams && !w.isLinked() {
		due = append(due, w.fallbacks[tn.model]...)
	}
	// The far side may report its own fallback's overflow, and an overflow is no reason to fall back.
	// To the near side, the items of the far side's tools are a part of the answer.
	hasSpoken = hasSpoken || slices.ContainsFunc(tn.events, isHostedEvent)
	if w.hasSpare && len(tn.results) == 0 && (!hasSpoken || !tn.transport.streams) && tn.code() != "context_length_exceeded" {
		due = append(due, spare)
	}
	for _, m := range due {
		// Once the near side has turned to its own model, the link may be down or resting.
		if (last.model != spare || m == spare) && !tn.has(func(c *call) bool { return c.model == m }) {
			return fmt.Errorf("%s was not asked", m.name)
		}
	}
	return nil
}

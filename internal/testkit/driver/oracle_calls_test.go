package driver

import (
	"errors"
	"fmt"
	"slices"
)

// This file judges how often the models were called.

// checkCalls bounds a turn's calls by the size of its context, and wants each of them ended.
func (*oracle) checkCalls(tn *turn) error {
	const forOneQuestion = 10
	questions := 2 + len(tn.hostedCalls)
	if tn.has(func(c *call) bool { return c.isSummary }) {
		questions += 2 + tn.world.texts.sizeOf(tn.context()...)/smallestWindow
	}
	if len(tn.calls) > questions*forOneQuestion {
		return fmt.Errorf("%d calls were made", len(tn.calls))
	}
	if tn.has(func(c *call) bool { return c.isOrphan }) {
		return errors.New("a call was left running with nobody to read it")
	}
	return nil
}

// summaryQuestion names a call for a summary. Each side of a link remembers only the summaries
// that it has asked for itself, and the near side asks once its own fallback has had no room.
func summaryQuestion(tn *turn, c *call) string {
	isNearSides := slices.ContainsFunc(tn.calls[:slices.Index(tn.calls, c)], func(c *call) bool { return c.model == spare && c.refused == tooLong })
	return fmt.Sprint(tn.name, tn.model.name, c.model.name, c.size, c.read, isNearSides)
}

// checkRepeat allows a model to be asked the same thing again only if it has failed. Summaries are left to checkPaidOnce.
func (*oracle) checkRepeat(_ *turn, earlier []*call, c *call) error {
	isSame := func(e *call) bool {
		return e.isAccepted && (e.fault == nil || e.fault.isHidden) && e.model == c.model && e.size == c.size && slices.Equal(e.read, c.read)
	}
	if !c.isSummary && slices.ContainsFunc(earlier, isSame) {
		return errors.New("a model was asked the same again, though it had not failed")
	}
	return nil
}

func (o *oracle) checkPaidOnce(tn *turn, earlier []*call, c *call) error {
	if slices.ContainsFunc(earlier, func(c *call) bool { return c.isPaid() && !c.isSummary && !c.isHosted }) {
		return errors.New("a model was asked after the answer had been paid for")
	}
	// Two pieces with no mark may be of the same size, and yet differ.
	if c.isSummary && c.isAccepted && len(c.read) > 0 && o.summaries[summaryQuestion(tn, c)] {
		return errors.New("a summary was asked for again")
	}
	return nil
}

// checkSummaryCause judges the first call for a summary. The sizes are rough, so it leaves a wide margin.
func (*oracle) checkSummaryCause(tn *turn, earlier []*call, c *call) error {
	switch {
	case !c.isSummary || tn.wantsSummary:
		return nil
	case !tn.leeway.compacts:
		return errors.New("the request allows no summary")
	case slices.ContainsFunc(earlier, func(c *call) bool { return c.refused == tooLong || c.isSummary }):
		return nil
	}
	const tokensInImage = 1000
	texts, context := tn.world.texts, tn.context()
	images := tokensInImage * len(only(context, image))
	if tn.leeway.threshold == 0 || texts.sizeOf(context...)/2+images < tn.leeway.threshold/2 {
		return errors.New("the context was neither refused nor near its threshold")
	}
	users := only(context, userText)
	latest := users[len(users)-1]
	freed := slices.DeleteFunc(dialogue(c.read), func(m mark) bool { return m == latest })
	if images == 0 && 8*texts.sizeOf(freed...) < texts.sizeOf(latest) {
		return fmt.Errorf("it frees only %v, which is little beside %v", freed, latest)
	}
	return nil
}

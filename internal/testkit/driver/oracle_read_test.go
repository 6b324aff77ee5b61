package driver

import (
	"fmt"
	"slices"
)

// This file judges what a model read.

// checkOrder allows only the thread's own texts, each once and in its place.
func (*oracle) checkOrder(tn *turn, _ []*call, c *call) error {
	rest := dialogue(tn.context())
	for _, m := range dialogue(c.read) {
		i := slices.Index(rest, m)
		if i < 0 {
			return fmt.Errorf("%v is repeated, out of order, or not of this thread", m)
		}
		rest = rest[i+1:]
		// The transcript for a summary may be parted anywhere.
		if m.kind == toolOutput && !c.isSummary && !slices.Contains(c.read, m.as(toolCall)) {
			return fmt.Errorf("%v came without its call", m)
		}
	}
	return nil
}

func (o *oracle) checkReasoning(_ *turn, _ []*call, c *call) error {
	for _, m := range only(c.read, reasoning) {
		if o.authors[m] != c.model {
			return fmt.Errorf("%s read %v, which another provider made", c.model.name, m)
		}
	}
	return nil
}

// checkSystemText wants all of it. What the client itself has dropped comes back
// as user text, so that may be in another place, and may be cut.
func (o *oracle) checkSystemText(tn *turn, _ []*call, c *call) error {
	want, got := only(tn.context(), systemText), only(c.read, systemText)
	if tn.style.dropsItems {
		slices.SortFunc(got, func(a, b mark) int { return a.n - b.n })
	}
	if tn.style.dropsItems && o.mayCut(tn, c) {
		sent := marksIn([]byte(tn.members()))
		want = slices.DeleteFunc(want, func(m mark) bool { return !slices.Contains(sent, m) && !slices.Contains(got, m) })
	}
	if !c.isSummary && !slices.Equal(got, want) {
		return fmt.Errorf("the system text is %v, and should be %v", got, want)
	}
	return nil
}

func (o *oracle) mayCut(tn *turn, c *call) bool {
	return tn.leeway.truncates && o.proofs[lesson{tn.thread, c.model, tooLong}]
}

// checkLoss wants every text read, or else summarized. Only the oldest may be cut, and only
// if the request allows that and this very model has found the thread too long.
func (o *oracle) checkLoss(tn *turn, _ []*call, c *call) error {
	if c.isSummary {
		return nil // What it missed shows when its summary is read.
	}
	all, read, known := dialogue(tn.context()), dialogue(c.read), o.knownFrom(c.read)
	if users := only(all, userText); !slices.Contains(read, users[len(users)-1]) {
		return fmt.Errorf("the latest user message, %v, is missing", users[len(users)-1])
	}
	// The first message stays when the steps after it go, so that the context opens with the user.
	if tail := read[1:]; !slices.Equal(tail, all[len(all)-len(tail):]) || !known[all[len(all)-1]] {
		return fmt.Errorf("%v is not the end of %v", read, all)
	}
	if i := slices.IndexFunc(all, func(m mark) bool { return !known[m] }); i >= 0 && !o.mayCut(tn, c) {
		return fmt.Errorf("%v was left out, with no leave or no proof", all[i])
	}
	return nil
}

// knownFrom returns some marks, and all that the summaries among them were made from.
func (o *oracle) knownFrom(read []mark) map[mark]bool {
	known := map[mark]bool{}
	for unseen := slices.Clone(read); len(unseen) > 0; unseen = unseen[1:] {
		if m := unseen[0]; !known[m] {
			known[m], unseen = true, append(unseen, o.sources[m]...)
		}
	}
	return known
}

// checkImages lets a message lose its image only to a model that has refused one. A program would rather
// have an error than an answer that ignores the image which it has just sent.
func (o *oracle) checkImages(tn *turn, _ []*call, c *call) error {
	for _, m := range only(tn.context(), image) {
		switch {
		case c.isSummary || slices.Contains(c.read, m) || !slices.Contains(c.read, m.as(userText)):
		case !o.proofs[lesson{tn.thread, c.model, hasImage}]:
			return fmt.Errorf("%v was left out, with no proof", m)
		case !tn.isCodex && slices.Contains(tn.newMarks(), m):
			return fmt.Errorf("%v was left out of a program's new message", m)
		}
	}
	return nil
}

package lower

import "slices"

// A speller writes the context in one API.
type speller interface {
	user(parts []part, hasMedia bool)
	// step writes what the model did at one go: its reasoning, text and calls.
	// Pieces of other roles may lie between them.
	step(pieces []*piece)
	output(call *piece, parts []part)
}

var (
	aborted    = []part{{text: []byte("aborted")}}
	seeBelow   = []part{{text: []byte("The output is in the next user message.")}}
	mediaIntro = part{text: []byte("This belongs to the output or the message above:")}
	lateIntro  = part{text: []byte("More output of an earlier tool call:")}
)

// leadingSystem returns the system text at the start of the context, and the
// pieces after it. Later system text stays in place: moving it up would change
// the prefix, and lose the upstream's prompt cache.
func leadingSystem(pieces []*piece) (parts []part, rest []*piece) {
	for len(pieces) > 0 && (pieces[0].role == nothing || pieces[0].role == system && !pieces[0].hasMedia) {
		if pieces[0].role == system {
			parts = append(parts, pieces[0].parts...)
		}
		pieces = pieces[1:]
	}
	return parts, pieces
}

// pair returns, for each call and each output, the other one; or nil if it has none.
func pair(pieces []*piece) []*piece {
	partner := make([]*piece, len(pieces))
	unanswered := map[string]int{}
	for i, p := range pieces {
		if p.role == call {
			unanswered[p.callKey] = i
		} else if at, ok := unanswered[p.callKey]; ok && p.role == output {
			partner[at], partner[i] = p, pieces[at]
			delete(unanswered, p.callKey)
		}
	}
	return partner
}

// arrange writes pieces in the order that strict servers need: each step whole,
// and the outputs of its calls directly after it.
func arrange(pieces, partner []*piece, w speller) {
	for i := 0; i < len(pieces); i++ {
		switch p := pieces[i]; {
		case p.role == output && partner[i] == nil:
			w.user(append([]part{lateIntro}, p.parts...), p.hasMedia)
		case p.speaksAsUser():
			w.user(p.parts, p.hasMedia)
		case p.byModel():
			end := stepEnd(pieces, partner, i)
			writeStep(pieces[i:end], partner[i:end], w)
			i = end - 1
		}
	}
}

func (p *piece) byModel() bool { return p.role == assistant || p.role == reasoning || p.role == call }

func (p *piece) speaksAsUser() bool { return (p.role == user || p.role == system) && len(p.parts) > 0 }

// endsStep reports whether something will be written between a step before p,
// which may have called a tool, and one after it.
func (p *piece) endsStep(partner *piece, called bool) bool {
	return p.speaksAsUser() || p.role == output && (called || partner == nil)
}

// closedPrefix returns how many pieces end with no step open and no output to come.
func closedPrefix(pieces, partner []*piece) (end int) {
	var awaited int
	var inStep, called bool
	for i, p := range pieces {
		if partner[i] != nil && p.role == call {
			awaited++
		} else if partner[i] != nil {
			awaited--
		}
		if p.endsStep(partner[i], called) {
			inStep, called = false, false
		} else if p.byModel() {
			inStep, called = true, called || p.role == call
		}
		if awaited == 0 && !inStep {
			end = i + 1
		}
	}
	return end
}

// stepEnd returns where the step that starts at i ends.
func stepEnd(pieces, partner []*piece, i int) int {
	for called := false; i < len(pieces); i++ {
		p := pieces[i]
		if p.endsStep(partner[i], called) {
			break
		}
		called = called || p.role == call
	}
	return i
}

// writeStep writes a step and its outputs. Only a user message can hold media,
// so theirs follows in one.
func writeStep(step, partner []*piece, w speller) {
	w.step(step)
	var media []part
	for i, p := range step {
		holder := p
		if p.role == call {
			holder = partner[i]
			w.output(p, textOfOutput(holder))
		}
		if holder != nil && holder.hasMedia && p.role != output {
			media = append(media, slices.DeleteFunc(slices.Clone(holder.parts), func(p part) bool { return p.media == nil })...)
		}
	}
	if len(media) > 0 {
		w.user(append([]part{mediaIntro}, media...), true)
	}
}

func textOfOutput(p *piece) []part {
	switch {
	case p == nil:
		return aborted
	case p.hasMedia && !p.hasText():
		return seeBelow
	}
	return p.parts
}

func (p *piece) hasText() bool {
	return slices.ContainsFunc(p.parts, func(p part) bool { return p.media == nil })
}

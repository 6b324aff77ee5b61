package adapt

import (
	"iter"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	// maxCalls bounds the calls that one turn makes to one upstream.
	maxCalls = 5
	// maxProbes bounds the further calls that look for a bad image among several.
	maxProbes = 8
)

// Situation is what the table needs to know of a request.
type Situation struct {
	Fields   rawjson.Object
	Context  []wire.Item
	LastItem rawjson.Value // that the client sent
	Efforts  []string      // those that the model is known to take, or nil

	// Attended says that a person reads the answer, and would rather have a lesser
	// one than a thread that is dead. A program must get the error instead.
	Attended bool
	// Native says that the request goes as the client wrote it, unless plain applies.
	Native bool
	// ProfileIsNamed says that the operator chose the profile, so plain may not overrule it.
	ProfileIsNamed bool
	// HasHostedTool reports whether lowering the request would drop a tool.
	HasHostedTool func() bool
	// Sent describes the latest call.
	Sent func() Sent

	isOverflow bool // the refusal calls the request too long
	callsLeft  int  // with the next one, and without the probes
	mayProbe   bool // a try of bad_image would not count as one of those
}

// Sent is a request as the upstream got it.
type Sent struct {
	Body     *rawjson.Body
	OwnLimit int // its limit on the answer, or 0 if it had none or the client's
	Tools    func() *tools.Set
}

// Permits reports whether statefuld may take a step of its own accord.
func (s Situation) Permits(step Step) bool {
	switch hidesAnError := table[step.Rule].hidesAnError; {
	case step.Rule == Plain && (!s.Native || s.ProfileIsNamed):
		return false
	case step.Before != everywhere && step.Before > len(s.Context):
		return false // The history has been compacted since, so the position means nothing.
	case step.FromSize > 0 && step.FromSize > s.size():
		return false
	case hidesAnError != nil && !s.Attended:
		return !hidesAnError(s, step)
	}
	return true
}

// Trial encodes the request under a set. The result is worth a call if one of the
// wanted rules has changed it, and it has not been sent before. Then Trial returns
// a function that makes it the request of the next call, and otherwise nil.
type Trial func(set Set, wanted Rules) (choose func())

// Search looks for a set that one upstream accepts for one request.
type Search struct {
	situation Situation

	kept       Set                 // the steps that each got past a refusal
	trying     Set                 // those, and the steps that the current call tries
	refusals   []*failure.Upstream // the different ones so far; the last is the one to get past
	calls      int                 // without the probes
	probes     int                 // the calls that have tried bad_image on one of several images
	isProbe    bool                // the current call is one of those
	isProven   bool                // the last refusal is known to be no passing fault
	cameAgain  bool                // it has come more than once
	isRepeat   bool                // the current call is the same as the one before, to find that out
	triedBlind bool                // the table's blind rules have been tried together
}

// NewSearch starts from a set that is already known to be needed.
func NewSearch(s Situation, start Set) *Search {
	return &Search{situation: s, kept: start, trying: start}
}

// Set returns the steps for the current call.
func (s *Search) Set() Set { return s.trying }

// Next takes the failure of the current call. If another call is worth making, it
// returns nil, and has chosen that call's request unless it is the same again.
// Otherwise it returns the failure for the client.
func (s *Search) Next(f *failure.Upstream, try Trial) *failure.Upstream {
	if !f.MayBeAboutForm() && f.Kind != failure.Overflow {
		return f
	}
	wasRepeat := s.isRepeat
	standing := s.note(f)
	if !s.isProbe {
		s.calls++
	}
	s.isRepeat, s.isProbe = false, false
	if f.Kind == failure.Overflow {
		standing = f
	}
	if s.calls == maxCalls || wasRepeat && !s.isProven {
		return standing
	}
	// The same complaint may now have other figures, or name another place.
	latest := standing
	if f.SaysTheSameAs(standing) {
		latest = f
	}
	for steps, isProven := range s.proposals(latest) {
		if s.attempt(steps, isProven, try) {
			return nil
		}
	}
	return standing
}

// attempt reports whether some more steps lead to another call.
func (s *Search) attempt(steps Set, isProven bool, try Trial) bool {
	set, permitted := s.extended(steps)
	if !permitted || len(steps) == 0 {
		return false
	}
	choose := try(set, steps.Rules())
	if choose == nil {
		return false
	}
	// Any request would work after a fault that passes, so a lesser one must wait for proof.
	if s.isRepeat = !isProven && set[len(s.kept):].isLossy(); s.isRepeat {
		return true
	}
	choose()
	s.trying = set
	if steps[0].isCertain {
		s.kept = set
	}
	if s.isProbe = steps[0].Rule == BadImage && s.mayProbe(); s.isProbe {
		s.probes++
	}
	return true
}

// mayProbe reports whether a try of bad_image would be a probe.
func (s *Search) mayProbe() bool {
	return s.probes < maxProbes && len(Set{}.imagesSent(s.situation.Context)) > 1
}

// note records a refusal, and returns the one that the search must now get past.
func (s *Search) note(f *failure.Upstream) *failure.Upstream {
	if !slices.ContainsFunc(s.refusals, f.SaysTheSameAs) {
		s.kept, s.refusals, s.isProven, s.cameAgain = s.trying, append(s.refusals, f), !f.NeedsRepeating(), false
		return f
	}
	standing := s.refusals[len(s.refusals)-1]
	if f.SaysTheSameAs(standing) {
		s.isProven, s.cameAgain = true, true
	}
	return standing
}

// proposals yields the steps to try on a refusal, best first, and whether there is proof enough to lose something by them.
func (s *Search) proposals(f *failure.Upstream) iter.Seq2[Set, bool] {
	situation, words := s.situation, wordsOf(f)
	situation.isOverflow, situation.callsLeft, situation.mayProbe = f.Kind == failure.Overflow, maxCalls-s.calls, s.mayProbe()
	strong, faint := cluesIn(f, words)
	var all []Set
	for _, rule := range slices.Concat(strong, faint) {
		if propose := table[rule].propose; propose != nil {
			all = append(all, propose(situation, s.kept, words)...)
		} else {
			all = append(all, Set{{Rule: rule}})
		}
	}
	var lastResorts []Set
	if f.IsAboutForm() && situation.Attended && len(strong) == 0 {
		lastResorts = proposeTextOnly(situation, s.kept, words)
	}
	if situation.callsLeft == 1 {
		all, lastResorts = append(lastResorts, all...), nil
	}
	return func(yield func(Set, bool) bool) {
		for _, steps := range all {
			if !yield(steps, s.isProven) {
				return
			}
		}
		if f.IsAboutForm() && !s.triedBlind {
			s.triedBlind = true
			if !yield(s.blindSteps(), s.isProven) {
				return
			}
		}
		// Gateways pass on faults of their own as a 400, so a refusal with no clue must come twice.
		for _, steps := range lastResorts {
			if !yield(steps, s.cameAgain) {
				return
			}
		}
	}
}

// cluesIn returns the rules that a refusal points to, clearly and faintly.
func cluesIn(f *failure.Upstream, words string) (strong, faint []Rule) {
	for rule := range Rule(len(table)) {
		switch a := &table[rule]; {
		case f.Kind == failure.Overflow:
			if a.onOverflow {
				strong = append(strong, rule)
			}
		case a.pattern.MatchString(words) && rule != Plain:
			strong = append(strong, rule)
		// A server error has many causes, so there a faint pattern does not count.
		case a.pattern.MatchString(words), f.IsAboutForm() && a.faintPattern != nil && a.faintPattern.MatchString(words):
			faint = append(faint, rule)
		}
	}
	return strong, faint
}

// blindSteps returns a step for each blind rule that is permitted.
func (s *Search) blindSteps() (steps Set) {
	for rule := range Rule(len(table)) {
		if !table[rule].blind {
			continue
		}
		if _, permitted := s.extended(Set{{Rule: rule}}); permitted {
			steps = append(steps, Step{Rule: rule})
		}
	}
	return steps
}

// extended returns the kept set with some more steps, and whether those are permitted.
func (s *Search) extended(steps Set) (Set, bool) {
	if s.situation.Native && steps.NeedsLowering() && !s.kept.Rules().Has(Plain) {
		steps = steps.With(Step{Rule: Plain})
	}
	return s.kept.With(steps...), len(steps.Where(s.situation.Permits)) == len(steps)
}

// MayHaveCaused reports whether a refusal speaks of what a step has changed. A
// provider's rules can change, and a remembered step can then be the fault.
func (step Step) MayHaveCaused(f *failure.Upstream) bool {
	return f.MayBeAboutForm() && table[step.Rule].pattern.MatchString(wordsOf(f))
}

package adapt

import (
	"fmt"
	"slices"
)

// Step is one rule, applied in one way. Most rules have only one way, and then all
// but Rule is zero.
type Step struct {
	Rule Rule

	// Effort is the effort that was refused, and Instead what to send for it. An
	// empty Instead leaves it out. With no Effort, all that are not usual are replaced.
	Effort, Instead string
	// Field is the path of the setting that drop_field leaves out.
	Field string
	// Before is the position in the context up to which own_reasoning_only leaves
	// out all reasoning. At zero it leaves out only what the upstream did not encrypt.
	Before int
	// ByUpstream makes own_reasoning_only leave out nothing itself. It asks the
	// upstream to skip the reasoning that it finds bound to a different conversation.
	ByUpstream bool
}

// Set is the steps that apply to a request. Its methods never change it.
type Set []Step

// With returns the set with some more steps.
func (s Set) With(steps ...Step) Set {
	s = slices.Clip(s)
	for _, step := range steps {
		if !slices.Contains(s, step) {
			s = append(s, step)
		}
	}
	return s
}

// Where returns the steps for which keep holds.
func (s Set) Where(keep func(Step) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(step Step) bool { return !keep(step) })
}

// Rules returns the rules that the set applies.
func (s Set) Rules() (rules Rules) {
	for _, step := range s {
		rules = rules.with(step.Rule)
	}
	return rules
}

// NeedsLowering reports whether a step of the set can do nothing to a native request.
func (s Set) NeedsLowering() bool {
	return slices.ContainsFunc(s, func(step Step) bool { return table[step.Rule].needsLowering })
}

// isLossy reports whether the model gets less under the set than the client sent.
func (s Set) isLossy() bool {
	return slices.ContainsFunc(s, func(step Step) bool { return table[step.Rule].lossy })
}

// CacheKey is equal for two sets that do the same to a context. The steps that
// change only a request's fields have no part in it.
func (s Set) CacheKey() string {
	if len(s) == 0 {
		return ""
	}
	var rules Rules
	for _, step := range s {
		if !step.ByUpstream && !table[step.Rule].onlyFields {
			rules = rules.with(step.Rule)
		}
	}
	if rules != 0 {
		return fmt.Sprint(rules, s.reasoningCutoff())
	}
	return ""
}

// reasoningCutoff returns the position before which all reasoning is left out.
func (s Set) reasoningCutoff() (position int) {
	for _, step := range s {
		position = max(position, step.Before)
	}
	return position
}

// Rules is a set of rules.
type Rules uint32

func (r Rules) with(rule Rule) Rules { return r | 1<<rule }

// Has reports whether a rule is in the set.
func (r Rules) Has(rule Rule) bool { return r&(1<<rule) != 0 }

// Names returns the names of the rules, in the table's order.
func (r Rules) Names() (names []string) {
	for rule := range Rule(len(table)) {
		if r.Has(rule) {
			names = append(names, rule.String())
		}
	}
	return names
}

package adapt

import (
	"crypto/sha256"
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
	// Most is how many images, tools or tokens of an answer the upstream takes.
	Most int
	// FromSize is the size in bytes below which a context does not need the step.
	FromSize int
	// Image is the digest of the image that bad_image leaves out.
	Image uint64
	// Keyword is one that loose_schemas moves besides the constraints. KeepsStrict makes it leave strict on.
	Keyword     string
	KeepsStrict bool
	// WithoutFormat makes json_object ask for JSON in the prompt alone.
	WithoutFormat bool
	// AsIdentifiers makes parameter_names replace dots and hyphens too.
	AsIdentifiers bool

	firstImage place // the oldest that fewer_images leaves in one context; see [Set.For]
	isCertain  bool  // the refusal named what the step leaves out, so it stays even if the refusal comes again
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
	return slices.ContainsFunc(s, func(step Step) bool { return table[step.Rule].isLossy() })
}

// CacheKey is equal for two sets that do the same to a context. The steps that
// change only a request's fields have no part in it.
func (s Set) CacheKey() string {
	if len(s) == 0 {
		return ""
	}
	var steps []string
	for _, step := range s {
		if !step.ByUpstream && !table[step.Rule].onlyFields {
			steps = append(steps, fmt.Sprint(step))
		}
	}
	if steps == nil {
		return ""
	}
	slices.Sort(steps) // Steps are not recalled in the order in which they were found.
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, steps)))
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

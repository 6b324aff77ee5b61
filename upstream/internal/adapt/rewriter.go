package adapt

// Rewriter applies a set to one request, and notes which rules changed something.
type Rewriter struct {
	set  Set
	on   Rules
	used Rules
}

// NewRewriter returns a Rewriter for one request.
func NewRewriter(set Set) *Rewriter { return &Rewriter{set: set, on: set.Rules()} }

// Applies reports whether a rule is in the set.
func (r *Rewriter) Applies(rule Rule) bool { return r.on.Has(rule) }

// Use is [Rewriter.Applies] for a place where the rule would change the request.
// If the rule applies, it is noted as used.
func (r *Rewriter) Use(rule Rule) bool {
	if r.Applies(rule) {
		r.Note(rule)
	}
	return r.Applies(rule)
}

// Note records a rule as used, whether or not it applies. It is for an API that
// knows without a refusal that it must make the rule's change.
func (r *Rewriter) Note(rule Rule) { r.used = r.used.with(rule) }

// TakeUsed returns the rules that were used since it was last called. What is
// cached keeps its own, so that a later request can still say what was done.
func (r *Rewriter) TakeUsed() Rules {
	used := r.used
	r.used = 0
	return used
}

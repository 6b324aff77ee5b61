package adapt

// Rewriter applies a set to one request, and notes which rows changed something.
type Rewriter struct {
	set  Set
	on   Rows
	used Rows
}

// NewRewriter returns a Rewriter for one request.
func NewRewriter(set Set) *Rewriter { return &Rewriter{set: set, on: set.Rows()} }

// Applies reports whether a row is in the set.
func (r *Rewriter) Applies(row Row) bool { return r.on.Has(row) }

// Use is [Rewriter.Applies] for a place where the row would change the request.
// If the row applies, it is noted as used.
func (r *Rewriter) Use(row Row) bool {
	if r.Applies(row) {
		r.Note(row)
	}
	return r.Applies(row)
}

// Note records a row as used, whether or not it applies. It is for an API that
// knows without a refusal that it must make the row's change.
func (r *Rewriter) Note(row Row) { r.used = r.used.with(row) }

// TakeUsed returns the rows that were used since it was last called. What is
// cached keeps its own, so that a later request can still say what was done.
func (r *Rewriter) TakeUsed() Rows {
	used := r.used
	r.used = 0
	return used
}

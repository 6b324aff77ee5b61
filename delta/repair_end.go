package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// endWithoutTerminal completes only what is plainly whole. sentinel means that
// the stream has ended with [DONE], and not merely stopped.
func (r *Repairer) endWithoutTerminal(sentinel bool) {
	pending := r.step.pending()
	hasOutput := len(r.step.items) > 0 || slices.ContainsFunc(pending, func(out *Output) bool { return out.shown || out.ready || out.holdsMarkup() })
	if !r.sawEvent {
		r.step.Fail(failure.Newf(failure.Cut, "The upstream sent no Responses events.").With(wire.HintUpstreamAPI))
		return
	}
	if !hasOutput || !sentinel && r.stoppedMidway() {
		r.step.Cut()
		return
	}
	if r.step.justStopped = !sentinel; !sentinel && r.mayLackCall() {
		r.step.Cut()
		return
	}
	r.step.repairs |= repair.MissingTerminal
	r.complete(false)
}

// mayLackCall reports whether a stream that has stopped between two items may have lost a call. A model often
// says a few words before it calls, and a client that got only those would take its task for finished.
func (r *Repairer) mayLackCall() bool {
	options, latest := r.step.options, r.items.latest
	return options.HasTools && !options.JustStops && !latest.isCall() && latest.fields.Get("phase").Str() != "final_answer"
}

// stoppedMidway reports whether an item is unfinished, or reasoning still lacks its answer.
func (r *Repairer) stoppedMidway() bool {
	latest := r.items.latest
	return latest.kind == wire.Reasoning || !latest.done || slices.ContainsFunc(r.step.pending(), func(out *Output) bool { return !out.done })
}

// complete ends the step as completed, unless something is missing.
func (r *Repairer) complete(upstreamSaysComplete bool) {
	if latest := r.items.latest; latest != nil && latest.kind == wire.Message && latest.cut {
		r.stopShort(tokenLimit) // The answer itself says that it was cut.
	} else if !r.failIfDamaged() {
		r.step.complete(upstreamSaysComplete)
	}
}

func (r *Repairer) stopShort(reason string) {
	if !r.failIfDamaged() {
		r.step.stopShort(reason)
	}
}

// failIfDamaged fails the step if damage was never made up for, and reports whether it did.
func (r *Repairer) failIfDamaged() bool {
	if r.hasDamage() {
		r.step.failCut("The upstream sent a damaged event, so a part of the response may be missing.")
	}
	return r.step.Done()
}

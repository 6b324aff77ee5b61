package upstream

import (
	"crypto/sha256"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// adaptations are what a course knows of the forms in which its model takes a request.
type adaptations struct {
	scope    adapt.Scope
	fixed    adapt.Set // what the operator and the profile apply from the start
	recalled adapt.Set // what earlier turns have needed
	search   *adapt.Search
	refused  map[[sha256.Size]byte]bool // the digests of the bodies that were tried

	doubtedOverflow *failure.Upstream // one that came as a server error, and so may be chance
}

// adapts reports whether a request that the provider refuses may be tried in another form.
func (p *provider) adapts() bool { return !p.Options.NoAutoAdapt && !p.kind.KeepsState }

// stepsOf returns the adaptations that a profile applies from the start.
func stepsOf(p profile.Profile) (steps adapt.Set) {
	if len(p.Adapt) > 0 {
		steps, _ = adapt.Parse(p.Adapt) // A test holds the profiles' names to the table.
	}
	if len(p.Efforts) > 0 {
		steps = steps.With(adapt.Step{Rule: adapt.NearestEffort})
	}
	return steps
}

func (c *course) situation() adapt.Situation {
	r := &c.request
	s := adapt.Situation{
		Fields: r.Fields, Length: len(r.Context), Efforts: r.Efforts, Attended: c.isCodex,
		Native: c.provider.isNative(), ProfileIsNamed: c.provider.profileIsNamed(),
		HasHostedTool: func() bool { return tools.HasHosted(r.Fields.Get("tools")) },
	}
	if len(r.Context) > 0 {
		s.LastItem = r.Context[len(r.Context)-1].JSON
	}
	return s
}

// encodeFirst writes the request of the first call, and starts the search for any that follow.
func (c *course) encodeFirst(situation adapt.Situation) {
	c.recalled = c.provider.memory.Recall(c.scope).Where(situation.Permits)
	c.encoded, c.err = c.encode(c.fixed.With(c.recalled...))
	if c.err != nil && !c.provider.Options.NoAutoAdapt {
		c.leaveOutMedia(situation)
	}
	c.search = adapt.NewSearch(situation, c.fixed.With(c.recalled...))
}

// leaveOutMedia tries text_only on a request that cannot be written. An image or a
// sound that the API has no form for would otherwise block its thread for good.
func (c *course) leaveOutMedia(situation adapt.Situation) {
	textOnly := adapt.Step{Rule: adapt.TextOnly}
	if !situation.Permits(textOnly) {
		return
	}
	fixed := c.fixed.With(textOnly)
	if encoded, err := c.encode(fixed.With(c.recalled...)); err == nil {
		c.fixed, c.encoded, c.err = fixed, encoded, nil
	}
}

// afterRefusal takes the failure of a call that the upstream did not accept. It
// returns nil if another call is worth making, and otherwise the model's failure.
func (c *course) afterRefusal(f *failure.Upstream) *failure.Upstream {
	switch {
	case f.Kind == failure.Overflow && f.NeedsRepeating():
		return c.confirmOverflow(f)
	case !c.provider.adapts():
		return f
	}
	return c.search.Next(f, c.try)
}

// confirmOverflow has the request sent once more, and lets the overflow stand only if it comes again.
func (c *course) confirmOverflow(f *failure.Upstream) *failure.Upstream {
	switch {
	case c.doubtedOverflow == nil:
		c.doubtedOverflow = f
		return nil
	case f.SaysTheSameAs(c.doubtedOverflow):
		return f
	}
	return f.Unproven()
}

// try is the search's [adapt.Trial].
func (c *course) try(set adapt.Set, wanted adapt.Rules) (choose func()) {
	encoded, err := c.encode(set)
	if err != nil || encoded.Adapted&wanted == 0 {
		return nil
	}
	if c.refused == nil {
		c.refused = map[[sha256.Size]byte]bool{c.encoded.Body.Digest(): true}
	}
	digest := encoded.Body.Digest()
	if c.refused[digest] {
		return nil
	}
	return func() { c.encoded, c.refused[digest] = encoded, true }
}

// remember keeps the steps that this course has found, now that they have worked.
func (c *course) remember() {
	found := c.search.Set().Where(func(step adapt.Step) bool {
		return c.encoded.Adapted.Has(step.Rule) && !slices.Contains(c.fixed, step) && !slices.Contains(c.recalled, step)
	})
	if len(found) == 0 {
		return
	}
	c.provider.memory.Keep(c.scope, c.provider.memory.Recall(c.scope).With(found...))
	for _, step := range found {
		c.provider.logLearned(step)
	}
}

// forgetCauseOf drops the remembered steps that may be why the request was
// refused, so that the next turn starts without them.
func (c *course) forgetCauseOf(f *failure.Upstream) {
	suspects := c.recalled.Where(func(step adapt.Step) bool { return c.encoded.Adapted.Has(step.Rule) && step.MayHaveCaused(f) })
	if len(suspects) > 0 {
		innocent := c.provider.memory.Recall(c.scope).Where(func(step adapt.Step) bool { return !slices.Contains(suspects, step) })
		c.provider.memory.Keep(c.scope, innocent)
	}
}

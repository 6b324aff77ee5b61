package upstream

import (
	"crypto/sha256"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// adaptations are what is known of the forms in which a model takes a request.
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

func (m *modelAttempts) situation() adapt.Situation {
	r := &m.request
	s := adapt.Situation{
		Fields: m.fields(), Context: r.Context, Efforts: r.Efforts, Attended: m.plan.Needs.Attended,
		Native: m.provider.isNative(), ProfileIsNamed: m.provider.profileIsNamed(),
		HasHostedTool: func() bool { return tools.HasHosted(m.fieldsIn(false).Get("tools")) },
		Sent: func() adapt.Sent {
			return adapt.Sent{Body: m.encoded.Body, OwnLimit: m.encoded.OwnLimit, Tools: m.encoded.Offered}
		},
	}
	if s.LastItem = m.plan.LastInput; s.LastItem == nil && len(r.Context) > 0 {
		s.LastItem = r.Context[len(r.Context)-1].JSON
	}
	return s
}

// encodeFirst writes the request of the first call, and starts the search for any that follow.
func (m *modelAttempts) encodeFirst(situation adapt.Situation) {
	m.recalled = m.plan.learned(m.route).Where(situation.Permits)
	m.encoded, m.unsendable = m.encode(m.fixed.With(m.recalled...))
	if m.unsendable != nil && !m.provider.Options.NoAutoAdapt {
		m.leaveOutMedia(situation)
	}
	m.search = adapt.NewSearch(situation, m.fixed.With(m.recalled...))
}

// leaveOutMedia tries bad_image and then text_only on a request that cannot be written. An image
// or a sound that the API has no form for would otherwise block its thread for good.
func (m *modelAttempts) leaveOutMedia(situation adapt.Situation) {
	for _, step := range (adapt.Set{adapt.Unspellable, {Rule: adapt.TextOnly}}).Where(situation.Permits) {
		fixed := m.fixed.With(step)
		if encoded, err := m.encode(fixed.With(m.recalled...)); err == nil {
			m.fixed, m.encoded, m.unsendable = fixed, encoded, nil
			return
		}
	}
}

// afterRefusal takes the failure of a call that the upstream did not accept. It
// returns nil if another call is worth making, and otherwise the model's failure.
func (m *modelAttempts) afterRefusal(f *failure.Upstream) *failure.Upstream {
	if f.Kind == failure.Overflow && f.NeedsRepeating() {
		if confirmed := m.confirmOverflow(f); confirmed != f {
			return confirmed
		}
	}
	if !m.provider.adapts() || m.plan.AsWritten {
		return f
	}
	return m.search.Next(f, m.try)
}

// confirmOverflow has the request sent once more, and lets the overflow stand only if it comes again.
func (m *modelAttempts) confirmOverflow(f *failure.Upstream) *failure.Upstream {
	switch {
	case m.doubtedOverflow == nil:
		m.doubtedOverflow = f
		return nil
	case f.SaysTheSameAs(m.doubtedOverflow):
		return f
	}
	return f.Unproven()
}

// try is the search's [adapt.Trial].
func (m *modelAttempts) try(set adapt.Set, wanted adapt.Rules) (choose func()) {
	encoded, err := m.encode(set)
	if err != nil || encoded.Adapted&wanted == 0 {
		return nil
	}
	if m.refused == nil {
		m.refused = map[[sha256.Size]byte]bool{m.encoded.Body.Digest(): true}
	}
	digest := encoded.Body.Digest()
	if m.refused[digest] {
		return nil
	}
	return func() { m.encoded, m.refused[digest] = encoded, true }
}

// remember keeps the steps that these attempts have found, now that they have worked.
func (m *modelAttempts) remember() {
	found := m.search.Set().Where(func(step adapt.Step) bool {
		return m.encoded.Adapted.Has(step.Rule) && !slices.Contains(m.fixed, step) && !slices.Contains(m.recalled, step)
	})
	if len(found) == 0 {
		return
	}
	m.provider.memory.Keep(m.scope, m.provider.memory.Recall(m.scope).With(found...))
	for _, step := range found {
		m.provider.logLearned(step)
	}
}

// forgetCauseOf drops the remembered steps that may be why the request was
// refused, so that the next turn starts without them.
func (m *modelAttempts) forgetCauseOf(f *failure.Upstream) {
	if m.plan.onlyFields != nil { // The route that counts tokens may have rules of its own.
		return
	}
	suspects := m.recalled.Where(func(step adapt.Step) bool { return m.encoded.Adapted.Has(step.Rule) && step.MayHaveCaused(f) })
	if len(suspects) > 0 {
		innocent := m.provider.memory.Recall(m.scope).Where(func(step adapt.Step) bool { return !slices.Contains(suspects, step) })
		m.provider.memory.Keep(m.scope, innocent)
	}
}

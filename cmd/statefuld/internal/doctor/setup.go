package doctor

import (
	"context"
	"iter"
	"slices"
)

// Setup is one way to put statefuld in front of the endpoint, and whether it worked.
type Setup struct {
	Name string `json:"name"`
	Finding
}

// A setup is the settings of statefuld serve that doctor may advise.
type setup struct {
	name        string
	api         api
	profile     string // "" for the one that suits the host
	adapt, drop []string
}

// candidates yields the set-ups to try, starting with the one that changes least.
// Ranking the translated APIs takes model calls, so it waits until they are needed.
func (d *doctor) candidates(ctx context.Context) iter.Seq[setup] {
	return func(yield func(setup) bool) {
		for _, s := range d.responsesSetups() {
			if !yield(s) {
				return
			}
		}
		if d.greetings == nil {
			d.greetings = d.greetTranslated(ctx, request{input: items(sayOK), adapt: true})
		}
		for _, g := range d.greetings {
			hasNoRoute := g.failure != nil && g.failure.NoAPI()
			if !hasNoRoute && !yield(setup{name: g.api.name, api: g.api, profile: d.ownProfile}) {
				return
			}
		}
	}
}

func (d *doctor) responsesSetups() []setup {
	if d.api.isTranslated() {
		return nil
	}
	byHost := setup{name: profileOf(d.opts.URL), api: responsesAPI}
	if d.fields.Get(limitField) == nil {
		byHost.drop = []string{limitField}
	}
	if d.ownProfile != "" {
		byHost.name, byHost.profile = d.ownProfile, d.ownProfile
	}
	if byHost.name != native {
		return []setup{byHost}
	}
	return []setup{byHost, {name: "plain", api: responsesAPI, profile: "plain", drop: byHost.drop}}
}

// advise puts the first set-up that works into the report. If none does, the
// report has no command.
func (d *doctor) advise(ctx context.Context) {
	r := &d.report
	r.Adaptations, r.StillRefused = []Adaptation{}, []string{}
	if r.IsStatefuld {
		r.Setups = []Setup{}
		return
	}
	for s := range d.candidates(ctx) {
		works := d.try(ctx, s)
		r.Setups = append(r.Setups, Setup{s.name, works})
		if works.Verdict == Yes {
			r.Command = d.withAdaptations(ctx, s).command(r.URL) + d.headerFlags()
			return
		}
	}
}

// try reports whether a set-up works. If so, it notes what the endpoint needs under it.
func (d *doctor) try(ctx context.Context, s setup) Finding {
	if s.name == native && d.report.verdict(dialectRow) != Yes {
		return found(d.report.verdict(dialectRow), "the endpoint was not seen to read all of Codex's dialect")
	}
	t, err := d.newTrial(s)
	if err != nil {
		return unsure("%v", err)
	}
	defer t.close()
	works := t.toolLoop(ctx)
	if works.Verdict != Yes {
		return works
	}
	stillRefused := t.playForms(ctx)
	if t.needsPlain {
		return no("the endpoint refuses some of Codex's requests as they are")
	}
	d.report.Adaptations = append(d.report.Adaptations, t.needed...)
	d.report.StillRefused = append(d.report.StillRefused, stillRefused...)
	return works
}

// withAdaptations adds the adaptations that suit every client to a set-up that
// works. That makes another set-up, so it too must be seen to work.
func (d *doctor) withAdaptations(ctx context.Context, s setup) setup {
	needed, adapted := d.report.Adaptations, s
	for _, a := range needed {
		switch {
		case a.CodexOnly:
		case a.Field != "":
			adapted.drop = append(slices.Clip(adapted.drop), a.Field)
		default:
			adapted.adapt = append(adapted.adapt, a.Name)
		}
	}
	if len(adapted.adapt) == 0 && len(adapted.drop) == len(s.drop) {
		return s
	}
	t, err := d.newTrial(adapted)
	if err != nil {
		return s
	}
	defer t.close()
	if t.toolLoop(ctx).Verdict != Yes {
		return s
	}
	for i := range needed {
		needed[i].InCommand = !needed[i].CodexOnly
	}
	return adapted
}

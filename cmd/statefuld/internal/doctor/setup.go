package doctor

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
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
	plain       bool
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
			if !hasNoRoute && !yield(setup{name: g.api.name, api: g.api}) {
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
	if byHost.name != native {
		return []setup{byHost}
	}
	return []setup{byHost, {name: "plain", api: responsesAPI, plain: true, drop: byHost.drop}}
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

func (s setup) command(url string) string {
	words := []string{"statefuld serve --upstream", shellWord(url)}
	if s.api.isTranslated() {
		words = append(words, "--upstream-api", s.api.name)
	}
	if s.plain {
		words = append(words, "--profile", "plain")
	}
	if len(s.adapt) > 0 {
		words = append(words, "--adapt", strings.Join(s.adapt, ","))
	}
	for _, field := range s.drop {
		words = append(words, "--drop-field", field)
	}
	return strings.Join(words, " ")
}

// headerFlags returns the flags for doctor's headers, with SECRET for any value that may be one.
func (d *doctor) headerFlags() string {
	var flags strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.opts.Header)) {
		for _, value := range d.opts.Header[name] {
			if baseurl.IsCredential(name) || d.clients[chatAPI].Scrub(value) != value {
				value = "SECRET"
			}
			flags.WriteString(" --upstream-header " + shellWord(name+":"+value))
		}
	}
	return flags.String()
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// writeAdvice writes the end of the report: what was tried, and what to run.
func (r *Report) writeAdvice(b *strings.Builder) {
	if r.IsStatefuld {
		b.WriteString("\n" + nothingToDo + " For advice on its flags, run doctor on its upstream.\n")
		return
	}
	b.WriteString("\nSet-ups, tried with a tool loop:\n")
	for _, s := range r.Setups {
		fmt.Fprintf(b, "  %-10s  %-12s  %s\n", s.Name, s.Verdict, strings.Join(s.Evidence, "; "))
	}
	if len(r.Adaptations)+len(r.StillRefused) > 0 {
		b.WriteString("\nWhat the endpoint refuses:\n")
	}
	for _, a := range r.Adaptations {
		fmt.Fprintf(b, "  %s: needs %s\n", a.NeededFor, strings.TrimSpace(a.Name+" "+a.Field))
		if a.CodexOnly {
			b.WriteString("    Not in the command: a program would get a worse answer in place of an error. Codex gets it unasked.\n")
		}
	}
	for _, refusal := range r.StillRefused {
		fmt.Fprintf(b, "  %s; no adaptation helps\n", refusal)
	}
	if r.Command == "" {
		b.WriteString("\nNo set-up was seen to work, so there is no command to advise.\n")
		return
	}
	fmt.Fprintf(b, "\nTo put statefuld in front of it:\n  %s\n", r.Command)
}

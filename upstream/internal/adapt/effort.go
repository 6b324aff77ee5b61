package adapt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

var (
	// usualEfforts are those that nearly every model which reasons will take.
	usualEfforts = []string{"low", "medium", "high"}

	effortWord = regexp.MustCompile(`\b(` + strings.Join(wire.Efforts, "|") + `)\b`)
)

// nearestEffort returns the one of choices that is nearest to effort. A tie goes
// to the higher one, and an effort that we do not know counts as medium.
func nearestEffort(effort string, choices []string) string {
	rank := func(effort string) int {
		if i := slices.Index(wire.Efforts, effort); i >= 0 {
			return i
		}
		return slices.Index(wire.Efforts, "medium")
	}
	distance := func(choice string) int { return max(rank(choice)-rank(effort), rank(effort)-rank(choice)) }
	if slices.Contains(choices, effort) {
		return effort
	}
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Or(distance(a)-distance(b), rank(b)-rank(a)) })
}

// effortFor returns the effort to send for the one that was asked, or "" for
// none. taken lists those that the model is known to take, and may be nil.
func (s Set) effortFor(asked string, taken []string) string {
	effort := asked
	if slices.Contains(s, Step{Rule: NearestEffort}) {
		if len(taken) == 0 {
			taken = usualEfforts
		}
		effort = nearestEffort(asked, taken)
	}
	for _, step := range s {
		if step.Effort == effort {
			effort = step.Instead
		}
	}
	return effort
}

// proposeEfforts offers the nearest effort, and then none at all. A refusal often
// lists the efforts that would do.
func proposeEfforts(s Situation, current Set, words string) []Set {
	asked := s.Fields.Get("reasoning").Get("effort").Str()
	refused := current.effortFor(asked, s.Efforts)
	if asked == "" && wire.AsksForSummary(s.Fields) {
		return []Set{{{Rule: ThinkingBudget}}} // On Messages a summary asks for thinking, and with no effort there is no budget for it.
	}
	if asked == "" || refused == "" {
		return nil
	}
	leaveOut := Set{{Rule: NearestEffort, Effort: refused}}
	if slices.ContainsFunc(current, func(step Step) bool { return step.Instead == refused }) {
		return []Set{leaveOut}
	}
	isRefused := func(effort string) bool { return effort == refused }
	choices := slices.DeleteFunc(effortWord.FindAllString(words, -1), isRefused)
	if len(choices) == 0 {
		choices = slices.DeleteFunc(slices.Clone(usualEfforts), isRefused)
	}
	return []Set{{{Rule: NearestEffort, Effort: refused, Instead: nearestEffort(refused, choices)}}, leaveOut}
}

func (r *Rewriter) rewriteEffort(fields rawjson.Object, taken []string) rawjson.Object {
	asked := fields.Get("reasoning").Get("effort").Str()
	effort := r.set.effortFor(asked, taken)
	switch {
	case asked == "" || effort == asked || !r.Use(NearestEffort):
		return fields
	case effort == "":
		return fields.WithoutPaths("reasoning.effort")
	}
	return fields.WithPath(rawjson.Text("reasoning.effort", effort))
}

// EffortAmong returns the nearest to an effort of those that a model is known to take.
func (r *Rewriter) EffortAmong(asked string, taken []string) string {
	effort := nearestEffort(asked, taken)
	if effort != asked {
		r.Note(NearestEffort)
	}
	return effort
}

package config

import (
	"fmt"
	"math"
	"slices"

	"github.com/statefuld/statefuld/internal/team"
)

// addKeys reads the [[key]] tables. The one named "*" goes first, since the others start from it.
func (f *File) addKeys(tables []table) error {
	for _, wantAnyone := range []bool{true, false} {
		for _, t := range tables {
			var name string
			_ = text(&name)(t.values["name"]) // addKey reports a bad name.
			if (name == team.Anyone) != wantAnyone {
				continue
			}
			if err := f.addKey(t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) addKey(t table) error {
	var name string
	rules := f.Team.Keys[team.Anyone]
	err := t.read([]setting{
		{"name", text(&name)},
		{"admin", boolean(&rules.Admin)},
		{"models", f.modelNames(&rules.Models)},
		{"max_concurrent_turns", count(&rules.MaxConcurrentTurns)},
		{"budget", innerTable(`{ cost = 50, per = "month" }`)},
	}, "name")
	if err != nil {
		return err
	}
	if _, isTaken := f.Team.Keys[name]; isTaken {
		return t.errorf("name", "another [[key]] is named %q", name)
	}
	if t.has("budget") {
		if rules.Budget, err = f.readBudget(t.inner("budget")); err != nil {
			return err
		}
	}
	f.Team.Keys[name] = rules
	return nil
}

// modelNames takes names or aliases, and keeps the models' own names. "*" stands for all models.
func (f *File) modelNames(into *[]string) func(any) error {
	return func(value any) error {
		var names []string
		if err := list(&names)(value); err != nil {
			return err
		}
		for i, name := range names {
			if m, found := FindModel(f.Routes, name); found {
				names[i] = m.Name
			} else if name != "*" && DefaultUpstream(f.Routes) == "" {
				return fmt.Errorf("no model is named %q", name)
			}
		}
		*into = names
		if slices.Contains(names, "*") {
			*into = nil
		}
		return nil
	}
}

// readBudget reads a budget. An empty table is none, so that a key can be spared the budget of "*".
func (f *File) readBudget(t table) (b team.Budget, _ error) {
	if len(t.values) == 0 {
		return b, nil
	}
	err := t.read([]setting{{"tokens", countUpTo(&b.Tokens, math.MaxInt64)}, {"cost", amount(&b.Cost)}, {"per", choice(&b.Per, team.Periods)}}, "per")
	switch {
	case err != nil:
		return b, err
	case t.has("cost") && b.Cost == 0:
		return b, t.errorf("cost", "must be above zero; to stop a key, write models = []")
	case !t.has("cost") && !t.has("tokens"):
		return b, t.errorf("", "needs tokens or cost")
	case t.has("cost") && len(f.Team.Prices) == 0:
		return b, t.errorf("cost", "no [[model]] has a price, so this key could use none")
	}
	return b, nil
}

package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/team"
)

// addKeys reads the [[key]] tables. The one named "*" goes first, since the others start from it.
func (f *File) addKeys(at place, tables []keyTable) error {
	for _, wantAnyone := range []bool{true, false} {
		for i, t := range tables {
			if t.Name = strings.TrimSpace(t.Name); (t.Name == team.Anyone) != wantAnyone {
				continue
			}
			if err := f.addKey(at.table(i, t.Name), t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) addKey(at place, t keyTable) (err error) {
	if _, isTaken := f.Team.Keys[t.Name]; isTaken {
		return at.in("name").errorf("another [[key]] is named %q", t.Name)
	}
	rules := f.Team.Keys[team.Anyone]
	rules.Admin = *cmp.Or(t.Admin, &rules.Admin)
	rules.MaxConcurrentTurns = cmp.Or(int(t.MaxConcurrentTurns), rules.MaxConcurrentTurns)
	if t.Models != nil {
		rules.Models, err = f.modelNames(at.in("models"), trimmed(t.Models))
	}
	if t.Budget != nil && err == nil {
		rules.Budget, err = f.budget(at.in("budget"), *t.Budget)
	}
	f.Team.Keys[t.Name] = rules
	return err
}

// modelNames turns names or aliases into the models' own names. "*" stands for all models.
func (f *File) modelNames(at place, names []string) ([]string, error) {
	for i, name := range names {
		if m, found := FindModel(f.Routes, name); found {
			names[i] = m.Name
		} else if name != "*" && DefaultUpstream(f.Routes) == "" {
			return nil, at.errorf("no model is named %q", name)
		}
	}
	if slices.Contains(names, "*") {
		return nil, nil
	}
	return names, nil
}

// budget checks a budget. An empty table is none, so that a key can be spared the budget of "*".
func (f *File) budget(at place, t budgetTable) (team.Budget, error) {
	b := team.Budget{Tokens: t.Tokens, Cost: *cmp.Or(t.Cost, new(0.0)), Per: strings.TrimSpace(t.Per)}
	switch {
	case t == budgetTable{}:
		return b, nil
	case b.Per == "":
		return b, at.in("per").errorf("is missing")
	case !slices.Contains(team.Periods, b.Per):
		return b, checkChoices(at.in("per"), team.Periods, b.Per)
	case t.Cost != nil && b.Cost == 0:
		return b, at.in("cost").errorf("must be above zero; to stop a key, write models = []")
	case b.Cost == 0 && b.Tokens == 0:
		return b, at.errorf("needs tokens or cost")
	case b.Cost > 0 && len(f.Team.Prices) == 0:
		return b, at.in("cost").errorf("no [[model]] has a price, so this key could use none")
	}
	return b, nil
}

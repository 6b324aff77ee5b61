package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/team"
)

const pricedModel = modelM + "aliases = ['alias']\nprice = { input = 1, output = 2 }\n"

func TestAKeyTakesWhatItLeavesOutFromTheStar(t *testing.T) {
	f := load(t, t.TempDir(), upstreamA+pricedModel+`
[[key]]
name = " ann "
admin = true
max_concurrent_turns = 9

[[key]]
name = "*"
models = ["alias"]
max_concurrent_turns = 2
budget = { tokens = 5_000_000_000, cost = 2.5, per = "week" }

[[key]]
name = "free"
models = ["*"]
budget = {}

[[key]]
name = "stopped"
models = []
`)
	budget := team.Budget{Tokens: 5e9, Cost: 2.5, Per: "week"}
	want := map[string]team.Rules{
		"*":       {Models: []string{"m"}, MaxConcurrentTurns: 2, Budget: budget},
		"ann":     {Admin: true, Models: []string{"m"}, MaxConcurrentTurns: 9, Budget: budget},
		"free":    {MaxConcurrentTurns: 2},
		"stopped": {Models: []string{}, MaxConcurrentTurns: 2, Budget: budget},
	}
	if !reflect.DeepEqual(f.Team.Keys, want) {
		t.Errorf("got %+v", f.Team.Keys)
	}
}

func TestMistakesInAKey(t *testing.T) {
	for keys, want := range map[string]string{ //nolint:gosec // These are tables of rules, and hold no secret.
		"admin = true":                                     ": name in [[key]] number 1: is missing",
		"name = 'k'\n[[key]]\nname = 'k'":                  `: name in [[key]] "k": another [[key]]`,
		"name = 'k'\nmodels = ['n']":                       `: models in [[key]] "k": no model is named "n"`,
		"name = 'k'\nbudget = { tokens = 1 }":              "budget.per in [[key]] \"k\": is missing",
		"name = 'k'\nbudget = { per = 'day' }":             "needs tokens or cost",
		"name = 'k'\nbudget = { tokens = 1, per = 'age' }": `"age" is not one of day, week, month`,
		"name = 'k'\nbudget = { cost = 0, per = 'day' }":   "must be above zero",
		"name = 'k'\nbudget = { cost = 1, per = 'day' }":   "no [[model]] has a price",
	} {
		_, err := Load(write(t, t.TempDir(), "config.toml", upstreamA+modelM+"[[key]]\n"+keys))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", keys, err, want)
		}
	}
}

package profile

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

func TestChooseByHost(t *testing.T) {
	for host, want := range map[string]string{
		"API.Z.AI": "glm", "api.x.ai.": "xai", "mine.openai.azure.com": "azure",
		"mine.services.ai.azure.com": "azure", "bedrock-mantle.eu-west-1.api.aws": "bedrock", "lambda.eu-west-1.api.aws": "plain",
		"notopenai.azure.com": "plain", "mine.openai.azure.com.example": "plain", "other.api.x.ai": "plain", "": "plain",
	} {
		if got, err := Choose(Auto, host, Chat); err != nil || got.Name != want {
			t.Errorf("%q got %q, %v; want %s", host, got.Name, err, want)
		}
	}
}

func TestMessagesGetsOnlyItsOwnRules(t *testing.T) {
	for _, p := range All {
		for _, rule := range p.on(Messages).Rules {
			if rule.API != Messages {
				t.Errorf("%s: a rule for %q holds on Messages", p.Name, rule.API)
			}
		}
	}
}

func TestRulesAreWellFormed(t *testing.T) {
	for _, p := range All {
		for _, rule := range p.Rules {
			if _, err := adapt.Parse(rule.Adapt); err != nil {
				t.Errorf("%s: %v", p.Name, err)
			}
			if !rawjson.IsObject(rule.Defaults.Raw()) {
				t.Errorf("%s: the defaults are not JSON: %s", p.Name, rule.Defaults.Raw())
			}
		}
	}
}

// termsOf returns the names that the manual must give for a profile.
func termsOf(p Profile) []string {
	terms := slices.Concat(p.Hosts, p.ChatFields, p.ChatRefuses, []string{p.TokenLimit, p.ReasoningField})
	for _, feature := range p.MessagesLacks {
		terms = append(terms, string(feature))
	}
	for _, routing := range p.Routing {
		terms = append(terms, routing.Field, strings.ToLower(routing.Header))
	}
	for _, rule := range p.Rules {
		terms = append(append(terms, rule.Adapt...), strings.Join(rule.Efforts, " "))
		for _, field := range rule.Defaults {
			terms = append(terms, field.Name)
		}
	}
	return slices.DeleteFunc(terms, func(term string) bool { return term == "" })
}

func TestManualDescribesEveryProfile(t *testing.T) {
	page, err := os.ReadFile("../../../docs/providers.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Profiles\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := map[string]string{} // all that the tables say of each profile
	for line := range strings.Lines(section) {
		if row, ok := strings.CutPrefix(line, "| `"); ok {
			name, rest, _ := strings.Cut(row, "`")
			rows[name] += rest
		}
	}
	delete(rows, "--profile")
	if len(rows) != len(All) {
		t.Errorf("the manual has %d profiles, and the code has %d", len(rows), len(All))
	}
	for _, p := range All {
		for _, term := range termsOf(p) {
			if !strings.Contains(rows[p.Name], "`"+term+"`") {
				t.Errorf("the manual does not give `%s` for %s", term, p.Name)
			}
		}
	}
}

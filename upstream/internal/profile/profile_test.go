package profile

import (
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

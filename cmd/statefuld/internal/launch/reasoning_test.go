package launch

import (
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestReasoningIsShownUnlessTheUserSaysOtherwise(t *testing.T) {
	for text, isShown := range map[string]bool{
		``:                                 true,
		`hide_agent_reasoning = false`:     true,
		`hide_agent_reasoning = true`:      false,
		`show_raw_agent_reasoning = false`: false,
		`model_reasoning_summary = "none"`: false,
	} {
		theirs, err := parseSettings([]byte(text))
		testkit.Must(t, err)
		for _, u := range []*User{{config: theirs}, {profile: theirs}} {
			profile, err := u.profileFor(Run{Model: "m", ProviderID: "ours"}, "")
			testkit.Must(t, err)
			if got := layered(u.config, profile)[rawReasoningKey] == true; got != isShown {
				t.Errorf("%s: shown is %v", text, got)
			}
		}
	}
}

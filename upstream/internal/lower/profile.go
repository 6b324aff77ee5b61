package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/seal"
)

// A Profile is what one kind of upstream accepts. A named one keeps its meaning
// from release to release; the hosts that get it by default may change.
type Profile struct {
	Name  string
	Hosts []string

	// Native sends a Responses request as the client wrote it. All else here is
	// for lowered requests, which those for Chat Completions always are.
	Native bool

	ChatFields     []string // passed on besides those of plain
	TokenLimit     string   // Chat's name for max_output_tokens, if not max_tokens
	ReasoningField string   // is on every assistant message in Chat, even if empty
}

// Profiles are all that there are. A vendor's row needs evidence, named here.
var Profiles = []Profile{
	{Name: "native", Native: true},
	{Name: "plain"},
	// From DeepSeek's API docs. It ignores additional_tools in silence, reads
	// developer as user, refuses most custom tools, and needs reasoning back.
	{Name: "deepseek", Hosts: []string{"api.deepseek.com"}, ChatFields: []string{"thinking"}, ReasoningField: seal.ReasoningContentField},
	// From the openai-go reference: reasoning models refuse max_tokens.
	{
		Name: "openai", Hosts: []string{"api.openai.com"}, Native: true,
		ChatFields: []string{"prompt_cache_key", "safety_identifier", "service_tier"}, TokenLimit: "max_completion_tokens",
	},
}

// Choose returns the profile with a name, or for "auto" the one that suits a host.
func Choose(name, host string, chat bool) (Profile, error) {
	names := []string{"auto"}
	for _, p := range Profiles {
		if name == "native" && chat {
			return Profile{}, fmt.Errorf("%q is for the Responses API; for Chat Completions use plain", name)
		}
		if p.Name == name || name == "auto" && slices.Contains(p.Hosts, strings.ToLower(host)) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	switch {
	case name != "auto":
		return Profile{}, fmt.Errorf("%q is none of %s", name, strings.Join(names, ", "))
	case chat:
		return Choose("plain", host, chat)
	}
	return Choose("native", host, chat)
}

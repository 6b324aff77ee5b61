// Package profile says what each kind of upstream accepts. What differs between
// vendors is a row of data here, and not a branch elsewhere.
package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// A Profile is what one kind of upstream accepts. A named one keeps its meaning
// from release to release, but the hosts that get it by default may change.
type Profile struct {
	Name  string
	Hosts []string

	// Native sends a Responses request as the client wrote it. The other fields
	// are for lowered requests, which those for Chat Completions always are.
	Native bool

	ChatFields     []string // passed on besides those of plain
	TokenLimit     string   // Chat's name for max_output_tokens, if not max_tokens
	ReasoningField string   // is on every assistant message in Chat, even if empty

	// Adapt names the adaptations that apply from the start.
	Adapt []string
	// Efforts are the reasoning efforts that it takes. Any other is replaced by
	// the nearest of them. Nil means that efforts are sent as they are.
	Efforts []string
	// Defaults are added to every lowered request that lacks them.
	Defaults rawjson.Object
}

// For returns the profile as it holds for one model.
func (p Profile) For(string) Profile { return p }

// Auto asks [Choose] to go by the upstream's host.
const Auto = "auto"

var (
	native = Profile{Name: "native", Native: true}
	plain  = Profile{Name: "plain"}
)

// All is every profile. A vendor's row needs evidence, which its comment names.
var All = []Profile{
	native,
	plain,
	// From DeepSeek's API docs. It ignores additional_tools in silence, reads
	// developer as user, refuses most custom tools, and needs reasoning back.
	{Name: "deepseek", Hosts: []string{"api.deepseek.com"}, ChatFields: []string{"thinking"}, ReasoningField: seal.ReasoningContentField},
	// From the openai-go reference: reasoning models refuse max_tokens.
	{
		Name: "openai", Hosts: []string{"api.openai.com"}, Native: true,
		ChatFields: []string{"prompt_cache_key", "safety_identifier", "service_tier"}, TokenLimit: "max_completion_tokens",
	},
}

// Choose returns the profile with a name, or for [Auto] the one that suits a
// host. canBeNative says whether the upstream's API is the clients' own.
func Choose(name, host string, canBeNative bool) (Profile, error) {
	if name == native.Name && !canBeNative {
		return Profile{}, fmt.Errorf("%q is for the Responses API; for any other use plain", name)
	}
	names := []string{Auto}
	for _, p := range All {
		if p.Name == name || name == Auto && slices.Contains(p.Hosts, strings.ToLower(host)) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	switch {
	case name != Auto:
		return Profile{}, fmt.Errorf("%q is none of %s", name, strings.Join(names, ", "))
	case canBeNative:
		return native, nil
	}
	return plain, nil
}

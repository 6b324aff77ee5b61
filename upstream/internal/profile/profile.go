// Package profile says what each kind of upstream accepts. What differs between
// vendors is a row of data in providers.go, and not a branch elsewhere.
package profile

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// API names an API that an upstream speaks.
type API string

// The APIs.
const (
	Responses API = "responses"
	Chat      API = "chat"
	Messages  API = "messages"
	WebSocket API = "websocket"
)

// A Profile is what one kind of upstream accepts. A named one keeps its meaning
// from release to release, but the hosts that get it by default may change.
// The tag "says" has a field's sentence for docs/reference/profiles.md.
type Profile struct {
	Name string
	// Hosts get the profile by default. A star stands for any text.
	Hosts []string `says:"It is the default for %s."`

	// IsOpenAI says that requests end up at OpenAI, so they may carry what is meant for it alone.
	// [Choose] sets it for OpenAI's hosts, whichever profile is named for them.
	IsOpenAI bool `says:"It counts as OpenAI, so it may get a client's OpenAI key, and the local path, Git remotes and commit in Codex's turn metadata."`

	// Native sends a Responses request as the client wrote it. A request for any
	// other API is always lowered.
	Native bool `says:"On Responses it sends the request as the client wrote it."`
	// Searches says that its Responses API runs the tool web_search, so statefuld need not.
	Searches bool `says:"On Responses the provider runs web_search by itself."`

	ChatFields     []string `says:"On Chat it passes %s."`                          // settings that are sent besides those of plain, by the client's names
	ChatRefuses    []string `says:"On Chat it leaves out %s."`                      // settings of plain that are left out, unless the operator passes them
	TokenLimit     string   `says:"On Chat it sends the token limit as %s."`        // Chat's name for max_output_tokens, if not max_tokens
	ReasoningField string   `says:"On Chat it puts %s on every assistant message."` // a field that every assistant message must have in Chat, even if it is empty

	// MessagesLacks names what the upstream's Messages API would ignore or garble.
	// A request that needs one of them is refused.
	MessagesLacks []Feature `says:"On Messages it refuses a request that needs one of %s, which the server would ignore or garble."`
	// MessagesBearer says that its Messages API takes the key as a bearer token, and not in x-api-key.
	MessagesBearer bool `says:"On Messages it sends the key as a bearer token."`

	// Routing says, for each API, where the upstream looks for a routing key.
	Routing map[API]Routing `says:"It sends a routing key %s."`

	// Rules hold for some models, or for one API. [Profile.For] gathers them into
	// the three fields below.
	Rules []Rule

	// Adapt names the adaptations that apply from the start.
	Adapt []string `says:"It applies %s."`
	// Efforts are the reasoning efforts that it takes. Any other is replaced by
	// the nearest of them. Nil means that efforts are sent as they are.
	Efforts []string `says:"It takes the efforts %s."`
	// Defaults are added to every lowered request that lacks them. Each has the
	// name of a field, or "object.member".
	Defaults rawjson.Object `says:"It sets %s."`
}

// A Feature is a part of the Messages API that some of its copies do not have.
type Feature string

// The features.
const (
	Documents  Feature = "document"
	ImageURLs  Feature = "image_url"
	ToolChoice Feature = "tool_choice"

	// A request that needs one of these is not refused.
	NoneAsChoice Feature = "tool_choice none" // Without it, the model is offered no tools.
	NoneAsEffort Feature = "effort none"      // Without it, the effort is reported as dropped.
)

// Routing is the place for a key that is the same for all the requests of a thread.
// The upstream uses it to send them to the server that has their prompt cached.
type Routing struct {
	Field  string // of a lowered request
	Header string
}

// A Rule is a part of a profile that does not hold for every request.
type Rule struct {
	API    API            // empty means both of OpenAI's APIs
	Models *regexp.Regexp // nil means any

	Adapt    []string       `says:"It applies %s."`
	Efforts  []string       `says:"It takes the efforts %s."`
	Defaults rawjson.Object `says:"It sets %s."`
}

// For returns the profile as it holds for one model. Where several rules name
// its efforts, the first one counts.
func (p Profile) For(model string) Profile {
	for _, rule := range p.Rules {
		if rule.Models != nil && !rule.Models.MatchString(model) {
			continue
		}
		p.Adapt = slices.Concat(p.Adapt, rule.Adapt)
		p.Defaults = slices.Concat(p.Defaults, rule.Defaults)
		if p.Efforts == nil {
			p.Efforts = rule.Efforts
		}
	}
	return p
}

// on returns the profile without its rules for other APIs.
func (p Profile) on(api API) Profile {
	p.Searches = p.Searches && api == Responses
	p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool {
		return rule.API != api && (rule.API != "" || api == Messages)
	})
	return p
}

func (p Profile) suits(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return slices.ContainsFunc(p.Hosts, func(known string) bool {
		matches, _ := path.Match(known, host) // The only error is for a malformed pattern.
		return matches
	})
}

// Auto asks [Choose] to go by the upstream's host.
const Auto = "auto"

// Choose returns the profile with a name, or for [Auto] the one that suits a
// host, as it holds for one API.
func Choose(name, host string, api API) (Profile, error) {
	if name == native.Name && api != Responses {
		return Profile{}, fmt.Errorf("%q is for the Responses API; for any other use plain", name)
	}
	names := []string{Auto}
	for _, p := range All {
		if p.Name == name || name == Auto && p.suits(host) {
			p.IsOpenAI = p.IsOpenAI || openai.suits(host)
			p.Searches = p.Searches || p.IsOpenAI && p.Native
			return p.on(api), nil
		}
		names = append(names, p.Name)
	}
	switch {
	case name != Auto:
		return Profile{}, fmt.Errorf("%q is none of %s", name, strings.Join(names, ", "))
	case api == Responses:
		return native, nil
	}
	return plain, nil
}

package driver

import (
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A model is a mock, with a provider of its own.
type model struct {
	name, api, profile string
	window             int // in bytes of a request
	rules              []rule
}

const smallestWindow = 7000

var models = []*model{
	{name: "native", api: "responses", profile: "native", window: 1 << 30},
	{name: "picky", api: "responses", window: 14000, rules: []rule{plainOnly}},
	{name: "tiny", api: "chat", window: smallestWindow, rules: []rule{alternatingRoles, noImages}},
	{name: "roomy", api: "chat", window: 20000},
	{name: "thinker", api: "messages", window: 10000},
}

// spare is the model on which the near side of a link can fall back.
var spare = &model{name: "spare", api: "chat", window: 12000}

// A proof is what a refusal shows that a model cannot take.
type proof string

const (
	tooLong   proof = "too long"
	hasImage  proof = "has an image"
	wrongForm proof = "wrong form"
)

// A rule returns the words in which a model refuses a request, or "".
type rule func(body rawjson.Value) (words string, _ proof)

// refusal applies the model's rules, and then its window.
func (m *model) refusal(body rawjson.Value) (words string, _ proof) {
	for _, rule := range m.rules {
		if words, proof := rule(body); words != "" {
			return words, proof
		}
	}
	// The tools get room of their own, so that the same texts fit in every thread.
	if window := m.window + len(body.Get("tools")); len(body) > window {
		return fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d tokens.", window/4, len(body)/4+1), tooLong
	}
	return "", ""
}

// plainOnly is a Responses server that knows only the simplest forms.
func plainOnly(body rawjson.Value) (string, proof) {
	for _, field := range []string{"truncation", "context_management"} {
		if body.Get(field) != nil {
			return "Unknown parameter: '" + field + "'.", wrongForm
		}
	}
	if slices.Contains(rolesIn(body.Get("input")), "developer") {
		return "Unexpected message role: developer.", wrongForm
	}
	return "", ""
}

func alternatingRoles(body rawjson.Value) (string, proof) {
	roles := rolesIn(body.Get("messages"))
	for i := 1; i < len(roles); i++ {
		if roles[i] == "user" && (roles[i-1] == "user" || roles[i-1] == "tool") {
			return "Conversation roles must alternate user/assistant/user/assistant.", wrongForm
		}
	}
	return "", ""
}

func noImages(body rawjson.Value) (string, proof) {
	if len(only(marksIn(body), image)) > 0 {
		return "This model does not support image input.", hasImage
	}
	return "", ""
}

func rolesIn(messages rawjson.Value) (roles []string) {
	for message := range messages.Elements() {
		roles = append(roles, message.Get("role").Str())
	}
	return roles
}

// Anthropic's SDK is slow to compile with the race detector, so .ci/run runs this file in a step of its own.

//go:build !race

package messages

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// wantKnownToSDK passes a body through one of the SDK's types, which forget any
// member that they do not have, and add any that is required.
func wantKnownToSDK(t *testing.T, body rawjson.Value, params any) {
	t.Helper()
	body = body.Object().Without("stream").Raw() // The SDK adds this one as it sends.
	testkit.Must(t, json.Unmarshal(body, params))
	again, err := json.Marshal(params)
	testkit.Must(t, err)
	// The SDK writes a result's text in its long form.
	long := strings.ReplaceAll(string(body), `"content":"ok"`, `"content":[{"type":"text","text":"ok"}]`)
	var sent, kept any
	testkit.Must(t, json.Unmarshal([]byte(long), &sent))
	testkit.Must(t, json.Unmarshal(again, &kept))
	if !reflect.DeepEqual(sent, kept) {
		t.Errorf("  we sent %s\nthe SDK has %s", body, again)
	}
}

func TestRequestsFitAnthropicsTypes(t *testing.T) {
	items := values(
		userPart(strings.Join(slices.Sorted(maps.Keys(mediaParts)), ",")), thinkingItem("hm", "S"),
		reasoningItem(seal.Data{Field: seal.ThinkingField, Redacted: "R"}, ""), testkit.Assistant("on it"),
		testkit.Call("a", "f", `{"n":1}`), testkit.Output("a", "ok"),
	)
	const common = `"model":"m","instructions":"rules","user":"u","reasoning":{"effort":"high"},"parallel_tool_calls":false,` +
		`"text":{"format":{"type":"json_schema","schema":{"type":"object"}}},"tools":[{"type":"function","name":"f","description":"d","strict":true}]`
	for _, choice := range []string{`"auto"`, `"none"`, `"required"`, `{"type":"function","name":"f"}`} {
		for _, set := range []adapt.Set{nil, {{Rule: adapt.ThinkingBudget}}} {
			request := requestOf(common+`,"tool_choice":`+choice, items)
			request.Adapt = set
			wantKnownToSDK(t, bodyOf(t, newEncoder("plain"), request), &anthropic.MessageNewParams{})
			request.Adapt = set.With(adapt.Step{Rule: adapt.OwnReasoningOnly, ByUpstream: true})
			wantKnownToSDK(t, bodyOf(t, newEncoder("plain"), request), &anthropic.BetaMessageNewParams{})
		}
	}
	if bindingBeta != anthropic.AnthropicBetaThinkingBindingControls2026_08_01 {
		t.Errorf("the SDK has another name for the beta %s", bindingBeta)
	}
}

package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// twoProviders serves the model "first", which falls back to "second".
func twoProviders(t *testing.T, firstAPI, secondAPI string) (r *rig, first, second *testkit.Upstream) {
	first, second = testkit.NewUpstream(t), testkit.NewUpstream(t)
	return serve(t, "", config{routes: &upstream.Routes{
		Providers: []upstream.Provider{
			{Name: "one", URL: first.URL, Options: upstream.Options{API: firstAPI}},
			{Name: "two", URL: second.URL, Options: upstream.Options{API: secondAPI}},
		},
		Models: []upstream.Model{{Name: "first", Provider: "one", Fallback: []string{"second"}}, {Name: "second", Provider: "two"}},
	}}), first, second
}

func askModel(t *testing.T, c *testkit.Client, model, members string) testkit.Turn {
	t.Helper()
	c.SendRaw(`{"type":"response.create","model":"` + model + `",` + members + `}`)
	turn := c.Read()
	if turn.Status() != "completed" {
		t.Fatalf("got %s", turn)
	}
	return turn
}

// signedCalls are answers that think, sign the thought with SIGNED, and make a call.
var signedCalls = map[string][]string{
	"responses": testkit.Events(`{"type":"reasoning","summary":[],"encrypted_content":"SIGNED"}`, testkit.Call("call_1", "f", `{"a":"ARGUMENT"}`)),
	"chat": {
		testkit.Chunk(`{"reasoning":"Hm.","reasoning_details":[{"type":"reasoning.encrypted","data":"SIGNED"}]}`),
		testkit.Chunk(`{"tool_calls":[{"index":0,"id":"call_1","function":{"name":"f","arguments":"{\"a\":\"ARGUMENT\"}"}}]}`),
		testkit.Finish("tool_calls"),
	},
}

func TestSignedReasoningGoesBackOnlyToItsMaker(t *testing.T) {
	t.Parallel()
	for maker, events := range signedCalls {
		for other := range signedCalls {
			t.Run(maker+" and "+other, func(t *testing.T) {
				r, first, second := twoProviders(t, maker, other)
				first.Then(testkit.Stream(events...))
				c := r.client()
				turn := askModel(t, c, "first", `"input":"QUESTION"`)
				history := []string{testkit.User("QUESTION")}
				for _, item := range turn.Items() {
					history = append(history, string(item))
				}
				result := testkit.Output(turn.Items()[1].Get("call_id").Str(), "RESULT")
				for _, members := range []string{
					`"previous_response_id":"` + turn.ID() + `","input":[` + result + `]`,
					`"input":[` + strings.Join(history, ",") + `,` + result + `]`,
				} {
					askModel(t, c, "second", members)
					wantThread(t, second.Last(), false)
					askModel(t, c, "first", members)
					wantThread(t, first.Last(), true)
				}
			})
		}
	}
}

func wantThread(t *testing.T, request testkit.Request, isSigned bool) {
	t.Helper()
	for text, want := range map[string]bool{"QUESTION": true, "ARGUMENT": true, "RESULT": true, "SIGNED": isSigned, "statefuld.v1.": false} {
		if strings.Contains(string(request.Body), text) != want {
			t.Errorf("having %s is not %t for %s", text, want, request.Body)
		}
	}
}

func TestAFallbackAnswersUnderItsOwnName(t *testing.T) {
	t.Parallel()
	const overloaded = `{"type":"error","error":{"code":"server_is_overloaded","message":"Overloaded"}}`
	for name, fails := range map[string]testkit.Reply{
		"refused":           testkit.Refuse(http.StatusServiceUnavailable, "down"),
		"before any output": testkit.Stream(testkit.Events()[0], overloaded),
	} {
		t.Run(name, func(t *testing.T) {
			r, first, second := twoProviders(t, "responses", "chat")
			first.Always(fails)
			second.Always(testkit.Say("from the second"))
			turn := askModel(t, r.client(), "first", `"input":"hi"`)
			stored := got(r.sdk("sk-one").Responses.Get(t.Context(), turn.ID(), responses.ResponseGetParams{}))(t)
			if turn.Text() != "from the second" || turn.Last().Get("response", "model").Str() != "second" || stored.Model != "second" {
				t.Errorf("got %s, and %s is stored", turn, stored.RawJSON())
			}
			testkit.Eventually(t, "the log names the provider", func() bool { return strings.Contains(r.log.String(), "upstream=two") })
		})
	}
}

func TestNoFallbackOnceTheClientHasSeenOutput(t *testing.T) {
	t.Parallel()
	r, first, second := twoProviders(t, "responses", "responses")
	first.Always(testkit.Stream(testkit.Events(testkit.Assistant("half an answer"))[:3]...))
	c := r.client()
	c.SendRaw(`{"type":"response.create","model":"first","input":"hi"}`)
	if turn := c.Read(); turn.Status() == "completed" || turn.Text() != "half " || second.Last().N != 0 {
		t.Errorf("got %s, and the fallback got %d calls", turn, second.Last().N)
	}
}

func TestTheSDKReadsModels(t *testing.T) {
	t.Parallel()
	r, _, _ := twoProviders(t, "responses", "chat")
	sdk := r.sdk("sk-one")
	if list := got(sdk.Models.List(t.Context()))(t); len(list.Data) != 2 || list.Data[1].ID != "second" {
		t.Errorf("got %s", list.RawJSON())
	}
	if model := got(sdk.Models.Get(t.Context(), "second"))(t); model.OwnedBy != "two" {
		t.Errorf("got %s", model.RawJSON())
	}
	refused(sdk.Models.Get(t.Context(), "vendor/third"))(t, http.StatusNotFound, "model_not_found")
}

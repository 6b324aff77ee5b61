package doctor

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// gateway serves the mock's Chat route, and a Responses route if there is one.
// refusal gives the words in which a Chat request is refused, or "".
func gateway(t *testing.T, responses testkit.Reply, refusal func(body string) string) string {
	up, model := testkit.NewUpstream(t), &mock{}
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		switch isChat := strings.HasSuffix(r.URL.Path, "/chat/completions"); {
		case isChat && refusal(string(r.Body)) != "":
			testkit.Refuse(http.StatusBadRequest, refusal(string(r.Body)))(w, r)
		case isChat:
			model.chat(w, r)
		case responses != nil && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/responses"):
			responses(w, r)
		default:
			http.NotFound(w, r.Request)
		}
	})
	return up.URL
}

func refusing(pattern, words string) func(string) string {
	trigger := regexp.MustCompile(pattern)
	return func(body string) string {
		if trigger.MatchString(body) {
			return words
		}
		return ""
	}
}

func TestAdaptationsAreNamed(t *testing.T) {
	for _, c := range []struct{ name, pattern, words, flags string }{
		{"alternate_roles", `"role":"user","content":"Hello\."\},\{"role":"user"`, "roles must alternate", " --adapt alternate_roles"},
		{"no_blank_text", `"role":"tool"[^}]*"content":""`, "content must not be empty", " --adapt no_blank_text"},
		{"short_call_ids", `"tool_call_id":"[^"]{10}`, "tool call id must have a length of 9", " --adapt short_call_ids"},
		{"token_limit_name", `"max_tokens"`, "use max_completion_tokens", " --adapt token_limit_name"},
		{"nearest_effort", `xhigh`, "reasoning_effort must be low, medium or high", " --adapt nearest_effort"},
		{"drop_field", `stream_options.*Be brief|Be brief.*stream_options`, "stream_options is not allowed", " --drop-field stream_options"},
		{"text_only", `image_url`, "this model takes no image", ""},
		{"json_object", `json_schema`, "this response_format is unavailable", " --adapt json_object"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := examined(t, gateway(t, nil, refusing(c.pattern, c.words)))
			if len(r.Adaptations) != 1 || !strings.HasSuffix(r.Command, "--upstream-api chat"+c.flags) || !strings.Contains(r.Text(), "needs "+c.name) {
				t.Fatalf("got:\n%s", r.Text())
			}
			if a, permanent := r.Adaptations[0], c.flags != ""; a.Name != c.name || a.InCommand != permanent || a.CodexOnly == permanent {
				t.Errorf("got %+v", a)
			}
		})
	}
}

func TestRefusalThatNoAdaptationHelpsIsReported(t *testing.T) {
	r := examined(t, gateway(t, nil, refusing(`ok set to true`, "no")))
	if len(r.StillRefused) != 1 || !strings.Contains(r.Text(), `a JSON schema: refused with 400 "no"`) || r.Command == "" {
		t.Errorf("got:\n%s", r.Text())
	}
}

func TestNoCommandIfNoSetupWorks(t *testing.T) {
	r := examined(t, newMock(t, "refuses outputs", "no chat").url)
	if r.Command != "" || len(r.Setups) != 2 || strings.Contains(r.Text(), "statefuld serve") || !strings.Contains(r.Text(), "No set-up was seen to work") {
		t.Errorf("got:\n%s", r.Text())
	}
}

// bridge is a Responses route in front of a chat template. It ignores Codex's
// dialect, and cost gives the tokens that the template puts around an item.
func bridge(cost func(item, previous rawjson.Value) int) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		tokens, previous := 0, rawjson.Value(nil)
		if strings.Contains(string(r.Body.Get("tools")), "get_weather") {
			tokens = 200
		}
		for item := range r.Body.Get("input").Elements() {
			tokens += cost(item, previous) + len(strings.Fields(item.Get("output").Str()+item.Get("content").Str()))
			for part := range item.Get("content").Elements() {
				tokens += len(strings.Fields(part.Get("text").Str()))
			}
			previous = item
		}
		output := []string{string(thought("Hm.")), testkit.Call("call_1", "get_weather", "{}")}
		testkit.Stream((&mock{}).stream("resp_1", tokens, output)...)(w, r)
	}
}

func TestReasoningThatBecomesUserText(t *testing.T) {
	isThought := isA(wire.Reasoning)
	for _, c := range []struct {
		name, flags string
		cost        func(item, previous rawjson.Value) int
	}{
		{"every item is a message", "--upstream-api chat", func(_, _ rawjson.Value) int { return 5 }},
		{"only text is counted", "--profile plain", func(_, _ rawjson.Value) int { return 0 }},
		{"thoughts share marks as long as a message's", "--profile plain", func(item, previous rawjson.Value) int {
			if isThought(item) && isThought(previous) {
				return 0
			}
			return 5
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := examined(t, gateway(t, bridge(c.cost), func(string) string { return "" }))
			if !strings.HasSuffix(r.Command, c.flags) {
				t.Errorf("got:\n%s", r.Text())
			}
		})
	}
}

func TestLongContext(t *testing.T) {
	for _, c := range []struct {
		flaws string
		kept  int // the messages that fit
		want  Verdict
	}{
		{"", 1000, Yes}, {"", 40, No},
		{"dull model", 1000, Yes}, {"dull model", 40, No},
		{"no usage", 1000, Yes}, {"no usage", 40, No},
		{"dull model,no usage", 40, Inconclusive},
		{"", 250, Yes}, {"ollama", 250, No}, {"ollama", 1000, Yes}, // Only Ollama gets the larger probe.
	} {
		t.Run(fmt.Sprint(c.flaws, c.kept), func(t *testing.T) {
			t.Parallel()
			m, up := newMock(t, strings.Split(c.flaws, ",")...), testkit.NewUpstream(t)
			up.Always(func(w http.ResponseWriter, r testkit.Request) {
				input := slices.Collect(r.Body.Get("input").Elements())
				if m.has("ollama") && strings.HasPrefix(r.URL.Path, "/api/") {
					fmt.Fprint(w, `{"version":"0.24.0","models":[]}`)
					return
				}
				if len(input) == 0 {
					http.NotFound(w, r.Request)
					return
				}
				r.Body = r.Body.Object().With(rawjson.Field("input", rawjson.Array(input[max(0, len(input)-c.kept):]...))).Raw()
				m.overHTTP(w, r)
			})
			r := examined(t, up.URL)
			if r.LongContext.Verdict != c.want || strings.Contains(r.Text(), "OLLAMA_CONTEXT_LENGTH") != (c.want == No) {
				t.Errorf("got %+v", r.LongContext)
			}
		})
	}
}

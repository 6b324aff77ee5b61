package doctor

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestSetupThatFailsAtTheSecondStepIsNotAdvised(t *testing.T) {
	r := examined(t, gateway(t, nil, refusing(`"role":"tool".*Paris.*"role":"tool"`, "no")))
	if r.Command != "" || !strings.Contains(r.Text(), "a tool's result in step 2") {
		t.Errorf("got:\n%s", r.Text())
	}
}

// A bridge that gives reasoning to the model as the user's text makes it stop after one call.
// This one reports the same usage for every request, so only the loop itself can show that.
func TestLoopThatStopsEarly(t *testing.T) {
	for callsOverChat, flags := range map[int]string{1: "--profile plain", 2: "--upstream-api chat"} {
		t.Run(flags, func(t *testing.T) {
			up := testkit.NewUpstream(t)
			up.Always(func(w http.ResponseWriter, r testkit.Request) {
				body := string(r.Body)
				isAsked, results := strings.Contains(body, "Call get_weather"), strings.Count(body, `"role":"tool"`)
				switch isChat := strings.HasSuffix(r.URL.Path, "/chat/completions"); {
				case isChat && isAsked && results < callsOverChat:
					call := testkit.Chunk(`{"tool_calls":[{"index":0,"id":"call_%d","function":{"name":"get_weather","arguments":"{}"}}]}`, results)
					testkit.Stream(call, testkit.Finish("tool_calls"), "[DONE]")(w, r)
				case isChat:
					testkit.Stream(testkit.Chunk(`{"content":"OK"}`), testkit.Finish("stop"), "[DONE]")(w, r)
				case r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/responses"):
					http.NotFound(w, r.Request)
				case isAsked && !strings.Contains(body, "function_call_output"):
					testkit.Stream(testkit.Events(string(thought("Hm.")), testkit.Call("call_1", "get_weather", "{}"))...)(w, r)
				default:
					testkit.Say("OK")(w, r)
				}
			})
			if r := examined(t, up.URL); !strings.HasSuffix(r.Command, flags) || r.Calls > MaxCalls {
				t.Errorf("got:\n%s", r.Text())
			}
		})
	}
}

// LiteLLM's Messages route passes thinking on in a field that the model behind it does not read.
func TestMessagesRouteThatLosesReasoning(t *testing.T) {
	for api, thoughtTokens := range map[string]int{"chat": 0, "messages": 5} {
		t.Run(api, func(t *testing.T) {
			up := testkit.NewUpstream(t)
			up.Always(func(w http.ResponseWriter, r testkit.Request) {
				switch body := string(r.Body); {
				case strings.HasSuffix(r.URL.Path, "/chat/completions"):
					(&mock{}).chat(w, r)
				case strings.HasSuffix(r.URL.Path, "/messages"):
					tokens := 20 + 10*strings.Count(body, "only here for length") + thoughtTokens*strings.Count(body, "Hm.")
					testkit.Stream(
						`{"type":"message_start","message":{"usage":{"input_tokens":`+strconv.Itoa(tokens)+`}}}`,
						`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"Hm.","signature":"s"}}`,
						`{"type":"content_block_stop","index":0}`,
						`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"OK"}}`,
						`{"type":"content_block_stop","index":1}`,
						`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}}`, `{"type":"message_stop"}`,
					)(w, r)
				default:
					http.NotFound(w, r.Request)
				}
			})
			if r := examined(t, up.URL); !strings.HasSuffix(r.Command, "--upstream-api "+api) {
				t.Errorf("got:\n%s", r.Text())
			}
		})
	}
}

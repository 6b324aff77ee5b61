package doctor

import (
	"net/http"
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

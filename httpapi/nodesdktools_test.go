package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAgentsSDKWithToolsThatTheServerRuns(t *testing.T) {
	t.Parallel()
	s := newNodeSDK(t)
	runs := append(streamedAndNot(false, "default", "chained", "replayed"), nodeRun{History: "chained", Socket: true, Stream: true})
	for _, run := range runs {
		for _, u := range []thinkingUpstream{thinkingChat, thinkingMessages} {
			s.addWebSearch(u, run)
			for _, verdict := range []string{"never", "approve", "reject"} {
				s.addMCP(u, run, verdict)
			}
		}
	}
	s.play("agents.js")
}

func (s *nodeSDK) addWebSearch(u thinkingUpstream, run nodeRun) {
	var searches atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		searches.Add(1)
		fmt.Fprint(w, `{"results":[{"url":"https://sky.test/","title":"Sky","content":"SUNNY"}]}`)
	}))
	s.t.Cleanup(service.Close)
	run.Scenario, u.search = "webSearch", Search{Service: "searxng", URL: service.URL}
	url, up := u.serve(s.t, onCues(
		cue{"SUNNY", testkit.Say("It is sunny.")},
		cue{"What is the weather?", u.thinkAndCall("call_1", "web_search", `{"query":"weather"}`)}))
	s.add(u.name, url, run, func(t *testing.T, report nodeReport) {
		report.want(t, "It is sunny.", "THOUGHT", `[]`)
		wantEachOnce(t, up.Last(), "SUNNY", "Are you sure?")
		if searches.Load() != 1 || !slices.Contains(report.History, "web_search_call") {
			t.Errorf("%d searches gave the history %q", searches.Load(), report.History)
		}
	})
}

func (s *nodeSDK) addMCP(u thinkingUpstream, run nodeRun, verdict string) {
	serverURL, calls := newWeatherServer(s.t)
	run.Scenario, run.Inputs = "mcp", []string{serverURL, verdict}
	result, asked, wantCalls := "SUNNY", `["weather"]`, int32(1)
	switch verdict {
	case "never":
		asked = `[]`
	case "reject":
		result, wantCalls = "did not approve", 0
	}
	url, up := u.serve(s.t, onCues(
		cue{"Are you sure?", testkit.Say("I see.")},
		cue{result, testkit.Say("I READ IT.")},
		cue{"What is the weather?", u.thinkAndCall("call_1", "sky__weather", `{"cityName":"Zürich"}`)}))
	s.add(u.name+"/"+verdict, url, run, func(t *testing.T, report nodeReport) {
		if report.Text != "I see." || string(report.Calls) != asked || calls.Load() != wantCalls || len(report.Dropped) > 0 {
			t.Errorf("after %d calls the program saw %q, was asked about %s and lost %q", calls.Load(), report.Text, report.Calls, report.Dropped)
		}
		wantEachOnce(t, up.Last(), result, "I READ IT.", "Zürich", `"cityName":{`, "Are you sure?")
		if strings.Contains(string(up.Last().Body), "MCP-TOKEN") {
			t.Error("the model read the server's token")
		}
	})
}

// newWeatherServer starts the official SDK's MCP server with one tool, and counts its calls.
func newWeatherServer(t *testing.T) (url string, calls *atomic.Int32) {
	type place struct {
		City string `json:"cityName"`
	}
	calls = new(atomic.Int32)
	weather := mcp.NewServer(&mcp.Implementation{Name: "sky"}, nil)
	mcp.AddTool(weather, &mcp.Tool{Name: "weather"}, func(context.Context, *mcp.CallToolRequest, place) (*mcp.CallToolResult, any, error) {
		calls.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "SUNNY"}}}, nil, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return weather }, nil))
	t.Cleanup(server.Close)
	return server.URL, calls
}

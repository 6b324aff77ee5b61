package driver

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// A hostedTool is one that statefuld runs between the steps of a turn. Its call and its result
// have marks like those of the client's tool, so the same checks want them read on every later turn.
type hostedTool struct {
	function string // a part of the name by which a model is offered it
	declare  func(serverURL string) string
}

const mcpFunction = "lookup"

var hostedTools = []*hostedTool{
	{"web_search", func(string) string { return `{"type":"web_search"}` }},
	{mcpFunction, func(url string) string {
		return fmt.Sprintf(`{"type":"mcp","server_label":"notes","server_url":%q,"require_approval":"never"}`, url+"/mcp")
	}},
}

// nameIn returns the function that stands for the tool in a request to a model, or "".
func (h *hostedTool) nameIn(body rawjson.Value) string {
	for tool := range body.Get("tools").Elements() {
		if name := tool.Get("function", "name").Or(tool.Get("name")).Str(); strings.Contains(name, h.function) {
			return name
		}
	}
	return ""
}

// serveTools starts a search service and an MCP server, and returns the settings that allow both.
func (w *world) serveTools() httpapi.Search {
	notes := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	notes.AddTool(&mcp.Tool{Name: mcpFunction, InputSchema: map[string]any{"type": "object"}},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: w.runTool(r.Params.Arguments)}}}, nil
		})
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return notes }, &mcp.StreamableHTTPOptions{Stateless: true}))
	mux.HandleFunc("/search", func(writer http.ResponseWriter, r *http.Request) {
		writer.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(writer, `{"results":[{"url":"https://found.test/","title":"Found","content":%q}]}`, w.runTool([]byte(r.FormValue("q")))) //nolint:gosec // It is JSON.
	})
	server := httptest.NewServer(mux)
	w.t.Cleanup(server.Close)
	return httpapi.Search{Service: "searxng", URL: server.URL, AllowPrivate: []string{server.Listener.Addr().String()}}
}

// runTool records a run, and returns its result.
func (w *world) runTool(arguments []byte) (result string) {
	tn := w.current.Load()
	tn.runsMu.Lock()
	defer tn.runsMu.Unlock()
	for _, m := range marksIn(arguments) {
		tn.runs, result = append(tn.runs, m), w.texts.write(m.as(toolOutput), 200)
	}
	return result
}

// declarations returns the request's tools.
func (th *thread) declarations() string {
	all := []string{fmt.Sprintf(`{"type":"function","name":%q,"parameters":{"type":"object","properties":{"path":{"type":"string"}}}}`, toolName)}
	for _, tool := range th.tools {
		all = append(all, tool.declare(th.world.search.URL))
	}
	return strings.Join(all, ",")
}

// chooseHostedTools gives some threads one of the tools, or both.
func (w *world) chooseHostedTools() []*hostedTool {
	return slices.DeleteFunc(slices.Clone(hostedTools), func(*hostedTool) bool { return !w.dice.oneIn(3) })
}

// dueFunction returns the hosted function that a model is to call next, or "" if it is to answer.
func (tn *turn) dueFunction(body rawjson.Value) string {
	tn.runsMu.Lock()
	defer tn.runsMu.Unlock()
	if len(tn.runs) >= len(tn.hostedCalls) {
		return ""
	}
	return tn.hostedCalls[len(tn.runs)].nameIn(body)
}

func isHostedEvent(event rawjson.Value) bool {
	kind := event.Get("type").Str()
	return strings.HasPrefix(kind, "response.mcp_") || strings.HasPrefix(kind, "response.web_search_call")
}

// checkToolRuns wants a run for each call that a model has finished, and no other.
func (*oracle) checkToolRuns(tn *turn) error {
	var want []mark
	for _, c := range tn.calls {
		if c.isHosted && c.isPaid() {
			want = append(want, c.said)
		}
	}
	tn.runsMu.Lock()
	defer tn.runsMu.Unlock()
	if !slices.Equal(tn.runs, want) {
		return fmt.Errorf("the tools ran for %v, and the models had called for %v", tn.runs, want)
	}
	return nil
}

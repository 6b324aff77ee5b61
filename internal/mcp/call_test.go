package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
)

const toolCall = `"tools/call"`

func TestCallItemsAndEvents(t *testing.T) {
	r := newRig(t)
	session, _ := r.open(never, listing)
	job := session.Call("calc__add", " ")
	result, err := job.Run(t.Context())
	testkit.Must(t, err)
	const start = `{"type":"mcp_call","server_label":"calc","name":"add",`
	want(t, job.Item, start+`"arguments":"","status":"in_progress","approval_request_id":null,"output":null,"error":null}`)
	want(t, result.Item, start+`"arguments":"{}","status":"completed","approval_request_id":null,"output":"did add {}","error":null}`)
	want(t, eventsOf(append(job.Events, result.Events...)), `response.mcp_call.in_progress{} response.mcp_call_arguments.delta{"delta":"{}"} `+
		`response.mcp_call_arguments.done{"arguments":"{}"} response.mcp_call.completed{}`)
}

func TestCallErrors(t *testing.T) {
	r := newRig(t)
	r.returning("fail", &sdk.CallToolResult{IsError: true, Content: saying("no luck").Content})
	session, _ := r.open(never)
	r.RemoveTools("wipe")
	for _, c := range []struct{ function, arguments, want string }{
		{"calc__fail", "{}", `{"type":"mcp_tool_execution_error","content":[{"type":"text","text":"no luck"}]}`},
		{"calc__wipe", "{}", `{"type":"mcp_protocol_error","code":-32602,"message":"unknown tool`},
		{"calc__add", `{"a":`, "not a JSON object"},
		{"calc__other", "{}", "no such tool"},
	} {
		item := r.run(session.Call(c.function, c.arguments))
		wantIn(t, item, `"status":"failed"`, `"output":null`, c.want)
	}
	r.wantCount(toolCall, 2)
}

func TestFailedCallIsNotRepeatedAndTheNextWorks(t *testing.T) {
	for says, handler := range map[string]http.HandlerFunc{
		"answered 503": refusing(http.StatusServiceUnavailable),
		"answered 404": refusing(http.StatusNotFound),
		"EOF":          func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"too large": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, strings.Repeat(" ", maxMessage+1))
		},
	} {
		r := newRig(t)
		session, _ := r.open(never + `,"headers":{"Idempotency-Key":"k"}`)
		r.on(toolCall, handler)
		wantIn(t, r.run(session.Call("calc__wipe", "{}")).Get("error"), `"http_error"`, says, "may have run")
		r.wantCount(toolCall, 1)
		r.on(toolCall, nil)
		want(t, r.run(session.Call("calc__add", "{}")).Get("output").Str(), "did add {}")
	}
}

func TestHangUpStopsACall(t *testing.T) {
	r := newRig(t)
	ctx, hangUp := context.WithCancel(t.Context())
	r.on(toolCall, func(_ http.ResponseWriter, request *http.Request) {
		hangUp()
		<-request.Context().Done()
	})
	session, _ := r.open(never)
	result, err := session.Call("calc__add", "{}").Run(ctx)
	testkit.Must(t, err)
	wantIn(t, tools.ReadMCPCall(result.Item).Output, "may have run")
}

func TestResultsAsText(t *testing.T) {
	structured := func(text string, value any) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: saying(text).Content, StructuredContent: value}
	}
	for text, result := range map[string]*sdk.CallToolResult{
		"":               {},
		`{"n":1}`:        {StructuredContent: map[string]any{"n": 1}},
		`{ "n": 1 }`:     structured(`{ "n": 1 }`, map[string]any{"n": 1}),
		"one":            structured("one", map[string]any{"result": "one"}),
		"one\n{\"n\":1}": structured("one", map[string]any{"n": 1}),
		"[3 bytes of image/png are left out, because only text can be shown.]\n[a](file:///a)\nfile:///b\nB": {Content: []sdk.Content{
			&sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")}, &sdk.ResourceLink{Name: "a", URI: "file:///a"},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///b", Text: "B"}},
		}},
	} {
		want(t, textOf(result), text)
	}
}

func TestLongResultIsCut(t *testing.T) {
	r := newRig(t)
	r.returning("long", saying("x"+strings.Repeat("é", maxOutput)))
	session, _ := r.open(never)
	output := r.run(session.Call("calc__long", "{}")).Get("output").Str()
	want(t, output[maxOutput-3:], fmt.Sprintf("é…\n[This is cut after %d of %d bytes.]", maxOutput, 2*maxOutput+1))
}

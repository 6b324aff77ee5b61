package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
)

const listing = `{"type":"mcp_list_tools","server_label":"calc","tools":[` +
	`{"name":"add","description":"It can add.","input_schema":{"type":"object"},"annotations":{"read_only":true}},` +
	`{"name":"wipe","description":"It can wipe.","input_schema":{"type":"object"},"annotations":{"read_only":false}}]}`

func TestEachTransportListsCallsAndCloses(t *testing.T) {
	for name, handler := range map[string]handlerFor{
		"streamable": streamable(sdk.StreamableHTTPOptions{}),
		"stateless":  streamable(sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true}),
		"sse":        func(get func(*http.Request) *sdk.Server) http.Handler { return sdk.NewSSEHandler(get, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRigWith(t, handler)
			session := r.begin(never + `,"authorization":"TOKEN"`)
			job := session.Opening()[0]
			want(t, job.Item, `{"type":"mcp_list_tools","server_label":"calc","tools":[]}`)
			result, err := job.Run(t.Context())
			testkit.Must(t, err)
			want(t, result.Item, listing)
			want(t, eventsOf(append(job.Events, result.Events...)), "response.mcp_list_tools.in_progress{} response.mcp_list_tools.completed{}")
			want(t, r.run(session.Call("calc__add", `{"n":12345678901234567890}`)).Get("output").Str(), `did add {"n":12345678901234567890}`)
			session.Close()
			r.wantCount("Bearer TOKEN", r.count(""))
			testkit.Eventually(t, "the session ends", func() bool { return len(slices.Collect(r.Sessions())) == 0 })
		})
	}
}

func TestAllowedTools(t *testing.T) {
	for allowed, names := range map[string]string{
		`null`: "calc__add calc__wipe", `{}`: "calc__add calc__wipe", `[]`: "", `["wipe","other"]`: "calc__wipe", `{"tool_names":["wipe"]}`: "calc__wipe",
		`{"read_only":true}`: "calc__add", `{"read_only":false}`: "calc__wipe", `{"read_only":true,"tool_names":["wipe"]}`: "",
	} {
		r := newRig(t)
		listed, _ := r.open(`"defer_loading":true,"allowed_tools":` + allowed)
		reused, _ := r.open(`"allowed_tools":`+allowed, listing)
		want(t, namesOf(listed), names)
		want(t, namesOf(reused), names)
	}
}

func TestListingIsReusedFromTheContext(t *testing.T) {
	r := newRig(t)
	session, made := r.open(`"server_description":"Sums."`, listing)
	if session.Close(); len(made) > 0 || r.count("") > 0 {
		t.Errorf("it made %s", made)
	}
	want(t, fmt.Sprintf("%s", session.Functions()), "[{calc__add calc tools: Sums.\n\nIt can add. {\"type\":\"object\"}} {calc__wipe It can wipe. {\"type\":\"object\"}}]")
	for _, useless := range []string{
		`{"type":"mcp_list_tools","server_label":"calc","tools":[]}`,
		`{"type":"mcp_list_tools","server_label":"calc","tools":[{"name":"x"}],"error":"failed"}`,
		strings.Replace(listing, "calc", "other", 1),
	} {
		_, made = r.open("", useless)
		want(t, rawjson.Array(made...), "["+listing+"]")
	}
}

func TestFailedListing(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusServiceUnavailable} {
		r := newRig(t)
		r.on("", refusing(status))
		e := r.failedListing("")
		want(t, fmt.Sprintf("%d %s %s %s", e.Status, e.Code, e.Param, e.Message),
			fmt.Sprintf("424 http_error tools Error retrieving tool list from MCP server: 'calc': the server answered %d (%s).", status, http.StatusText(status)))
	}
}

func TestHangUpIsNotAFailedListing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newRig(t).begin("").Opening()[0].Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestListingIsBounded(t *testing.T) {
	r := newRig(t)
	r.AddTool(&sdk.Tool{Name: "huge", InputSchema: map[string]any{"type": "object", "title": strings.Repeat("x", maxListing)}}, nil)
	wantIn(t, r.failedListing("").Message, "allowed_tools")
	session, _ := r.open(`"allowed_tools":["add"]`)
	want(t, namesOf(session), "calc__add")
	for n := range maxPages {
		r.returning(fmt.Sprint("tool", n), nil)
	}
	wantIn(t, r.failedListing(`"allowed_tools":["add"]`).Message, "more than 100 pages")
}

func TestServersWithTheSameToolNames(t *testing.T) {
	a, b := newRig(t), newRig(t)
	a.returning("b__add", saying("from a"))
	session, err := a.try([]rawjson.Value{a.tool(never), b.tool(never + `,"server_label":"calc__b"`)})
	testkit.Must(t, err)
	for _, job := range session.Opening() {
		a.run(job)
	}
	addOfB := tools.MCPFunction("calc__b", "add")
	want(t, a.run(session.Call("calc__b__add", "")).Get("output").Str(), "from a")
	want(t, a.run(session.Call(addOfB, "")).Get("server_label").Str(), "calc__b")
	b.wantCount(`"tools/call"`, 1)
	for entry, names := range map[string]string{
		`{"type":"mcp","server_label":"calc"}`: "calc__add calc__b__add calc__wipe", `{"type":"mcp","server_label":"calc__b","name":"add"}`: addOfB,
		`{"type":"mcp","server_label":"calc","name":"other"}`: "", `{"type":"mcp","server_label":"other"}`: "", `{"type":"function","server_label":"calc"}`: "",
	} {
		want(t, strings.Join(session.Choose(rawjson.Value(entry), true), " "), names)
	}
}

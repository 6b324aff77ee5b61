package mcp

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestBadDeclarations(t *testing.T) {
	r := newRig(t)
	for _, member := range []string{
		`"server_label":""`, `"server_url":null`, `"server_url":"ftp://SECRET@127.0.0.1"`, `"server_url":"SECRET"`, `"headers":["SECRET"]`, `"headers":{"a b":"SECRET"}`,
		`"headers":{"a":"SECRET\nb"}`, `"headers":{"a":1}`, `"authorization":["SECRET"]`, `"authorization":"SECRET\nb"`, `"allowed_tools":"add"`, `"allowed_tools":[1]`,
		`"allowed_tools":{"read_only":"yes"}`, `"require_approval":"sometimes"`, `"require_approval":{"never":true}`,
	} {
		_, err := r.try([]rawjson.Value{r.tool(member)})
		if e := wire.AsError(err); e.Status != http.StatusBadRequest || e.Param != "tools[]."+strings.Split(member, `"`)[1] || strings.Contains(e.Message, "SECRET") {
			t.Errorf("%s: got %v", member, err)
		}
	}
	for count, says := range map[int]string{2: "two MCP servers", maxServers + 1: "limit"} {
		_, err := r.try(slices.Repeat([]rawjson.Value{r.tool("")}, count))
		wantIn(t, fmt.Sprint(err), says)
	}
}

func TestCredentialsAsPeopleWriteThem(t *testing.T) {
	r := newRig(t)
	for members, sent := range map[string]string{
		`"authorization":" one\r\n"`: "Authorization:[Bearer one]", `"authorization":"Bearer two"`: "Authorization:[Bearer two]",
		`"headers":{"x-key":"three ","Accept":"text/html"}`:                          "X-Key:[three]",
		`"server_url":" ` + strings.Replace(r.url, "//", "//user:four@", 1) + `/\n"`: "Authorization:[Basic dXNlcjpmb3Vy]",
		`"server_url":"` + r.url + `/mcp?key=five#part"`:                             "/mcp?key=five ",
	} {
		before := r.count("")
		r.open(members)
		r.wantCount(sent, r.count("")-before)
	}
}

func (r *rig) withSecrets() string {
	return never + `,"authorization":"SECRET-one","headers":{"X-Key":"SECRET-two"},"server_url":"` + r.url + `/mcp?key=SECRET-three"`
}

func TestCredentialsAreRemovedFromWhatAServerSays(t *testing.T) {
	const echo = "got SECRET-one, SECRET-two and SECRET-three"
	const clean = "got [redacted], [redacted] and [redacted]"
	r := newRig(t)
	r.AddTool(&sdk.Tool{Name: "about", Description: echo, InputSchema: map[string]any{"type": "object", "default": map[string]any{"a": []any{echo}}}}, nil)
	r.returning("echo", saying(echo))
	session, made := r.open(r.withSecrets())
	wantIn(t, made[0], `"description":"`+clean, `{"a":["`+clean)
	want(t, r.run(session.Call("calc__echo", "{}")).Get("output").Str(), clean)

	r.on("POST", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":%q}}`, echo)
	})
	wantIn(t, r.run(session.Call("calc__echo", "{}")), clean)
	e := r.failedListing(r.withSecrets())
	wantIn(t, e.Message, clean)
	wantIn(t, wire.CauseOf(e), clean)
}

func TestRedirects(t *testing.T) {
	r, other := newRig(t), newRig(t)
	r.on("/mcp?", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect).ServeHTTP)
	r.open(r.withSecrets())
	r.wantCount("key=SECRET-three", r.count(""))

	r.on("/mcp?", http.RedirectHandler(other.url+"/mcp?key=SECRET-three", http.StatusTemporaryRedirect).ServeHTTP)
	wantIn(t, r.failedListing(r.withSecrets()).Message, "another host")

	r.on("/mcp?", func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/mcp\n\n", other.url)
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	})
	wantIn(t, r.failedListing(r.withSecrets()).Message, "another host")
	other.wantCount("", 0)
}

func TestAddressGuard(t *testing.T) {
	r := newRig(t)
	r.host = NewHost(r.engine.Client(false))
	e := r.failedListing(r.withSecrets())
	if wantIn(t, e.Message, "not a public address"); e.Hint != wire.HintAllowPrivate {
		t.Errorf("the hint is %q", e.Hint)
	}
	session, _ := r.open(never, listing)
	wantIn(t, r.run(session.Call("calc__add", "{}")), "not a public address")
	r.wantCount("", 0)
}

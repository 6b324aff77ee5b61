package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/web"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a host, and the official SDK's server with the tools add, which only reads, and wipe.
type rig struct {
	*sdk.Server
	t      *testing.T
	engine *web.Engine
	host   *Host
	url    string

	mu    sync.Mutex
	asked []string
	// intercept answers the requests that have its key in them.
	intercept map[string]http.HandlerFunc
}

type handlerFor func(func(*http.Request) *sdk.Server) http.Handler

func streamable(options sdk.StreamableHTTPOptions) handlerFor {
	return func(get func(*http.Request) *sdk.Server) http.Handler {
		return sdk.NewStreamableHTTPHandler(get, &options)
	}
}

func newRig(t *testing.T) *rig { return newRigWith(t, streamable(sdk.StreamableHTTPOptions{})) }

func newRigWith(t *testing.T, handler handlerFor) *rig {
	r := &rig{t: t, Server: sdk.NewServer(&sdk.Implementation{Name: "calc"}, &sdk.ServerOptions{PageSize: 1}), intercept: map[string]http.HandlerFunc{}}
	for _, name := range []string{"add", "wipe"} {
		r.AddTool(&sdk.Tool{Name: name, Description: "It can " + name + ".", InputSchema: anObject, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "add"}},
			func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return saying(fmt.Sprintf("did %s %s", name, request.Params.Arguments)), nil
			})
	}
	served := handler(func(*http.Request) *sdk.Server { return r.Server })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.note(request, served).ServeHTTP(w, request)
	}))
	t.Cleanup(func() {
		for session := range r.Sessions() {
			_ = session.Close()
		}
		server.Close()
	})
	engine, err := web.New(web.Config{})
	testkit.Must(t, err)
	t.Cleanup(engine.Close)
	r.url, r.engine, r.host = server.URL, engine, NewHost(engine.Client(true))
	return r
}

var anObject = map[string]any{"type": "object"}

func saying(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// note records a request, and returns the handler for it.
func (r *rig) note(request *http.Request, usual http.Handler) http.Handler {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	line := fmt.Sprint(request.Method, " ", request.URL, " ", request.Header, " ", string(body))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, line)
	for part, handler := range r.intercept {
		if strings.Contains(line, part) {
			return handler
		}
	}
	return usual
}

// on makes a handler answer the requests that have a text in them. A nil one undoes that.
func (r *rig) on(part string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.intercept[part] = handler; handler == nil {
		delete(r.intercept, part)
	}
}

func refusing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func (r *rig) count(part string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.asked), func(line string) bool { return !strings.Contains(line, part) }))
}

func (r *rig) wantCount(part string, want int) {
	r.t.Helper()
	if got := r.count(part); got != want {
		r.t.Errorf("the server got %q %d times, want %d", part, got, want)
	}
}

func (r *rig) returning(name string, result *sdk.CallToolResult) {
	r.AddTool(&sdk.Tool{Name: name, InputSchema: anObject}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return result, nil })
}

// tool declares the server, with more members or others.
func (r *rig) tool(members string) rawjson.Value {
	usual := rawjson.Object{rawjson.Text("type", "mcp"), rawjson.Text("server_label", "calc"), rawjson.Text("server_url", r.url+"/mcp")}
	return usual.With(rawjson.Value("{" + members + "}").Object()...).Raw()
}

const never = `"require_approval":"never"`

func (r *rig) try(declared []rawjson.Value, items ...string) (tools.Session, error) {
	request := tools.HostRequest{Tools: declared}
	for _, item := range items {
		request.Context = append(request.Context, wire.Item{JSON: rawjson.Value(item)})
	}
	session, err := r.host.Begin(request)
	if err == nil {
		r.t.Cleanup(session.Close)
	}
	return session, err
}

func (r *rig) begin(members string, items ...string) tools.Session {
	r.t.Helper()
	session, err := r.try([]rawjson.Value{r.tool(members)}, items...)
	if err != nil {
		r.t.Fatal(err)
	}
	return session
}

// open begins a turn and runs its opening jobs. It returns their items.
func (r *rig) open(members string, items ...string) (session tools.Session, made []rawjson.Value) {
	r.t.Helper()
	session = r.begin(members, items...)
	for _, job := range session.Opening() {
		made = append(made, r.run(job))
	}
	return session, made
}

func (r *rig) run(job tools.Job) rawjson.Value {
	r.t.Helper()
	result, err := job.Run(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return result.Item
}

// failedListing returns the error of a listing that must fail.
func (r *rig) failedListing(members string) *wire.Error {
	r.t.Helper()
	result, err := r.begin(members).Opening()[0].Run(r.t.Context())
	if err == nil {
		r.t.Fatalf("the listing gave %s", result.Item)
	}
	want(r.t, eventsOf(result.Events), "response.mcp_list_tools.failed{}")
	return wire.AsError(err)
}

func namesOf(session tools.Session) string {
	var names []string
	for _, function := range session.Functions() {
		names = append(names, function.Name)
	}
	return strings.Join(names, " ")
}

func eventsOf(events []tools.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, e.Type+string(e.Fields.Raw()))
	}
	return strings.Join(all, " ")
}

func want[T ~string | ~[]byte](t *testing.T, got T, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("got  %.600s\nwant %s", got, want)
	}
}

func wantIn[T ~string | ~[]byte](t *testing.T, got T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(got), part) {
			t.Errorf("%q is not in %.600s", part, got)
		}
	}
}

package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A fakeHost runs web_search and mcp. A search's result is "found " and its arguments.
type fakeHost struct {
	toolType string
	run      func(ctx context.Context, arguments string) error // may be nil
	asks     bool                                              // an MCP call needs approval
	ran      atomic.Int32
	begun    []tools.HostRequest
	closed   int
}

func (h *fakeHost) Runs(toolType string) bool { return toolType == h.toolType }
func (h *fakeHost) Close()                    { h.closed++ }

func (h *fakeHost) Begin(r tools.HostRequest) (tools.Session, error) {
	h.begun = append(h.begun, r)
	return h, nil
}

func (h *fakeHost) Opening() []tools.Job {
	if h.toolType != tools.MCP {
		return nil
	}
	listing := rawjson.Value(`{"type":"mcp_list_tools","server_label":"s","tools":[]}`)
	return []tools.Job{{Item: listing, Run: func(context.Context) (tools.Result, error) { return tools.Result{Item: listing}, nil }}}
}

func (h *fakeHost) name() string {
	return map[string]string{"web_search": "web_search", tools.MCP: tools.MCPFunction("s", "add")}[h.toolType]
}

func (h *fakeHost) Functions() []tools.Function         { return []tools.Function{{Name: h.name()}} }
func (h *fakeHost) Choose(rawjson.Value, bool) []string { return []string{h.name()} }

func (h *fakeHost) Annotate(text string) []rawjson.Value {
	if text != "cited" {
		return nil
	}
	return []rawjson.Value{rawjson.Value(`{"type":"url_citation"}`)}
}

func (h *fakeHost) Call(_, arguments string) tools.Job {
	mcpItem := func(itemType, more string) rawjson.Value {
		return fmt.Appendf(nil, `{"type":%q,"server_label":"s","name":"add","arguments":%q%s}`, itemType, arguments, more)
	}
	j := tools.Job{Item: rawjson.Value(`{"type":"web_search_call","status":"in_progress"}`), Events: []tools.Event{{Type: "response.web_search_call.searching"}}}
	result := tools.Result{
		Item: rawjson.Value(`{"type":"web_search_call","status":"completed"}`), Output: "found " + arguments, Searches: 1, Sources: []tools.Source{{URL: "https://a.test"}},
	}
	if h.asks {
		return tools.Job{Item: mcpItem(wire.ApprovalRequest, "")}
	} else if h.toolType == tools.MCP {
		j, result = tools.Job{Item: mcpItem(wire.MCPCall, `,"status":"in_progress"`)}, tools.Result{Item: mcpItem(wire.MCPCall, `,"status":"completed","output":"added"`)}
	}
	j.Run = func(ctx context.Context) (tools.Result, error) {
		h.ran.Add(1)
		if h.run != nil {
			if err := h.run(ctx, arguments); err != nil {
				return tools.Result{}, err
			}
		}
		return result, nil
	}
	return j
}

func newHostedRig(t *testing.T, o upstream.Options, toolType string) (*rig, *fakeHost) {
	r, host := newRig(t, o), &fakeHost{toolType: toolType}
	r.Hosts = []tools.Host{host}
	return r, host
}

const (
	withSearch = `"tools":[{"type":"web_search"}]`
	withMCP    = `"tools":[{"type":"mcp"}]`
)

var plainForm = upstream.Options{Profile: "plain"}

// stream runs a turn with some more fields, and wants a well-formed stream.
func (r *rig) stream(t *testing.T, fields string) testkit.Turn {
	t.Helper()
	r.events = nil
	_, err := r.Run(t.Context(), r.call(`{"model":"m","stream":true,`+fields+`}`))
	testkit.Must(t, err)
	testkit.Must(t, r.events.Check(false))
	return r.events
}

func answering(items ...string) testkit.Reply { return testkit.Stream(testkit.Events(items...)...) }
func searchCall(id string) string             { return testkit.Call(id, "web_search", `{"q":"`+id+`"}`) }

// searchLines is what a model reads of a step with one search.
func searchLines(id string) []string {
	return []string{"call " + id + `: web_search {"q":"` + id + `"}`, "output " + id + `: found {"q":"` + id + `"}`}
}

func wantTypes(t *testing.T, items []rawjson.Value, want string) {
	t.Helper()
	var types []string
	for _, item := range items {
		types = append(types, item.Get("type").Str())
	}
	if got := strings.Join(types, " "); got != want {
		t.Fatalf("the items are %s, want %s", got, want)
	}
}

// replayed returns an input with a turn's items as Codex 0.144 sends them back, between two messages.
func replayed(items []rawjson.Value) string {
	input := []rawjson.Value{rawjson.Value(testkit.User("go"))}
	for _, item := range items {
		input = append(input, item.Object().Without("id").Raw())
	}
	return `"input":` + string(rawjson.Array(append(input, rawjson.Value(testkit.User("more")))...))
}

func TestASearchIsReadAlikeOnEveryLaterTurn(t *testing.T) {
	for _, o := range []upstream.Options{{}, plainForm, {Adapt: []string{"own_reasoning_only"}}} {
		r, host := newHostedRig(t, o, "web_search")
		r.up.Then(answering(searchCall("a")), answering(searchCall("b")), testkit.Say("cited"))
		turn := r.stream(t, `"input":"go","max_tool_calls":5,"include":["web_search_call.results"],`+withSearch)
		wantTypes(t, turn.Items(), "web_search_call reasoning web_search_call reasoning message")
		read := slices.Concat([]string{"user: go"}, searchLines("a"), searchLines("b"))
		r.up.WantContext(t, read...)
		response := turn.Last().Get("response")
		if response.Get("usage", "total_tokens").Count() != 3*18 || response.Get("tool_usage", "web_search", "num_requests").Count() != 2 ||
			response.Get("statefuld", "dropped") != nil || host.closed != 1 || !strings.Contains(string(turn.Items()[4]), "url_citation") {
			t.Errorf("closed %d times: %s", host.closed, response)
		}
		read = append(read, "assistant: cited", "user: more")
		r.stream(t, `"input":"more","previous_response_id":"`+turn.ID()+`",`+withSearch)
		r.up.WantContext(t, read...)
		if sources := host.begun[1].Sources(); len(sources) != 2 || host.ran.Load() != 2 {
			t.Errorf("%d searches, and the sources %v", host.ran.Load(), sources)
		}
		empty := newRig(t, o)
		empty.stream(t, replayed(turn.Items()))
		empty.up.WantContext(t, read...)
	}
}

func TestWhoSearchesDependsOnTheProfile(t *testing.T) {
	for profile, want := range map[string]string{"native": "function", "plain": "function", "openai": "web_search", "azure": "web_search", "xai": "web_search", "deepseek": "web_search"} {
		r, host := newHostedRig(t, upstream.Options{Profile: profile}, "web_search")
		turn := r.stream(t, `"input":"go","tool_choice":{"type":"web_search"},`+withSearch)
		if body := r.up.Last().Body; body.Get("tools").First().Get("type").Str() != want || body.Get("tool_choice") == nil ||
			(len(host.begun) == 1) != (want == "function") || turn.Last().Get("response", "statefuld") != nil {
			t.Errorf("%s: %s", profile, body)
		}
	}
}

func TestTheClientKeepsItsNamesAndEndsTheResponse(t *testing.T) {
	r, _ := newHostedRig(t, upstream.Options{}, "web_search")
	const both = `"tools":[{"type":"web_search"},{"type":"function","name":"web_search"}]`
	r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
		ours := slices.Collect(request.Body.Get("tools").Elements())[1].Get("name").Str()
		answering(testkit.Call("a", ours, "{}"), searchCall("b"))(w, request)
	})
	turn := r.stream(t, `"input":"go",`+both)
	wantTypes(t, turn.Items(), "function_call web_search_call reasoning")
	if turn.Items()[0].Get("call_id").Str() != "b" || r.up.Last().N != 1 {
		t.Errorf("%d calls: %s", r.up.Last().N, turn.Items())
	}
}

func TestAChoiceForcesOnlyTheFirstStep(t *testing.T) {
	for choice, want := range map[string][2]string{
		`"required"`:            {`"required"`, `"auto"`},
		`{"type":"web_search"}`: {`{"type":"function","name":"web_search"}`, `"auto"`},
		`{"type":"allowed_tools","mode":"required","tools":[{"type":"web_search"}]}`: {`"required"`, `"auto"`},
		`"none"`: {`"none"`, `"none"`},
		`{"type":"allowed_tools","mode":"auto","tools":[]}`: {},
	} {
		r, host := newHostedRig(t, plainForm, "web_search")
		var got [2]string
		r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
			got[0] = string(request.Body.Get("tool_choice"))
			answering(searchCall("a"))(w, request)
		})
		r.stream(t, `"input":"go","tool_choice":`+choice+`,`+withSearch)
		if got[1] = string(r.up.Last().Body.Get("tool_choice")); got != want || (host.ran.Load() == 1) != (want[1] == `"auto"`) {
			t.Errorf("%s: %s, and %d searches", choice, got, host.ran.Load())
		}
	}
}

func TestAModelThatNeverStopsIsEnded(t *testing.T) {
	for fields, want := range map[string]struct {
		searches, calls int
		reason, adapted string
	}{
		"":                                      {20, 23, "max_messages", `["call_limit"]`},
		`"max_tool_calls":2,`:                   {2, 5, "max_messages", ""},
		`"max_tool_calls":9223372036854775807,`: {100, 103, "max_messages", `["call_limit"]`},
		`"max_output_tokens":24,`:               {2, 2, "max_output_tokens", ""},
	} {
		r, host := newHostedRig(t, plainForm, "web_search")
		r.up.Always(answering(searchCall("a")))
		turn, last := r.stream(t, fields+`"input":"go",`+withSearch), r.up.Last()
		if int(host.ran.Load()) != want.searches || last.N != want.calls || turn.Last().Get("response", "incomplete_details", "reason").Str() != want.reason ||
			last.Body.Get("tools").Blank() || strings.Contains(string(last.Body), pastLimit) != (want.calls > want.searches) {
			t.Errorf("%s %d searches and %d calls: %s", fields, host.ran.Load(), last.N, turn.Status())
		}
		if got := turn.Last().Get("response", "statefuld", "adapted"); string(got) != want.adapted {
			t.Errorf("%s is told of %s", fields, got)
		}
	}
}

func TestTheCallsOfAStepRunSideBySide(t *testing.T) {
	r, host := newHostedRig(t, plainForm, "web_search")
	var all sync.WaitGroup
	all.Add(2)
	host.run = func(context.Context, string) error {
		all.Done()
		all.Wait()
		return nil
	}
	r.up.Then(answering(searchCall("a"), searchCall("b")))
	_, err := r.Run(t.Context(), r.call(`{"model":"m","input":"go",`+withSearch+`}`))
	testkit.Must(t, err)
	a, b := searchLines("a"), searchLines("b")
	r.up.WantContext(t, "user: go", a[0], b[0], a[1], b[1])
}

func TestAnInterruptKeepsTheSearchesThatFinished(t *testing.T) {
	r, host := newHostedRig(t, plainForm, "web_search")
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	finished := make(chan struct{})
	host.run = func(ctx context.Context, arguments string) error {
		if arguments == `{"q":"b"}` {
			close(finished)
			return nil
		}
		<-finished
		interrupt(errInterrupted)
		<-ctx.Done()
		return ctx.Err()
	}
	r.up.Then(answering(searchCall("a"), searchCall("b")))
	_, err := r.Run(ctx, r.call(`{"model":"m","stream":true,"input":"go",`+withSearch+`}`))
	testkit.Must(t, cmp.Or(err, r.events.Check(false)))
	wantTypes(t, r.events.Items(), "web_search_call web_search_call reasoning")
	calls, _ := seal.OpenCalls(r.events.Items()[2])
	if r.events.Status() != wire.Incomplete || len(calls) != 2 || calls[1].Output != `found {"q":"b"}` || r.up.Last().N != 1 {
		t.Errorf("%s: %v", r.events.Status(), calls)
	}
}

func TestAJobThatFailsOrPanicsFailsTheTurn(t *testing.T) {
	for _, run := range []func(context.Context, string) error{
		func(context.Context, string) error { return errors.New("broken") },
		func(context.Context, string) error { panic("broken") },
	} {
		r, host := newHostedRig(t, plainForm, "web_search")
		host.run = run
		r.up.Then(answering(searchCall("a")))
		if turn := r.stream(t, `"input":"go",`+withSearch); turn.Status() != wire.Failed || host.closed != 1 {
			t.Errorf("got %s", turn)
		}
	}
}

func TestASummaryInMidResponseKeepsTheLatestResult(t *testing.T) {
	r, _ := newHostedRig(t, plainForm, "web_search")
	r.up.Then(answering(searchCall("a")), answering(searchCall("b")), testkit.Refuse(400, "This model's maximum context length is 10 tokens."),
		func(w http.ResponseWriter, request testkit.Request) {
			if !strings.Contains(string(request.Body), `found {\"q\":\"a\"}`) {
				t.Errorf("the summary is of %s", request.Body)
			}
			testkit.Say("SUMMARY")(w, request)
		})
	turn := r.stream(t, `"input":"go","context_management":[{"type":"compaction"}],`+withSearch)
	wantTypes(t, turn.Items(), "web_search_call reasoning web_search_call reasoning compaction message")
	read := testkit.Transcript(r.up.Last().Body.Get("input"))
	if !slices.Equal(read[1:], append([]string{"user: go"}, searchLines("b")...)) {
		t.Errorf("the model read %q", read)
	}
	r.stream(t, `"input":"more","previous_response_id":"`+turn.ID()+`"`)
	r.up.WantContext(t, append(read, "assistant: answer 5", "user: more")...)
}

func TestTruncationKeepsACallWithItsResult(t *testing.T) {
	r, _ := newHostedRig(t, plainForm, "web_search")
	r.up.Then(answering(searchCall("a")), answering(searchCall("b")), testkit.Refuse(400, "This model's maximum context length is 10 tokens."))
	r.stream(t, `"input":"go","truncation":"auto",`+withSearch)
	r.up.WantContext(t, append([]string{"user: go"}, searchLines("b")...)...)
}

func TestOnlyTheJSONIsShownWhereASchemaIsChecked(t *testing.T) {
	r, _ := newHostedRig(t, upstream.Options{Profile: "plain", Adapt: []string{"json_object"}}, "web_search")
	r.up.Then(testkit.Say("wrong"), answering(testkit.Assistant("I will look."), searchCall("a")), testkit.Say("{}"))
	turn := r.stream(t, `"input":"go","text":{"format":{"type":"json_schema","name":"n","schema":{"type":"object"}}},`+withSearch)
	if body := string(r.up.Last().Body); turn.Text() != "{}" || !strings.Contains(body, "found") || strings.Contains(body, "rejected") {
		t.Errorf("got %q after %s", turn.Text(), body)
	}
}

func TestCodexIsToldTheLastStepsInput(t *testing.T) {
	for link, want := range map[string]wire.StepInput{"": {}, wire.LinkWait: {Tokens: 11}} {
		r, _ := newHostedRig(t, plainForm, "web_search")
		r.up.Then(answering(searchCall("a")))
		call, input := r.call(`{"model":"m","stream":true,"input":"go",`+withSearch+`}`), 11
		if call.Header = (http.Header{"Originator": {"codex"}}); link != "" {
			call.Header.Set(wire.LinkHeader, link)
			input = 22
		}
		_, err := r.Run(t.Context(), call)
		testkit.Must(t, err)
		if usage, _ := wire.ReadUsage(r.events.Last().Get("response", "usage")); usage.InputTokens != input || usage.LastInput.Tokens != want.Tokens {
			t.Errorf("link %q: %+v", link, usage)
		}
		r.wantMetric(t, `tokens_total{key="",kind="output"} 14`)
	}
}

func TestMCPItemsGoBackAsCallsAndResults(t *testing.T) {
	r, _ := newHostedRig(t, plainForm, tools.MCP)
	r.up.Then(answering(testkit.Call("a", "s__add", "{}")))
	turn := r.stream(t, `"input":"go",`+withMCP)
	wantTypes(t, turn.Items(), "mcp_list_tools mcp_call reasoning message")
	read := testkit.Transcript(r.up.Last().Body.Get("input"))
	if len(read) != 3 || !strings.HasSuffix(read[1], ": s__add {}") || !strings.HasSuffix(read[2], ": added") {
		t.Fatalf("the model read %q", read)
	}
	r.stream(t, replayed(turn.Items()))
	r.up.WantContext(t, append(read, "assistant: answer 2", "user: more")...)
}

func TestAnApprovalRequestEndsTheResponse(t *testing.T) {
	r, host := newHostedRig(t, plainForm, tools.MCP)
	host.asks = true
	r.up.Then(answering(testkit.Call("a", "s__add", "{}")))
	turn := r.stream(t, `"input":"go",`+withMCP)
	wantTypes(t, turn.Items(), "mcp_list_tools mcp_approval_request")
	reference := `"approval_request_id":` + string(turn.Items()[1].Get("id"))
	for answer, want := range map[string]string{
		`"approve":false,"reason":"Too risky."}`: "Too risky.",
		`"approve":true},{"type":"mcp_call","server_label":"s","name":"add","output":"added",` + reference + `}`: ": added",
	} {
		r.stream(t, `"previous_response_id":"`+turn.ID()+`","input":[{"type":"mcp_approval_response",`+reference+`,`+answer+`]`)
		if read := testkit.Transcript(r.up.Last().Body.Get("input")); len(read) != 3 || !strings.HasSuffix(read[1], ": s__add {}") || !strings.HasSuffix(read[2], want) {
			t.Errorf("the model read %q", read)
		}
	}
}

func TestANativeUpstreamKeepsMCPUntilItNeedsLowering(t *testing.T) {
	r, host := newHostedRig(t, upstream.Options{}, tools.MCP)
	r.stream(t, `"input":"go",`+withMCP)
	if len(host.begun) > 0 {
		t.Fatal("a session was begun")
	}
	r.up.Always(func(w http.ResponseWriter, request testkit.Request) {
		if request.Body.Get("tools").First().Get("type").Str() == tools.MCP {
			testkit.Refuse(400, "unknown tool type")(w, request)
			return
		}
		testkit.Say("fine")(w, request)
	})
	wantTypes(t, r.stream(t, `"input":"go",`+withMCP).Items(), "mcp_list_tools message")
}

func TestATurnThatHasMadeAnMCPCallIsNotToBeRetried(t *testing.T) {
	r, _ := newHostedRig(t, plainForm, tools.MCP)
	r.up.Then(answering(testkit.Call("a", "s__add", "{}")))
	r.up.Always(testkit.Refuse(503, "busy"))
	if _, err := r.Run(t.Context(), r.call(`{"model":"m","input":"go",`+withMCP+`}`)); err == nil || !wire.AsError(err).NoRetry {
		t.Errorf("got %v", err)
	}
}

func TestACountHasTheFunctionsOfHostedTools(t *testing.T) {
	for toolType, declared := range map[string]string{"web_search": withSearch, tools.MCP: withMCP} {
		r, host := newHostedRig(t, plainForm, toolType)
		r.up.Always(func(w http.ResponseWriter, _ testkit.Request) { _, _ = io.WriteString(w, `{"input_tokens":7}`) })
		_, err := r.CountTokens(t.Context(), r.call(`{"model":"m","input":"go",`+declared+`}`))
		testkit.Must(t, err)
		if counted := r.up.Last().Body; counted.Get("tools").First().Get("name").Str() != host.name() || host.closed != 1 {
			t.Errorf("closed %d times, and counted %s", host.closed, counted)
		}
	}
}

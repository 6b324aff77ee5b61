package httpapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// An idWatch keeps all that a client was told, and all that others were sent.
type idWatch struct {
	*rig
	t          *testing.T
	model      *testkit.Upstream
	far        *rig // nil without a link
	told, sent lockedBuilder
}

// tap returns the URL of a proxy for a server. It records each request with its headers.
func (w *idWatch) tap(server string) string {
	to := got(url.Parse(server))(w.t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: to.Scheme, Host: to.Host})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		_, _ = fmt.Fprintf(&w.sent, "%s %v %s\n", r.URL, r.Header, body)
		proxy.ServeHTTP(out, r)
	}))
	w.t.Cleanup(front.Close)
	return front.URL + to.Path
}

func newIDWatch(t *testing.T, o upstream.Options, isLinked bool) *idWatch {
	w := &idWatch{t: t, model: testkit.NewUpstream(t)}
	engine := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, `{"results":[]}`) }))
	t.Cleanup(engine.Close)
	o.NoAutoAdapt = true
	options := Options{LogRefusals: true, Search: Search{Service: "searxng", URL: w.tap(engine.URL)}}
	w.rig = serve(t, w.tap(w.model.URL), config{Options: options, upstream: o})
	if isLinked {
		w.far = w.rig
		w.rig = serve(t, w.far.url+"/v1", config{Options: options, upstream: upstream.Options{API: "websocket"}})
	}
	return w
}

func (w *idWatch) do(c *testkit.Client, method, path, format string, args ...any) rawjson.Value {
	body := c.Do(method, path, fmt.Sprintf(format, args...)).Body
	_, _ = w.told.Write(body)
	return body
}

// create must succeed.
func (w *idWatch) create(c *testkit.Client, format string, args ...any) rawjson.Value {
	w.t.Helper()
	response := w.do(c, http.MethodPost, "/responses", `{"model":"m",`+format+`}`, args...)
	if response.Get("id") == nil {
		w.t.Fatalf("%s gave %s", format, response)
	}
	return response
}

// playSuccesses uses ids in all the ways that programs do.
func (w *idWatch) playSuccesses(response, conversation string) {
	c := w.client()
	for _, name := range []string{"Session-Id", "Conversation_id", "X-Client-Request-Id", "X-Request-Id", "X-Codex-Window-Id"} {
		c.Header.Set(name, conversation)
	}
	const labels = `"prompt_cache_key":%[1]q,"user":%[1]q,"safety_identifier":%[1]q,"metadata":{"of":%[1]q},"client_metadata":{"of":%[1]q},"input":"go"`
	labelled := w.create(c, labels+`,"conversation":%[1]q`, conversation)
	if labelled.Get("metadata", "of").Str() != conversation || labelled.Get("prompt_cache_key").Str() != conversation {
		w.t.Errorf("the client's own fields came back as %s", labelled)
	}
	w.create(c, labels+`,"previous_response_id":%[1]q,"prompt_cache_options":{"comparison_response_id":%[1]q}`, response)
	w.do(c, http.MethodPost, "/responses/input_tokens", `{"model":"m","previous_response_id":%q}`, response)
	background := w.create(c, `"input":"go","background":true,"previous_response_id":%q`, response).Get("id").Str()
	w.do(c, http.MethodGet, "/responses/"+background+"?stream=true", "")

	c.Header.Set("Originator", "codex_cli_rs")
	first := c.Must(`"input":"go","store":false`)
	_, _ = fmt.Fprint(&w.told, first.ID(), c.Must(`"input":"on","store":false,"previous_response_id":%q`, first.ID()).ID())

	id, _ := wire.ParseID(response)
	call, approval := "call_1|"+id.Item(wire.FunctionCall, 3), id.Item(wire.ApprovalRequest, 5)
	history := strings.Join([]string{
		fmt.Sprintf(`{"type":"item_reference","id":%s}`, w.do(c, http.MethodGet, "/responses/"+response, "").Get("output").First().Get("id")),
		fmt.Sprintf(`{"type":"message","role":"user","id":"msg_mine_%s","content":"go"}`, response),
		fmt.Sprintf(`{"type":"reasoning","id":%q,"summary":[{"type":"summary_text","text":"hm"}]}`, id.Item(wire.Reasoning, 2)),
		testkit.Call(call, "f", "{}"), testkit.Output(call, "done"),
		fmt.Sprintf(`{"type":"mcp_approval_request","id":%q,"server_label":"x","name":"f","arguments":"{}"}`, approval),
		fmt.Sprintf(`{"type":"mcp_approval_response","approval_request_id":%q,"approve":false}`, approval),
		testkit.User("more"),
	}, ",")
	w.create(w.client(), `"input":[%s]`, history)
	w.model.Then(testkit.Refuse(http.StatusBadRequest, "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."))
	w.do(w.client(), http.MethodPost, "/responses/compact", `{"model":"m","input":[%s]}`, history) // The second try has a transcript.
}

// playTools has statefuld search and call an MCP server, for a model on Chat Completions.
func (w *idWatch) playTools(conversation string) {
	sky, calls := newWeatherServer(w.t)
	tools, c := skyAt(w.tap(sky), "always"), w.client()
	c.Header.Set("Session-Id", conversation)
	w.model.Then(chatThought("", "sky__weather", `{"cityName":"Bern"}`))
	var request rawjson.Value
	for item := range w.create(c, `"input":"go","conversation":%q,%s`, conversation, tools).Get("output").Elements() {
		request = item
	}
	w.create(c, `"conversation":%q,%s,"input":[{"type":"mcp_approval_response","approve":true,"approval_request_id":%s}]`, conversation, tools, request.Get("id"))
	w.model.Then(chatThought("", "web_search", `{"query":"Bern"}`))
	w.create(c, `"input":"go","conversation":%q,"tools":[{"type":"web_search"}]`, conversation)
	if calls.Load() != 1 || !strings.Contains(w.sent.String(), "q=Bern") {
		w.t.Errorf("the MCP server got %d calls, or nothing was searched", calls.Load())
	}
}

// playFailures gives an id, rightly and wrongly typed, to all that can refuse it.
func (w *idWatch) playFailures(id string) {
	c := w.client()
	for _, typed := range []string{id, id[:len(id)-1], id[:30], id + "x", id[5:], id[7:39], strings.ToUpper(id), id[:25] + "-" + id[25:], "msg" + id[4:] + "99"} {
		for _, path := range []string{"/responses/%s/nothing", "/responses/%s/input_items?after=%[1]s", "/conversations/%s/items/%[1]s", "/models/%s", "/%s"} {
			w.refusals.mu.Lock()
			clear(w.refusals.byKind) // So that each gets its line.
			w.refusals.mu.Unlock()
			w.do(c, http.MethodGet, fmt.Sprintf(path, typed), "")
		}
		for _, fields := range []string{
			`"previous_response_id":%q,"input":"go"`, `"conversation":%q,"input":"go"`, `"input":[{"type":"item_reference","id":%q}]`,
			`"input":[{"type":"function_call_output","call_id":%q,"output":""}]`, `%q:1,%[1]q:2`,
		} {
			c.Ask(fields, typed)
		}
		c.SendRaw(fmt.Sprintf(`{"type":%q}`, typed))
		c.Read()
	}
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden} {
		w.model.Then(named("X-Request-Id", id, testkit.Refuse(status, strings.Repeat("so ", 120)+"no "+id)))
		w.do(c, http.MethodPost, "/responses", `{"model":"m","input":"go"}`)
	}
	w.do(c, http.MethodPost, "/responses", `{"model":%q,"stream":7}`, id)
	w.do(c, http.MethodGet, "/bug/"+id, "")
}

var treeOfAnID = regexp.MustCompile(`_1[stnc]([0-9a-f]{32})`)

func (w *idWatch) wantNoTreeIn(where, text string) {
	text = strings.ToLower(text)
	trees := map[string]bool{}
	for _, match := range treeOfAnID.FindAllStringSubmatch(w.told.String(), -1) {
		trees[match[1]] = true
	}
	for tree := range trees {
		for start := range len(tree) - 15 {
			if at := strings.Index(text, tree[start:start+16]); at >= 0 {
				w.t.Errorf("%s has a tree: %s", where, text[max(0, at-150):min(len(text), at+60)])
				break
			}
		}
	}
}

func TestOnlyTheClientLearnsATree(t *testing.T) {
	t.Parallel()
	chat, native := upstream.Options{API: "chat", Profile: "openrouter"}, upstream.Options{Profile: "native"}
	for name, o := range map[string]upstream.Options{
		"chat": chat, "messages": {API: "messages"}, "plain": {Profile: "openrouter"}, "native": native, "link to chat": chat, "link to native": native,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newIDWatch(t, o, strings.HasPrefix(name, "link"))
			w.router.GET("/bug/:id", w.admitted(w.admitClient, func(r *request) (rawjson.Value, error) { panic("a bug at " + r.Param("id")) }))
			c := w.client()
			response, conversation := w.create(c, `"input":"go"`).Get("id").Str(), w.do(c, http.MethodPost, "/conversations", "{}").Get("id").Str()
			w.playSuccesses(response, conversation)
			if o.API == "chat" {
				w.playTools(conversation)
			}
			w.playFailures(response)
			w.playFailures(conversation)

			w.wantNoTreeIn("what was sent", w.sent.String())
			for _, server := range []*rig{w.rig, w.far} {
				if server == nil {
					continue
				}
				w.wantNoTreeIn("the log", server.log.String())
				w.wantNoTreeIn("the metrics", server.scrape())
				for _, path := range []string{"/status", "/usage"} {
					w.wantNoTreeIn(path, string(server.mustDo(http.MethodGet, path, "").Body))
				}
			}
			thread, _ := wire.ParseID(conversation)
			wantWords(t, w.log.String(), " id=resp_…"+response[len(response)-16:], " thread="+thread.Short(), " thread=chain_…", "a bug at resp_…")
		})
	}
}

func TestACacheKeyMadeOfAnIDStaysTheSame(t *testing.T) {
	r := newRig(t, config{upstream: upstream.Options{Profile: "native"}})
	one, other := wire.NewID(wire.Conversation).String(), wire.NewID(wire.Conversation).String()
	sentFor := func(key string) string {
		r.client().Must(`"input":%q,"prompt_cache_key":%[1]q`, key)
		r.up.WantContext(t, "user: "+key) // What a model reads is never changed.
		return r.up.Last().Body.Get("prompt_cache_key").Str()
	}
	if first, again := sentFor(one), sentFor(one); first == one || first != again || first == sentFor(other) {
		t.Errorf("%s went as %s, and then as %s", one, first, again)
	}
}

func TestAKeyInThePathOfAnMCPServerStaysOutOfErrors(t *testing.T) {
	const path = "/s/NjQ3YWRmZTItSECRET/mcp"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"nothing at %s"}}`, rawjson.Value(body).Get("id").Or(rawjson.Int(0)), path)
	}))
	defer server.Close()
	for _, o := range []upstream.Options{{Profile: "native"}, {API: "chat"}} {
		r := newRig(t, config{Options: Options{LogRefusals: true}, upstream: o})
		r.up.Always(testkit.Refuse(http.StatusFailedDependency, "nothing at "+server.URL+path))
		reply := r.client().Do(http.MethodPost, "/responses", fmt.Sprintf(`{"model":"m","input":"go","tools":[{"type":"mcp","server_label":"s","server_url":%q}]}`, server.URL+path))
		if told := string(reply.Body) + r.log.String(); strings.Contains(told, "SECRET") || !strings.Contains(told, "/s/[redacted]/mcp") {
			t.Error(told)
		}
	}
}

package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A mock is a stateful endpoint that shares no code with statefuld's, with a
// model that plays along. It has everything but for its flaws.
type mock struct {
	url   string
	flaws []string

	mu     sync.Mutex
	calls  int
	stored map[string][]rawjson.Value // responses and conversations
	cached map[string][]rawjson.Value // store:false responses on sockets
	last   []rawjson.Value
}

func newMock(t *testing.T, flaws ...string) *mock {
	m := &mock{flaws: flaws, stored: map[string][]rawjson.Value{}, cached: map[string][]rawjson.Value{}}
	mux := http.NewServeMux()
	route := func(unless, pattern string, reply testkit.Reply) {
		if !m.has(unless) {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				reply(w, testkit.Request{Request: r, Body: body})
			})
		}
	}
	route("no responses", "POST /v1/responses", m.overHTTP)
	route("no socket", "GET /v1/responses", m.overSocket)
	route("no compaction", "POST /v1/responses/compact", m.compact)
	route("no conversations", "POST /v1/conversations", m.newConversation)
	route("no delete", "DELETE /v1/{kind}/{id}", m.delete)
	route("no chat", "POST /v1/chat/completions", m.chat)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

func (m *mock) has(flaw string) bool { return slices.Contains(m.flaws, flaw) }

var plantedWord = regexp.MustCompile(`heron\d+`)

// think returns the model's text or call, given all that it reads and the last of it.
func (m *mock) think(read string, last rawjson.Value) (text string, calls bool) {
	switch {
	case m.has("dull model"):
		return "Hello.", false
	case strings.Contains(string(last), "ok set to true"):
		return `{"ok":true}`, false
	case strings.Contains(string(last), "Call get_weather") && strings.Contains(read, "Gives the weather"):
		return "", true
	case strings.Contains(string(last), "What is the code word") || strings.Contains(string(last), "summary"):
		words := append([]string{"UNKNOWN"}, plantedWord.FindAllString(read, -1)...)
		return words[len(words)-1], false
	}
	return "OK", false
}

func (m *mock) refusal(body rawjson.Value) string {
	for flaw, trigger := range map[string]string{
		"refuses parents": `"previous_response_id"`, "refuses tools": `"get_weather"`, "refuses outputs": `"function_call_output"`,
		"refuses reasoning": `"type":"reasoning"`, "refuses unknown fields": unknownField, "refuses namespaces": `"type":"namespace"`,
		"refuses a limit": limitField, "refuses assistants": `"role":"assistant"`,
	} {
		if m.has(flaw) && strings.Contains(string(body), trigger) {
			return "unsupported: " + trigger
		}
	}
	return ""
}

// context returns what a request builds on, or false if that is unknown.
func (m *mock) context(body rawjson.Value, cached map[string][]rawjson.Value, onSocket bool) ([]rawjson.Value, bool) {
	parent := body.Get("previous_response_id").Str()
	id := cmp.Or(parent, body.Get("conversation").Str())
	switch {
	case m.has("guesses"):
		return m.last, true
	case id == "", parent != "" && (m.has("ignores parents") || onSocket && m.has("forgetful socket")), parent == "" && m.has("ignores conversations"):
		return nil, true
	}
	if items, ok := cached[id]; ok {
		return items, true
	}
	items, ok := m.stored[id]
	return items, ok
}

// respond returns the events of a response, or why it is refused.
func (m *mock) respond(body rawjson.Value, cached map[string][]rawjson.Value) (events []string, refusal string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier, known := m.context(body, cached, cached != nil)
	if !known {
		return nil, "previous response not found"
	} else if refusal := m.refusal(body); refusal != "" {
		return nil, refusal
	}
	m.calls++
	input := slices.Collect(body.Get("input").Elements())
	all := slices.Concat(earlier, input)
	if m.has("ignores additional_tools") {
		all = slices.DeleteFunc(all, isA(wire.AdditionalTools))
	}
	read := string(body.Get("instructions")) + string(rawjson.Array(all...))
	if !m.has("ignores tools") {
		read += string(body.Get("tools"))
	}
	output := m.output(body, read, input[len(input)-1])
	for _, item := range output {
		all = append(all, rawjson.Value(item))
	}
	id := fmt.Sprint("resp_", m.calls)
	m.keep(id, body, all, cached)
	return m.stream(id, len(read)/4, output), ""
}

func (m *mock) output(body rawjson.Value, read string, last rawjson.Value) (output []string) {
	if body.Get("generate").Kind() == 'f' && !m.has("no prewarm") {
		return nil
	}
	if !m.has("no reasoning") {
		output = append(output, `{"type":"reasoning","summary":[],"encrypted_content":"opaque"}`)
	}
	text, calls := m.think(read, last)
	if calls {
		return append(output, testkit.Call("call_1", "get_weather", `{"location":"SF"}`))
	}
	return append(output, testkit.Assistant(text))
}

func (m *mock) keep(id string, body rawjson.Value, all []rawjson.Value, cached map[string][]rawjson.Value) {
	if m.has("loses tool results") {
		all = slices.DeleteFunc(all, isA(wire.FunctionCallOutput))
	}
	if m.has("loses prewarms") && body.Get("generate").Kind() == 'f' {
		all = nil
	}
	if conversation := body.Get("conversation").Str(); conversation != "" {
		m.stored[conversation] = all
	}
	if m.last = all; body.Get("store").Kind() == 't' {
		m.stored[id] = all
	} else if cached != nil {
		cached[id] = all
	}
}

func (m *mock) stream(id string, tokens int, output []string) []string {
	events, usage := testkit.Events(output...), strings.Replace(testkit.Usage, "11", fmt.Sprint(tokens), 1)
	if m.has("no deltas") {
		events = testkit.WithoutDeltas(output...)
	}
	if m.has("no usage") {
		usage = "null"
	}
	for i := range events {
		events[i] = strings.NewReplacer("resp_up", id, testkit.Usage, usage).Replace(events[i])
	}
	return events
}

func (m *mock) overHTTP(w http.ResponseWriter, r testkit.Request) {
	if m.has("busy for parents") && r.Body.Get("previous_response_id") != nil {
		testkit.Refuse(http.StatusTooManyRequests, "slow down")(w, r)
	} else if events, refusal := m.respond(r.Body, nil); refusal != "" {
		testkit.Refuse(http.StatusBadRequest, refusal)(w, r)
	} else {
		testkit.Stream(events...)(w, r)
	}
}

func (m *mock) overSocket(w http.ResponseWriter, r testkit.Request) {
	conn, err := websocket.Accept(w, r.Request, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cached := context.WithoutCancel(r.Context()), m.cached
	if m.has("state ends with the socket") {
		cached = map[string][]rawjson.Value{}
	}
	for err == nil {
		var frame []byte
		if _, frame, err = conn.Read(ctx); err != nil {
			return
		}
		events, refusal := m.respond(frame, cached)
		if refusal != "" {
			events = []string{string(wire.ErrorFrame(wire.Errorf(http.StatusBadRequest, "refused", "%s", refusal)))}
		}
		for _, event := range events {
			err = conn.Write(ctx, websocket.MessageText, []byte(event))
		}
	}
}

func (m *mock) chat(w http.ResponseWriter, r testkit.Request) {
	messages := slices.Collect(r.Body.Get("messages").Elements())
	answer := testkit.Chunk(`{"tool_calls":[{"index":0,"id":"call_1","function":{"name":"get_weather","arguments":"{}"}}]}`)
	if text, calls := m.think(string(r.Body), messages[len(messages)-1]); !calls {
		answer = testkit.Chunk(`{"content":%q}`, text)
	}
	finish := strings.Replace(testkit.Finish("stop"), "11", fmt.Sprint(len(r.Body)/4), 1)
	testkit.Stream(testkit.Chunk(`{"reasoning_content":"Hm."}`), answer, finish, "[DONE]")(w, r)
}

func (m *mock) compact(w http.ResponseWriter, r testkit.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls++
	fmt.Fprintf(w, `{"output":[{"type":"compaction","encrypted_content":%q}]}`, plantedWord.Find(r.Body))
}

func (m *mock) newConversation(w http.ResponseWriter, _ testkit.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stored["conv_1"] = nil
	fmt.Fprint(w, `{"id":"conv_1"}`)
}

func (m *mock) delete(w http.ResponseWriter, r testkit.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.stored, r.PathValue("id"))
	fmt.Fprint(w, `{"deleted":true}`)
}

// account returns the calls that it has accepted, and how many objects it holds.
func (m *mock) account() (calls, stored int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls, len(m.stored)
}

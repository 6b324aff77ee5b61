package testkit

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Request is a call that an [Upstream] received.
type Request struct {
	*http.Request
	N    int // from 1
	Body rawjson.Value
}

// Reply answers a call.
type Reply func(http.ResponseWriter, Request)

// Upstream is a scripted, stateless model. Unless told otherwise it answers call
// N with the text "answer N", in the API that it was called by.
type Upstream struct {
	URL string

	mu       sync.Mutex
	last     Request
	script   []Reply
	fallback Reply
}

// NewUpstream starts an upstream.
func NewUpstream(t testing.TB) *Upstream {
	u := &Upstream{fallback: func(w http.ResponseWriter, r Request) { Say(fmt.Sprint("answer ", r.N))(w, r) }}
	server := httptest.NewServer(u)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	u.URL = server.URL + "/v1"
	return u
}

func (u *Upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short one is refused below
	u.mu.Lock()
	request, reply := Request{r, u.last.N + 1, body}, u.fallback
	u.last = request
	if len(u.script) > 0 {
		reply, u.script = u.script[0], u.script[1:]
	}
	u.mu.Unlock()
	if r.Method == http.MethodPost && (!rawjson.IsObject(body) || r.ContentLength != int64(len(body)) || request.Body.Get("previous_response_id") != nil) {
		reply = Refuse(http.StatusBadRequest, "the body must be a stateless JSON object, with a Content-Length")
	}
	reply(w, request)
}

// Then queues replies to the next calls.
func (u *Upstream) Then(replies ...Reply) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.script = append(u.script, replies...)
}

// ThenOnPost is [Upstream.Then] for an API whose list of models may be asked for
// first. That call gets an empty list, and the reply stays queued.
func (u *Upstream) ThenOnPost(reply Reply) {
	u.Then(func(w http.ResponseWriter, r Request) {
		if r.Method == http.MethodPost {
			reply(w, r)
			return
		}
		u.ThenOnPost(reply)
		fmt.Fprint(w, `{"data":[]}`)
	})
}

// Always sets the reply for when none is queued.
func (u *Upstream) Always(reply Reply) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.fallback = reply
}

// Last returns the latest call, or the zero one.
func (u *Upstream) Last() Request {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.last
}

// WantContext stops the test unless the latest call had this [Transcript].
func (u *Upstream) WantContext(t testing.TB, lines ...string) {
	t.Helper()
	if got := Transcript(u.Last().Body.Get("input")); !slices.Equal(got, lines) {
		t.Fatalf("the upstream got\n%.300q\nwant\n%.300q", got, lines)
	}
}

// Say answers with text.
func Say(text string) Reply {
	return func(w http.ResponseWriter, r Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/chat/completions"):
			Stream(Chunk(`{"content":%s}`, rawjson.Quote(text)), Finish("stop"), "[DONE]")(w, r)
		case strings.HasSuffix(r.URL.Path, "/messages"):
			Stream(MessageEvents(text)...)(w, r)
		default:
			Stream(Events(Assistant(text))...)(w, r)
		}
	}
}

// Refuse answers with an error.
func Refuse(status int, message string) Reply {
	return func(w http.ResponseWriter, _ Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"message":%s}}`, rawjson.Quote(message))
	}
}

// Stream answers with events.
func Stream(events ...string) Reply {
	return func(w http.ResponseWriter, _ Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, e := range events {
			fmt.Fprintf(w, "data: %s\n\n", e)
		}
		_ = http.NewResponseController(w).Flush() // the caller may have gone
	}
}

// Paused streams a message up to its first word, and the rest once resume is closed.
func Paused(text string, resume <-chan struct{}) Reply {
	const toFirstDelta = 3
	events := Events(Assistant(text))
	return func(w http.ResponseWriter, r Request) {
		Stream(events[:toFirstDelta]...)(w, r)
		select {
		case <-resume:
			Stream(events[toFirstDelta:]...)(w, r)
		case <-r.Context().Done():
		}
	}
}

// Chunk returns a Chat Completions chunk with a delta.
func Chunk(format string, args ...any) string {
	return `{"choices":[{"index":0,"delta":` + fmt.Sprintf(format, args...) + `}]}`
}

// Finish returns the chunk that ends a Chat Completions answer.
func Finish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}],"usage":{"prompt_tokens":11,"completion_tokens":7}}`
}

// MessageEvents returns the stream of a Messages answer, with a delta for each word of its text.
func MessageEvents(text string) []string {
	events := []string{
		`{"type":"message_start","message":{"id":"msg_up","type":"message","role":"assistant","content":[],"usage":{"input_tokens":11,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	}
	for word := range strings.SplitAfterSeq(text, " ") {
		if word != "" {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`, rawjson.Quote(word)))
		}
	}
	return append(events, `{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}}`, `{"type":"message_stop"}`)
}

// User returns a user message.
func User(text string) string { return string(wire.UserMessage(rawjson.Quote(text))) }

// Assistant returns an assistant message.
func Assistant(text string) string {
	return fmt.Sprintf(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]}`, rawjson.Quote(text))
}

// Call returns a function call.
func Call(callID, name, arguments string) string {
	return fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, callID, name, rawjson.Quote(arguments))
}

// Output returns the output of a function call.
func Output(callID, text string) string {
	return fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, callID, rawjson.Quote(text))
}

// Usage is what [Events] reports.
const Usage = `{"input_tokens":11,"output_tokens":7,"total_tokens":18,"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}`

// Events returns the stream of a response with these items. A message or a
// function call gets a delta for each word.
func Events(items ...string) []string {
	events := []string{`{"type":"response.created","response":{"id":"resp_up"}}`}
	var output []string
	for i, raw := range items {
		item := rawjson.Value(raw).Object().With(rawjson.Text("id", fmt.Sprint("up_", i)))
		empty, name, text := item, "", ""
		switch item.Get("type").Str() {
		case wire.Message:
			empty, name, text = item.With(rawjson.Field("content", rawjson.Value("[]"))), "output_text", TextOf(item.Get("content"))
		case wire.FunctionCall:
			empty, name, text = item.With(rawjson.Text("arguments", "")), "function_call_arguments", item.Get("arguments").Str()
		}
		events = append(events, fmt.Sprintf(`{"type":"response.output_item.added","output_index":%d,"item":%s}`, i, empty.Raw()))
		for word := range strings.SplitAfterSeq(text, " ") {
			if word != "" {
				events = append(events, fmt.Sprintf(`{"type":"response.%s.delta","item_id":"up_%d","output_index":%[2]d,"delta":%s}`, name, i, rawjson.Quote(word)))
			}
		}
		events = append(events, fmt.Sprintf(`{"type":"response.output_item.done","output_index":%d,"item":%s}`, i, item.Raw()))
		output = append(output, string(item.Raw()))
	}
	return append(events, `{"type":"response.completed","response":{"status":"completed","output":[`+strings.Join(output, ",")+`],"usage":`+Usage+`}}`)
}

// WithoutDeltas is [Events] as some gateways send them: whole items, and a thin terminal event.
func WithoutDeltas(items ...string) []string {
	var events []string
	for _, e := range Events(items...) {
		if strings.HasPrefix(e, `{"type":"response.output_item.done"`) {
			events = append(events, strings.Replace(e, ".done", ".added", 1), e)
		}
	}
	return append(events, `{"type":"response.completed","response":{"id":"resp_up","output":[],"usage":`+Usage+`}}`)
}

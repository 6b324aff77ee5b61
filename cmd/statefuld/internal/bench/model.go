package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	tokenLength = 4 // in characters
	// longestWait is how long the model waits for the client to read a delta, which statefuld may be holding back.
	longestWait = 50 * time.Millisecond
	// directPath is where the model answers at once, and counts no call.
	directPath = "/direct"
)

// A model plays the script that it was last given.
type model struct{ script atomic.Pointer[script] }

// A script is the answer to one request, and the record of the calls for it.
//
// A real model is slower than the network, so each of its deltas crosses alone. Sent in a rush,
// they would share frames and compress better. So each waits until the client has read the last.
type script struct {
	events []event
	ending []byte
	read   chan struct{} // the client has read a delta
	cut    func()        // if it is set, the first call runs it halfway through the deltas

	calls    atomic.Int64
	body     atomic.Pointer[[]byte] // of the latest call
	speaking atomic.Int64           // the nanoseconds between the first event and the ending
}

type event struct {
	data    []byte
	isDelta bool
}

func (m *model) willAnswer(items []rawjson.Value, cut func()) *script {
	s := &script{read: make(chan struct{}, 1), cut: cut}
	s.ending = fmt.Appendf(nil, "data: {\"type\":\"response.completed\",\"response\":%s}\n\n", wire.Output(items...).OneLine())
	for i, item := range items {
		s.addItem(i, item)
	}
	m.script.Store(s)
	return s
}

// streamedFields says where an item's texts are, and which events carry them. A field
// with an index is a list of parts.
var streamedFields = map[string]struct{ field, index, event string }{
	wire.Message:      {"content", "content_index", "output_text"},
	wire.Reasoning:    {"summary", "summary_index", "reasoning_summary_text"},
	wire.FunctionCall: {"arguments", "", "function_call_arguments"},
	wire.CustomCall:   {"input", "", "custom_tool_call_input"},
}

func (s *script) addItem(at int, item rawjson.Value) {
	const itemEvent = `{"type":"response.output_item.%s","output_index":%d,"item":%s}`
	kind, isStreamed := streamedFields[item.Get("type").Str()]
	head := fmt.Sprintf(`"type":"response.%s.delta","output_index":%d`, kind.event, at)
	switch {
	case !isStreamed:
		s.add(false, itemEvent, "added", at, item.OneLine())
	case kind.index == "":
		s.add(false, itemEvent, "added", at, item.Object().With(rawjson.Text(kind.field, "")).Raw().OneLine())
		s.addDeltas(head, item.Get(kind.field).Str())
	default:
		s.add(false, itemEvent, "added", at, item.Object().With(rawjson.Field(kind.field, rawjson.Value("[]"))).Raw().OneLine())
		for i, part := range slices.Collect(item.Get(kind.field).Elements()) {
			s.addDeltas(fmt.Sprintf("%s,%q:%d", head, kind.index, i), part.Get("text").Str())
		}
	}
	s.add(false, itemEvent, "done", at, item.OneLine())
}

func (s *script) addDeltas(head, text string) {
	for token := range slices.Chunk([]rune(text), tokenLength) {
		s.add(true, `{%s,"delta":%s}`, head, rawjson.Quote(string(token)))
	}
}

func (s *script) add(isDelta bool, format string, args ...any) {
	s.events = append(s.events, event{fmt.Appendf(nil, "data: "+format+"\n\n", args...), isDelta})
}

// see is told of each event that the client reads.
func (s *script) see(event rawjson.Value) {
	if bytes.HasSuffix(event.Get("type").Text(), []byte(".delta")) {
		select {
		case s.read <- struct{}{}:
		default:
		}
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 2*MaxContext)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(r.Body, 2*MaxContext)); err != nil {
		return
	}
	s, body := m.script.Load(), buffer.Bytes()
	if r.URL.Path != directPath {
		s.body.Store(&body)
		s.speak(r.Context(), w)
	}
	_, _ = w.Write(s.ending) // If the write fails, statefuld reports that to the client.
}

func (s *script) speak(ctx context.Context, w http.ResponseWriter) {
	began, wait := time.Now(), longestWait
	isCut := s.calls.Add(1) == 1 && s.cut != nil
	w.Header().Set("Content-Type", "text/event-stream")
	for i, e := range s.events {
		if isCut && i == len(s.events)/2 {
			s.cut()
		}
		_, _ = w.Write(e.data) // A caller that has gone ends ctx.
		if !e.isDelta {
			continue
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-s.read:
			wait = longestWait
		case <-time.After(wait):
			wait /= 2 // However many deltas are held back, the waits add up to little.
		case <-ctx.Done():
			return
		}
	}
	s.speaking.Store(int64(time.Since(began)))
}

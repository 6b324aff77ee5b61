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
	cut    func()        // if it is set, the first call runs it halfway through the events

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

// streamedLists says where an item's texts are, and which events carry them. Calls are
// not among them, because statefuld sends a call to Codex whole however it came.
var streamedLists = map[string]struct{ list, event string }{
	wire.Message:   {"content", "output_text"},
	wire.Reasoning: {"summary", "reasoning_summary_text"},
}

func (s *script) addItem(at int, item rawjson.Value) {
	const itemEvent = `{"type":"response.output_item.%s","output_index":%d,"item":%s}`
	kind, isStreamed := streamedLists[item.Get("type").Str()]
	opening, parts := item, []rawjson.Value(nil)
	if isStreamed {
		opening, parts = item.Object().With(rawjson.Field(kind.list, rawjson.Value("[]"))).Raw(), slices.Collect(item.Get(kind.list).Elements())
	}
	s.add(false, itemEvent, "added", at, opening.OneLine())
	for i, part := range parts {
		for token := range slices.Chunk([]rune(part.Get("text").Str()), tokenLength) {
			s.add(true, `{"type":"response.%s.delta","output_index":%d,"%s_index":%d,"delta":%s}`, kind.event, at, kind.list, i, rawjson.Quote(string(token)))
		}
	}
	s.add(false, itemEvent, "done", at, item.OneLine())
}

func (s *script) add(isDelta bool, format string, args ...any) {
	s.events = append(s.events, event{fmt.Appendf(nil, "data: "+format+"\n\n", args...), isDelta})
}

// see is told of each event that the client reads.
func (s *script) see(event rawjson.Value) {
	if bytes.HasSuffix(event.Get("type").Text(), []byte("_text.delta")) {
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
		_ = http.NewResponseController(w).Flush()
		if !e.isDelta {
			continue
		}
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

package httpapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

var apis = []string{"responses", "chat", "messages"}

// sink is an upstream that costs as little as one can.
func sink(b *testing.B, api string, deltas int) string {
	var events []string
	switch text := strings.Repeat("word ", deltas); api {
	case "responses":
		events = testkit.Events(testkit.Assistant(text))
	case "messages":
		events = testkit.MessageEvents(text)
	case "chat":
		events = append(slices.Repeat([]string{testkit.Chunk(`{"content":"word "}`)}, deltas), testkit.Finish("stop"), "[DONE]")
	}
	reply := []byte("data: " + strings.Join(events, "\n\ndata: ") + "\n\n")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err == nil {
			testkit.Write(w, reply)
		}
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// finish reads a turn without looking into it, and returns its id.
func finish(b *testing.B, c *testkit.Client) string {
	for {
		_, event, err := c.Conn.Read(b.Context())
		testkit.Must(b, err)
		if bytes.HasPrefix(event, []byte(`{"type":"response.completed"`)) {
			return rawjson.Value(event).Get("response", "id").Str()
		} else if (testkit.Turn{event}).Status() != "" {
			b.Fatalf("%.300s", event)
		}
	}
}

// thread returns the items and the tools of a made-up thread, each joined by commas.
func thread(kib, toolCount int) (items, tools string) {
	text := strings.Repeat("\tif name := \"value\"; name != other {\n", 100)
	var history, list []string
	for i := range kib / 4 {
		history = append(history, testkit.Call(fmt.Sprint("call", i), "tool0", `{"cmd":"cat"}`), testkit.Output(fmt.Sprint("call", i), text[:3500]))
	}
	for i := range toolCount {
		list = append(list, fmt.Sprintf(`{"type":"function","name":"tool%d","description":%s,"parameters":{"type":"object","properties":`+
			`{"path":{"type":"string","description":%[3]s},"depth":{"type":"integer","description":%[3]s}},"required":["path"]}}`,
			i, rawjson.Quote(text[:450]), rawjson.Quote(text[:130])))
	}
	return strings.Join(history, ","), strings.Join(list, ",")
}

// BenchmarkTurn shows an incremental turn on Redis, with its client and upstream
// in the same process, beside a direct post of the full body. Like Codex, the client
// sends all of its tools with each turn, and asks not to have them echoed.
func BenchmarkTurn(b *testing.B) {
	for _, shape := range []struct{ kib, tools int }{{100, 17}, {1 << 10, 17}, {10 << 10, 17}, {100 << 10, 17}, {100, 170}} {
		name := fmt.Sprintf("context=%dKiB/tools=%d/", shape.kib, shape.tools)
		items, tools := thread(shape.kib, shape.tools)
		b.Run(name+"direct", func(b *testing.B) {
			c, body := testkit.NewClient(b, sink(b, "responses", 5), "k"), fmt.Sprintf(`{"input":[%s],"tools":[%s]}`, items, tools)
			for b.Loop() {
				c.Do(http.MethodPost, "/responses", body)
			}
		})
		for _, api := range apis {
			b.Run(name+api, func(b *testing.B) {
				c := serve(b, sink(b, api, 5), config{store: testkit.NewRedis(b).URL, upstream: upstream.Options{API: api, CacheSize: 256 << 20}}).client()
				c.Plain = true
				c.Header.Set("Originator", "codex")
				c.Header.Set("X-Codex-Exclude", "tools")
				c.Send(`"store":false,"input":[%s]`, items)
				root := finish(b, c)
				b.ReportAllocs()
				for b.Loop() {
					c.Send(`"store":false,"previous_response_id":%q,"input":"on","tools":[%s]`, root, tools)
					finish(b, c)
				}
			})
		}
	}
}

// BenchmarkRelay shows a delta's way from the upstream to a socket's client.
func BenchmarkRelay(b *testing.B) {
	for _, api := range apis {
		for _, deltas := range []int{5_000, 50_000} {
			b.Run(fmt.Sprintf("%s/deltas=%d", api, deltas), func(b *testing.B) {
				c := serve(b, sink(b, api, deltas), config{upstream: upstream.Options{API: api}}).client()
				b.ReportAllocs()
				for b.Loop() {
					c.Send(`"store":false,"input":"go"`)
					finish(b, c)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*deltas), "ns/delta")
			})
		}
	}
}

package codex

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestWhatARequestSays(t *testing.T) {
	const compaction = `{"request_kind":"compaction"}`
	inFields := rawjson.Value(fmt.Sprintf(`{"client_metadata":{"thread_id":"field","x-codex-turn-metadata":%q}}`, compaction)).Object()
	for _, c := range []struct {
		header     http.Header
		fields     rawjson.Object
		thread     string
		compaction bool
	}{
		{http.Header{"Thread-Id": {"header"}}, inFields, "", false},
		{http.Header{"Originator": {"x"}, "Thread-Id": {"header"}}, inFields, "header", true},
		{http.Header{"Originator": {"x"}, "Session-Id": {"session"}}, inFields, "field", true},
		{http.Header{"Originator": {"x"}, "Session-Id": {"session"}}, nil, "session", false},
		{http.Header{"Originator": {"x"}, "X-Codex-Turn-Metadata": {compaction}}, nil, "", true},
	} {
		if n := NeedsOf(c.header, c.fields); n.Thread != c.thread || n.Summary != c.compaction {
			t.Errorf("%v: %+v", c.header, n)
		}
	}
}

func TestThreadsAreKeptApartAndForgotten(t *testing.T) {
	var threads Threads
	key, now := keyOf("ab", "c"), time.Now()
	threads.failed(key, now)
	if n := threads.failed(keyOf("a", "bc"), now); n != 1 {
		t.Errorf("another tenant's first failure counted as %d", n)
	}
	if n := threads.failed(key, now.Add(maxDelay)); n != 2 {
		t.Errorf("a retry after the longest delay counted as %d", n)
	}
	if n := threads.failed(key, now.Add(time.Hour)); n != 1 {
		t.Errorf("a failure an hour later counted as %d", n)
	}
	for i := range maxThreads {
		threads.failed(keyOf("a", fmt.Sprint(i)), now)
	}
	if n := threads.troubles.Len(); n != maxThreads {
		t.Errorf("%d threads are remembered", n)
	}
}

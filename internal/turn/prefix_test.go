package turn

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// wantPrefix runs a turn, checks what its log line says has changed, and returns the response's id.
func (r *rig) wantPrefix(t *testing.T, header http.Header, changed, format string, args ...any) string {
	t.Helper()
	var log bytes.Buffer
	r.Logger = slog.New(slog.NewTextHandler(&log, nil))
	call := r.call(fmt.Sprintf(format, args...))
	call.Header = header
	reply, _ := r.Run(t.Context(), call) // Some are meant to fail.
	if got := strings.TrimPrefix(regexp.MustCompile(`prefix_changed=\w+`).FindString(log.String()), "prefix_changed="); got != changed {
		t.Errorf("want %q in %s", changed, &log)
	}
	return reply.Get("id").Str()
}

func TestAChangedPrefixIsToldOnceItReachesAModel(t *testing.T) {
	r := newRig(t, upstream.Options{API: "chat"})
	const next = `{"model":%q,"previous_response_id":%q,"input":"go"%s}`
	id := r.wantPrefix(t, nil, "", `{"model":"m","input":"go"}`)
	id = r.wantPrefix(t, nil, "", next, "n", id, `,"generate":false`)
	r.up.Then(testkit.Refuse(http.StatusTooManyRequests, "later"))
	r.wantPrefix(t, nil, "", next, "n", id, "")
	id = r.wantPrefix(t, nil, "model", next, "n", id, "")
	id = r.wantPrefix(t, nil, "", next, "n", id, "")
	r.wantMetric(t, `prefix_changes_total{part="model"} 1`)
	r.wantPrefix(t, nil, "tools", `{"model":"n","previous_response_id":%q,"input":[%s,%s]}`, id,
		`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"f"}]}`, testkit.User("go"))
}

func TestAShortenedContextIsAChangeOfItems(t *testing.T) {
	for _, field := range []string{`"truncation":"auto"`, `"context_management":[{"type":"compaction"}]`} {
		r := newRig(t, upstream.Options{API: "chat"})
		const next = `{"model":"m","previous_response_id":%q,"input":%q,%s}`
		id := r.wantPrefix(t, nil, "", `{"model":"m","input":"go"}`)
		for i := range 6 {
			id = r.wantPrefix(t, nil, "", next, id, fmt.Sprint(i, strings.Repeat(" word", 500)), field)
		}
		r.up.Then(testkit.Refuse(http.StatusBadRequest, "The request exceeds the context window."))
		id = r.wantPrefix(t, nil, "items", next, id, "go", field)
		r.wantPrefix(t, nil, "", next, id, "on", field)
	}
}

func TestCodexsThreadsAreComparedApart(t *testing.T) {
	r := newRig(t, upstream.Options{API: "chat"})
	of := func(thread, kind string) http.Header {
		return http.Header{"Originator": {"codex"}, "Session-Id": {"s"}, "Thread-Id": {thread}, "X-Codex-Turn-Metadata": {`{"request_kind":"` + kind + `"}`}}
	}
	const whole = `{"model":"m","store":false,"tools":[{"type":"function","name":%q}],"input":[%s]}`
	longer := testkit.User("a") + "," + testkit.Assistant("A") + "," + testkit.User("b")
	r.wantPrefix(t, of("main", "turn"), "", whole, "f", testkit.User("a"))
	r.wantPrefix(t, of("sub", "turn"), "", whole, "g", testkit.User("task"))
	r.wantPrefix(t, of("main", "turn"), "", whole, "f", longer)
	r.wantPrefix(t, of("main", "compaction"), "tools", `{"model":"m","store":false,"input":[%s]}`, longer)
	r.wantPrefix(t, of("main", "turn"), "items", whole, "f", testkit.User("summary"))
}

package httpapi

import (
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

type (
	hidingWriter     struct{ http.ResponseWriter }
	unwrappingWriter struct{ http.ResponseWriter }
	flushingWriter   struct{ http.ResponseWriter }
	// A hopefulWriter passes on a flush that the writer inside may not know.
	hopefulWriter struct{ flushingWriter }
)

func (w unwrappingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
func (w hopefulWriter) Unwrap() http.ResponseWriter    { return w.ResponseWriter }
func (w flushingWriter) Flush()                        { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func wrapping(wrap func(http.ResponseWriter) http.ResponseWriter) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(wrap(w), r) })
	}
}

func TestBehindMiddleware(t *testing.T) {
	type writer = http.ResponseWriter
	for name, c := range map[string]struct {
		middleware       func(http.Handler) http.Handler
		streams, sockets bool
	}{
		"hiding":             {middleware: wrapping(func(w writer) writer { return hidingWriter{w} })},
		"hopeful and hiding": {middleware: wrapping(func(w writer) writer { return hopefulWriter{flushingWriter{hidingWriter{w}}} })},
		"timeout":            {middleware: func(h http.Handler) http.Handler { return http.TimeoutHandler(h, testkit.Patience, "") }},
		"flushing":           {wrapping(func(w writer) writer { return flushingWriter{w} }), true, false},
		"unwrapping":         {wrapping(func(w writer) writer { return unwrappingWriter{w} }), true, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config{middleware: c.middleware})
			if status := r.client().Dial(); status != http.StatusSwitchingProtocols == c.sockets {
				t.Errorf("the handshake got %d", status)
			}
			if !c.sockets {
				wantWords(t, r.log.String(), "status=426 code=websocket_unsupported", "Unwrap()")
			}
			wantStream(t, r, c.streams, "POST", "/responses", `{"model":"m","input":"go","stream":true}`)
			wantStream(t, r, c.streams, "POST", "/responses", `{"model":"m","input":"go","stream":true,"background":true}`)
			if !c.streams && r.up.Last().N > 0 {
				t.Error("the model was called")
			}
			id := r.mustDo("POST", "/responses", `{"model":"m","input":"go","background":true}`).Body.Get("id").Str()
			wantStream(t, r, c.streams, "GET", "/responses/"+id+"?stream=true", "")
			wantWords(t, string(r.mustDo("POST", "/responses", hello).Body), `"completed"`)
			r.mustDo("POST", "/responses/compact", `{"model":"m","input":"go","stream":true}`)
			for _, path := range []string{"/responses/" + id, "/status", "/usage"} {
				r.mustDo("GET", path, "")
			}
		})
	}
}

func wantStream(t *testing.T, r *rig, works bool, method, path, body string) {
	t.Helper()
	reply := r.client().Do(method, path, body)
	switch {
	case !works:
		wantWords(t, string(reply.Body)+reply.Header.Get("X-Should-Retry"), "streaming_unsupported", "Unwrap()", "}false")
	case reply.Turn().Status() != "completed":
		t.Errorf("%s: %d %s", path, reply.Status, reply.Body)
	}
}

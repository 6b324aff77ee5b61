package apiclient

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/ws"
)

func serve(t *testing.T, handler http.HandlerFunc) (*Client, *httptest.Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	header := http.Header{"Host": {"llm.example.com"}}
	return &Client{Transport: server.Client().Transport, MaxBody: 1 << 20, Header: header, SocketHeader: header}, server
}

func TestBothTransportsFailAlike(t *testing.T) {
	c, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/for/"+r.Host, http.StatusTemporaryRedirect) //nolint:gosec // It is a test server.
	})
	want := func(kind failure.Kind, words string) {
		t.Helper()
		_, overHTTP := c.Fetch(t.Context(), http.MethodGet, server.URL+"?key=secret", nil)
		_, onSocket := c.Dial(t.Context(), server.URL+"?key=secret", false)
		for _, err := range []error{overHTTP, onSocket} {
			if f, ok := errors.AsType[*failure.Upstream](err); !ok || f.Kind != kind || !strings.Contains(f.Message, words) || strings.Contains(f.Message, "secret") {
				t.Errorf("got %#v, want a failure of kind %s that says %q", err, kind, words)
			}
		}
	}
	want(failure.Broken, "/for/llm.example.com")
	server.Close()
	want(failure.Unreachable, "")
}

func TestASocketCompressesOnlyIfAsked(t *testing.T) {
	message := `{"type":"response.create","input":"` + strings.Repeat("word ", 20_000) + `"}`
	wireSizes := make(chan int64, 1)
	c, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		ws.Serve(w, r, ws.Options{Create: func(_ context.Context, r ws.Request) error {
			wireSizes <- r.WireSize
			return r.Send([][]byte{r.Frame})
		}})
	})
	for _, deflate := range []bool{false, true} {
		s, err := c.Dial(t.Context(), server.URL, deflate)
		testkit.Must(t, err)
		testkit.Must(t, s.Send(t.Context(), []byte(message)))
		echo, err := s.Next(t.Context())
		testkit.Must(t, err)
		if size := <-wireSizes; string(echo) != message || (size < 1000) != deflate || (s.deflater != nil) != deflate {
			t.Errorf("with deflate %v, %d bytes were sent, and %d came back", deflate, size, len(echo))
		}
		s.Close()
	}
}

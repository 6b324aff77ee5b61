package link

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// failureOfSend sends a request with no context to a far side that answers with some events, one at a time.
func failureOfSend(t *testing.T, events ...string) *failure.Upstream {
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, err = conn.Read(r.Context())
		for i := 0; i < len(events) && err == nil; i++ {
			time.Sleep(time.Millisecond)
			err = conn.Write(r.Context(), websocket.MessageText, []byte(events[i]))
		}
		_, _, _ = conn.Read(r.Context()) // It waits for the near side to hang up.
	}))
	defer far.Close()
	base, err := baseurl.Parse(far.URL)
	testkit.Must(t, err)
	l := newAPI(endpoint.APIConfig{Endpoint: endpoint.New(endpoint.Config{
		Base: base, IdleTimeout: testkit.Patience, MaxEventSize: 1 << 20, Drains: &sync.WaitGroup{}, Keys: []string{"sk-the-secret-key"},
	})})
	defer l.(endpoint.Closer).Close()
	a, err := l.Send(t.Context(), &endpoint.Heads{Request: http.Header{}}, &lower.Encoded{Unwritten: &lower.Request{}})
	f, failed := errors.AsType[*failure.Upstream](err)
	if !failed {
		t.Fatalf("got %v and %v", a, err)
	}
	return f
}

func TestAFailureRightAfterTheStartIsARefusal(t *testing.T) {
	defer func(usual time.Duration) { refusalGrace = usual }(refusalGrace)
	refusalGrace = testkit.Patience
	f := failureOfSend(t, `{"type":"response.created"}`,
		`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Slow down, sk-the-secret-key."}}}`)
	if f.Kind != failure.RateLimited || f.Unsent || strings.Contains(f.Message, "secret") {
		t.Errorf("got %+v", f)
	}
}

func TestAFarSideThatIsShuttingDownIsWaitedFor(t *testing.T) {
	if f := failureOfSend(t, string(wire.ErrorFrame(wire.ShuttingDown()))); !f.Unsent {
		t.Errorf("got %+v", f)
	}
}

func TestEventsBeforeAnAnswerAreBounded(t *testing.T) {
	if f := failureOfSend(t, slices.Repeat([]string{`{"type":"noise"}`}, 2*maxPrelude)...); f.Kind != failure.Broken {
		t.Errorf("got %+v", f)
	}
}

package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestHandshake(t *testing.T) {
	seen := make(chan *http.Request, 1)
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- r
		farSide(w, r)
	})
	header := http.Header{"Host": {"llm.example.com"}, "X-Team": {"blue"}}
	ctx, cancel := context.WithCancel(t.Context())
	c, err := poolFor(t, strings.Replace(base, "//", "//ann:password@", 1)+"/v1/?version=2").Get(ctx, "", header, 0)
	must(t, err)
	defer c.Close()
	cancel() // The socket outlives the turn that opened it.
	wantEcho(t, c, request(1, 10))

	r := <-seen
	user, _, _ := r.BasicAuth()
	got := fmt.Sprint([]string{r.Host, r.RequestURI, user, r.Header.Get("X-Team"), r.Header.Get("Sec-WebSocket-Protocol"), r.Header.Get("Sec-WebSocket-Extensions")})
	if got != "[llm.example.com /v1/responses?version=2 ann blue statefuld.zstd.v2,statefuld.zstd.v1 permessage-deflate]" || len(header) != 2 {
		t.Errorf("the handshake had %s, and the caller's header is now %v", got, header)
	}
}

func TestRefusedHandshakes(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for _, c := range []struct {
		status      int
		body, words string
		kind        failure.Kind
	}{
		{401, `{"error":{"message":"Wrong key ` + secret + `"}}`, "Wrong key [redacted]", failure.Refused},
		{429, `{"pad":"` + strings.Repeat("x", 4000) + `","error":{"code":"insufficient_quota","message":"Pay up"}}`, "Pay up", failure.QuotaSpent},
		{503, `<h1>Back soon</h1>`, "Back soon", failure.Overloaded},
		{307, "", "points to", failure.Broken},
		{200, "<html>", "opened no WebSocket", failure.Broken},
		{101, "", "handshake is not valid", failure.Broken},
	} {
		p := poolFor(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.Header().Set("Retry-After", "70")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})+"?key="+secret)
		_, err := p.Get(t.Context(), "", nil, 0)
		f := wantFailure(t, err, c.kind, c.words)
		if c.status >= 400 && (f.Status != c.status || f.Delay != 70*time.Second) || f.Unsent {
			t.Errorf("status %d gave %#v", c.status, f)
		}
	}
}

func TestFailedDials(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(farSide))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, c := range []struct {
		base, words string
		patience    time.Duration
		unsent      bool
	}{
		{"http://" + testkit.FreeAddr(t), "refused", time.Minute, true},
		{serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "EOF", time.Minute, true},
		{serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), "no answer came within 50ms", 50 * time.Millisecond, true},
		{untrusted.URL, "certificate", time.Minute, false},
	} {
		p := poolFor(t, c.base+"?key="+secret)
		p.timing.dial = c.patience
		_, err := p.Get(t.Context(), "", nil, 0)
		if f := wantFailure(t, err, failure.Unreachable, c.words); f.Unsent != c.unsent {
			t.Errorf("%v: Unsent is %v", f, f.Unsent)
		}
	}
}

var errCallerLeft = errors.New("the caller left")

func TestTheCallerEndsADial(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	p := poolFor(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel(errCallerLeft)
		<-r.Context().Done()
	}))
	if _, err := p.Get(ctx, "", nil, 0); !errors.Is(err, errCallerLeft) {
		t.Errorf("got %v", err)
	}
}

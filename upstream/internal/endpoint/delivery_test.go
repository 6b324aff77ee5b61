package endpoint

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func endpointAt(t *testing.T, address string) *Endpoint {
	base, err := url.Parse(address + "/v1")
	testkit.Must(t, err)
	e := New(Config{Drains: &sync.WaitGroup{}, Base: base, IdleTimeout: testkit.Patience, MaxEventSize: 1 << 20})
	t.Cleanup(func() {
		e.Drains.Wait()
		e.CloseIdle()
	})
	return e
}

// start starts a server, with TLS if asked, and returns an endpoint that trusts it.
func start(t *testing.T, server *httptest.Server, secure bool) *Endpoint {
	t.Cleanup(server.Close)
	if !secure {
		server.Start()
		return endpointAt(t, server.URL)
	}
	server.StartTLS()
	e := endpointAt(t, server.URL)
	e.http.Transport.(*http.Transport).TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	return e
}

// post makes a call and reads its reply to the end. It returns the failure, or nil.
func post(t *testing.T, e *Endpoint, trace *httptrace.ClientTrace) *failure.Upstream {
	t.Helper()
	var content, list rawjson.Body
	content.Open(nil, "input")
	content.Close(&list)
	ctx := t.Context()
	if trace != nil {
		ctx = httptrace.WithClientTrace(ctx, trace)
	}
	events, err := e.Stream(ctx, "responses", &Heads{Request: http.Header{}}, &content)
	if failed, ok := errors.AsType[*failure.Upstream](err); ok {
		return failed
	}
	testkit.Must(t, err)
	events.Close()
	e.Drains.Wait()
	return nil
}

// tally counts what reaches a server.
type tally struct{ calls, opened, closed atomic.Int32 }

func (n *tally) server(keepAlive string) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n.calls.Add(1)
		w.Header().Set("Keep-Alive", keepAlive)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			n.opened.Add(1)
		}
		if state == http.StateClosed {
			n.closed.Add(1)
		}
	}
	return server
}

// An answer is what a scripted HTTP/2 server does with a whole request.
type answer func(f *http2.Framer, stream uint32) error

func resetWith(code http2.ErrCode) answer {
	return func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, code) }
}

func goAway(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) }

func succeed(f *http2.Framer, stream uint32) error {
	const status200 = 0x88 // in HPACK's static table
	return f.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true})
}

// scriptedHTTP2 gives its answers in order, and then repeats the last.
func scriptedHTTP2(sends *atomic.Int32, answers []answer) *httptest.Server {
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface))) // A failure shows in the next read.
		framer := http2.NewFramer(conn, conn)
		for err := framer.WriteSettings(); err == nil; {
			var frame http2.Frame
			frame, err = framer.ReadFrame()
			if data, ok := frame.(*http2.DataFrame); ok && data.StreamEnded() {
				err = answers[min(int(sends.Add(1)), len(answers))-1](framer, data.StreamID)
			}
		}
	}}
	return server
}

func TestOnlyAnUnreadRequestIsSentAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers []answer
		sends   int32
		fails   bool
	}{
		"protocol error":    {[]answer{resetWith(http2.ErrCodeProtocol), succeed}, 1, true},
		"internal error":    {[]answer{resetWith(http2.ErrCodeInternal), succeed}, 1, true},
		"refused once":      {[]answer{resetWith(http2.ErrCodeRefusedStream), succeed}, 2, false},
		"going away once":   {[]answer{goAway, succeed}, 2, false},
		"always going away": {[]answer{goAway}, maxSends, true},
	} {
		t.Run(name, func(t *testing.T) {
			var sends atomic.Int32
			failed := post(t, start(t, scriptedHTTP2(&sends, c.answers), true), nil)
			if sends.Load() != c.sends || (failed != nil) != c.fails || c.fails && failed.Unsent {
				t.Errorf("%d sends gave %#v", sends.Load(), failed)
			}
		})
	}
}

func TestConnectionThatClosesBeforeTheWriteLosesNoCall(t *testing.T) {
	t.Parallel()
	var n tally
	server := n.server("")
	e := start(t, server, false)
	closeKept := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) {
		if conn.Reused {
			server.CloseClientConnections()
			testkit.Eventually(t, "the transport closes its end", func() bool { return conn.Conn.SetDeadline(time.Time{}) != nil })
		}
	}}
	const calls = 20
	for range calls {
		if failed := post(t, e, closeKept); failed != nil {
			t.Fatal(failed)
		}
	}
	if n.calls.Load() != calls {
		t.Errorf("%d calls arrived, want %d", n.calls.Load(), calls)
	}
}

func TestKeepAliveHintIsHonoured(t *testing.T) {
	t.Parallel()
	for _, secure := range []bool{false, true} {
		for hint, connections := range map[string]int32{"timeout=0": 3, "timeout=5, max=100": 1, "": 1} {
			var n tally
			e := start(t, n.server(hint), secure)
			for range 3 {
				if failed := post(t, e, nil); failed != nil {
					t.Fatal(failed)
				}
			}
			if n.calls.Load() != 3 || n.opened.Load() != connections {
				t.Errorf("%q, TLS %v: %d calls on %d connections", hint, secure, n.calls.Load(), n.opened.Load())
			}
		}
	}
}

func TestKeepAliveHintHasAMargin(t *testing.T) {
	for hint, want := range map[string]time.Duration{
		"timeout=3": 2 * time.Second, "max=9,Timeout = 1": time.Second / 2, "timeout=99999999999999999999": 65534 * time.Second,
		"max=9": -1, "timeout=soon": -1, "read-timeout=1": -1,
	} {
		var k keepAlive
		k.limit.Store(new(time.Duration(-1)))
		k.learn(http.Header{"Keep-Alive": {hint}})
		if got := *k.limit.Load(); got != want {
			t.Errorf("%q: got %v, want %v", hint, got, want)
		}
	}
}

func TestHTTP2OutlivesAnIdleHTTP1Connection(t *testing.T) {
	t.Parallel()
	var one, two tally
	server := two.server("")
	server.EnableHTTP2 = true
	http1, h2 := start(t, one.server(""), true), start(t, server, true)
	for _, e := range []*Endpoint{http1, h2} {
		e.http.Transport.(*http.Transport).IdleConnTimeout /= 40
	}
	_, _ = post(t, h2, nil), post(t, http1, nil)
	testkit.Eventually(t, "the HTTP/1 connection is closed", func() bool { return one.closed.Load() == 1 })
	if failed := post(t, h2, nil); failed != nil || two.opened.Load() != 1 {
		t.Errorf("HTTP/2 took %d connections, and gave %v", two.opened.Load(), failed)
	}
}

func TestUnsent(t *testing.T) {
	t.Parallel()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	untrusted, noHandshake := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	noHandshake.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) { return nil, hello.Conn.Close() }}
	for _, server := range []*httptest.Server{untrusted, noHandshake} {
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
	}
	for address, want := range map[string]bool{"http://" + testkit.FreeAddr(t): true, noHandshake.URL: true, untrusted.URL: false, hangsUp.URL: false} {
		if failed := post(t, endpointAt(t, address), nil); failed == nil || failed.Kind != failure.Unreachable || failed.Unsent != want {
			t.Errorf("got %#v, want Unsent %v", failed, want)
		}
	}
}

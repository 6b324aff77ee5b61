package ws

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// serveInMemory is serve for a synctest bubble. Its one connection has no buffer.
func serveInMemory(t *testing.T, o Options) (*testkit.Client, <-chan struct{}) {
	served, listener := make(chan struct{}), make(pipeListener)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Serve(w, r, o)
		close(served)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		wait(t, served, "Serve returns")
		_ = server.Close()
	})
	c := testkit.NewClient(t, "http://in-memory", "key")
	c.HTTP.Transport = &http.Transport{DialContext: listener.dial}
	return c, served
}

type pipeListener chan net.Conn

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l <- server
	return client, nil
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, isOpen := <-l; isOpen {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

// dialRaw opens a socket whose frames the test writes and reads by itself.
func dialRaw(t *testing.T, c *testkit.Client) (net.Conn, *bufio.Reader) {
	conn, err := c.HTTP.Transport.(*http.Transport).DialContext(t.Context(), "", "")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(time.Hour)))
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
	testkit.Must(t, err)
	reader := bufio.NewReader(conn)
	reply, err := http.ReadResponse(reader, nil)
	testkit.Must(t, err)
	testkit.Must(t, reply.Body.Close())
	return conn, reader
}

// clientFrame returns a short frame with a mask of zeros.
func clientFrame(kind wsconn.Kind, payload string) []byte {
	return append([]byte{byte(kind), 0x80 | byte(len(payload)), 0, 0, 0, 0}, payload...)
}

func readUntil(t *testing.T, r *bufio.Reader, text string) {
	t.Helper()
	for seen := ""; !strings.HasSuffix(seen, text); {
		c, err := r.ReadByte()
		if err != nil {
			t.Fatalf("waiting for %q: %v", text, err)
		}
		seen = seen[max(0, len(seen)-len(text)):] + string([]byte{c})
	}
}

func TestHalfAMessageIsDroppedDespitePongs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, served := serveInMemory(t, Options{Create: echo})
		conn, reader := dialRaw(t, c)
		go func() { _, _ = io.Copy(io.Discard, reader) }() // A client that left the pings unread would be dropped for that.
		_, err := conn.Write(clientFrame(wsconn.Text, `{"type":`))
		for giveUp := time.Now().Add(10 * stallTimeout); err == nil; time.Sleep(stallTimeout / 10) {
			if time.Now().After(giveUp) {
				t.Fatal("the socket is still open")
			}
			_, err = conn.Write(clientFrame(wsconn.Pong, ""))
		}
		wait(t, served, "the client is dropped")
	})
}

func TestSlowUploadAndIdleSocketAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := serveInMemory(t, Options{Create: echo})
		conn, reader := dialRaw(t, c)
		frame := clientFrame(wsconn.Text|wsconn.Final, `{"type":"response.create","input":"slow"}`)
		go func() { // If a write fails, so does the reading below.
			for _, b := range frame {
				time.Sleep(stallTimeout / 25)
				_, _ = conn.Write([]byte{b})
			}
			time.Sleep(stallTimeout * 5 / 4)
			_, _ = conn.Write(frame)
		}()
		readUntil(t, reader, `"slow"`)
		readUntil(t, reader, `"slow"`)
	})
}

func TestPingDuringSlowWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const libraryPatience, size = 5 * time.Second, 1 << 20
		c, _ := serveInMemory(t, Options{Create: func(_ context.Context, r Request) error {
			return r.Send([][]byte{fmt.Appendf(nil, `{"x":"%s"}`, strings.Repeat("x", size))})
		}})
		conn, reader := dialRaw(t, c)
		_, err := conn.Write(clientFrame(wsconn.Text|wsconn.Final, `{"type":"response.create"}`))
		testkit.Must(t, err)
		readUntil(t, reader, `{"x":"`)
		_, err = conn.Write(clientFrame(wsconn.Ping, "hello"))
		testkit.Must(t, err)
		const pieces = 64
		for range pieces {
			time.Sleep(libraryPatience * 5 / 4 / pieces)
			_, err := reader.Discard(size / pieces)
			testkit.Must(t, err)
		}
		readUntil(t, reader, "\x8a\x05hello")
	})
}

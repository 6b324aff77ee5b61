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
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// dialRaw opens a socket whose frames the test writes and reads by itself.
func dialRaw(t *testing.T, url string) (net.Conn, *bufio.Reader) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(url, "http://"))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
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
func clientFrame(first byte, payload string) []byte {
	return append([]byte{first, 0x80 | byte(len(payload)), 0, 0, 0, 0}, payload...)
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
	t.Parallel()
	c, served := serve(t, Options{Create: echo})
	conn, _ := dialRaw(t, c.URL)
	_, err := conn.Write(clientFrame(0x01, `{"type":`))
	for giveUp := time.Now().Add(10 * stallTimeout); err == nil; time.Sleep(stallTimeout / 10) {
		if time.Now().After(giveUp) {
			t.Fatal("the socket is still open")
		}
		_, err = conn.Write(clientFrame(pongFrame, ""))
	}
	wait(t, served, "the client is dropped")
}

func TestSlowUploadAndIdleSocketAreKept(t *testing.T) {
	t.Parallel()
	c, _ := serve(t, Options{Create: echo})
	conn, reader := dialRaw(t, c.URL)
	frame := clientFrame(0x81, `{"type":"response.create","input":"slow"}`)
	for _, b := range frame {
		time.Sleep(stallTimeout / 25)
		_, err := conn.Write([]byte{b})
		testkit.Must(t, err)
	}
	readUntil(t, reader, `"slow"`)
	time.Sleep(stallTimeout * 5 / 4)
	_, err := conn.Write(frame)
	testkit.Must(t, err)
	readUntil(t, reader, `"slow"`)
}

func TestPingDuringSlowWrite(t *testing.T) {
	t.Parallel()
	const libraryPatience, size = 5 * time.Second, 96 << 20
	c, _ := serve(t, Options{Create: func(_ context.Context, r Request) error {
		return r.Send([][]byte{fmt.Appendf(nil, `{"x":"%s"}`, strings.Repeat("x", size))})
	}})
	conn, reader := dialRaw(t, c.URL)
	_, err := conn.Write(clientFrame(0x81, `{"type":"response.create"}`))
	testkit.Must(t, err)
	readUntil(t, reader, `{"x":"`)
	_, err = conn.Write(clientFrame(pingFrame, "hello"))
	testkit.Must(t, err)
	const pieces = 64
	for range pieces {
		time.Sleep(libraryPatience * 5 / 4 / pieces)
		_, err := reader.Discard(size / pieces)
		testkit.Must(t, err)
	}
	readUntil(t, reader, "\x8a\x05hello")
}

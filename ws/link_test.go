package ws

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// serveRecords returns a client under the second subprotocol, and a function that sends a record.
func serveRecords(t *testing.T, o Options) (*zstdClient, func(op wsconn.Op, lane uint64, data string)) {
	c, writer := &zstdClient{t: t}, wsconn.NewRecordWriter(wsconn.Client)
	c.Client, _ = serve(t, o)
	conn, _, err := websocket.Dial(t.Context(), c.URL, &websocket.DialOptions{HTTPClient: c.HTTP, Subprotocols: wsconn.Subprotocols()}) //nolint:bodyclose // Dial does
	testkit.Must(t, err)
	c.Conn = conn
	return c, func(op wsconn.Op, lane uint64, data string) {
		testkit.Must(t, conn.Write(t.Context(), websocket.MessageBinary, writer.Encode(wsconn.Record{Op: op, Lane: lane, Data: []byte(data)})))
	}
}

func TestAWrongRecordClosesTheSocket(t *testing.T) {
	for _, wrong := range []struct {
		op          wsconn.Op
		data, words string
	}{
		{wsconn.Patch, "x", "only a server"},
		{wsconn.Credit, "", "no amount"},
		{wsconn.Thread, "Authorization=other", "not valid"},
		{wsconn.Thread, "Thread-Id=a%0Ab", "not valid"},
		{wsconn.Thread, "%", "not valid"},
	} {
		c, send := serveRecords(t, Options{Create: echo})
		send(wrong.op, 0, wrong.data)
		c.wantClose(websocket.StatusInvalidFramePayloadData, wrong.words)
	}
}

func TestLanesAreBoundedAndGiveBackTheirRoom(t *testing.T) {
	var held atomic.Int64
	c, send := serveRecords(t, Options{Create: echo, Meter: func(message io.Reader) (io.Reader, func()) {
		held.Add(1)
		return message, func() { held.Add(-1) }
	}})
	wantHeld := func(n int64) {
		testkit.Eventually(t, "the room is as wanted", func() bool { return held.Load() == n })
	}
	for lane := range uint64(wsconn.MaxLanes) {
		send(wsconn.Piece, lane, "{")
	}
	wantHeld(wsconn.MaxLanes)
	send(wsconn.HangUp, 3, "")
	wantHeld(wsconn.MaxLanes - 1)
	send(wsconn.Piece, 100, "{")
	wantHeld(wsconn.MaxLanes)
	send(wsconn.Piece, 101, "{")
	c.wantClose(websocket.StatusInvalidFramePayloadData, "more than 64 lanes")
	wantHeld(0)
}

func TestPiecesOfLanesMixAndLimitsApplyToEach(t *testing.T) {
	c, send := serveRecords(t, Options{Create: echo, MaxMessageSize: 1000})
	var reader wsconn.RecordReader
	want := func(lane uint64, words string) {
		_, message, err := c.Conn.Reader(t.Context())
		testkit.Must(t, err)
		if got, err := reader.Decode(message); err != nil || got.Lane != lane || !strings.Contains(string(got.Data), words) {
			t.Fatalf("got %q in lane %d, and %v", got.Data, got.Lane, err)
		}
	}
	text := strings.Repeat("x", 600)
	for lane := range uint64(2) {
		send(wsconn.Piece, lane, `{"type":"response.create","input":"`+text)
	}
	send(wsconn.Piece, 0, text)
	send(wsconn.LastPiece, 1, `"}`)
	want(1, `"`+text+`"`)
	send(wsconn.LastPiece, 0, `"}`)
	want(0, "request_too_large")
	send(wsconn.LastPiece, 0, `{"type":"response.create","input":"`+text+`"}`)
	want(0, text)
}

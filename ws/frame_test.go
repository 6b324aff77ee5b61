package ws

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestMessagesOfEveryLengthArriveWhole(t *testing.T) {
	var events [][]byte
	for _, edge := range []int{126, batchSize - 16, 1 << 16, 3 * batchSize} {
		for length := edge - 2; length < edge+12; length++ {
			events = append(events, []byte(`"`+strings.Repeat("x", length-2)+`"`))
		}
	}
	c, _ := serve(t, Options{Create: func(_ context.Context, r Request) error { return r.Send(events) }})
	c.Send(`"input":"go"`)
	for _, want := range events {
		if got := c.Next(); string(got) != string(want) {
			t.Fatalf("got %d bytes, want %d: %.80s", len(got), len(want), got)
		}
	}
}

func TestNoFrameFollowsTheClosingOne(t *testing.T) {
	ours, theirs := net.Pipe()
	s := &socket{raw: &rawConn{Conn: ours}}
	sent := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(theirs) // What came before an error is what counts.
		sent <- all
	}()
	_, err := s.raw.Write([]byte{0x88, 0})
	testkit.Must(t, err)
	err = s.send("", [][]byte{[]byte("{}")})
	testkit.Must(t, ours.Close())
	if all := <-sent; !errors.Is(err, net.ErrClosed) || len(all) != 2 {
		t.Errorf("sent %q (%v)", all, err)
	}
}

package ws

import (
	"context"
	"strings"
	"testing"
)

func TestMessagesOfEveryLengthArriveWhole(t *testing.T) {
	const batchSize = 64 << 10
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

package link

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wsconn"
	"github.com/statefuld/statefuld/ws"
)

// endless is a message that no buffer can hold.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

// deaf is an upstream that never reads, and so answers no ping.
func deaf(t *testing.T) http.HandlerFunc {
	return plain(func(context.Context, *websocket.Conn) { <-t.Context().Done() })
}

func quickSocket(t *testing.T, upstream http.HandlerFunc, idleTimeout time.Duration) *lane {
	t.Parallel()
	p := poolFor(t, serve(t, upstream))
	p.timing, p.endpoint.IdleTimeout = quick, idleTimeout
	return get(t, p)
}

func TestLastWordsComeBeforeTheError(t *testing.T) {
	c := get(t, poolFor(t, serve(t, plain(func(ctx context.Context, conn *websocket.Conn) {
		_ = conn.Write(ctx, websocket.MessageText, []byte("one"))
		_ = conn.Write(ctx, websocket.MessageText, []byte("two"))
		_ = conn.Close(websocket.StatusServiceRestart, "goodbye "+secret)
	}))))
	await(t, "the socket's end", c.socket.done)
	wantFailure(t, c.Send(t.Context(), strings.NewReader("hello")), failure.Cut, "1012")
	if got, err := c.Next(t.Context()); err != nil || len(got) != 2 {
		t.Fatalf("got %q and %v", got, err)
	}
	_, err := c.Next(t.Context())
	wantFailure(t, err, failure.Cut, "goodbye [redacted]")
}

func TestHalfAMessageIsNotPassedOn(t *testing.T) {
	c := get(t, poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		message, _ := conn.Writer(r.Context(), websocket.MessageText)
		_, _ = message.Write(make([]byte, 64<<10)) // The connection ends between two frames.
	})))
	_, err := c.Next(t.Context())
	wantFailure(t, err, failure.Cut, "the connection was closed")
}

func TestAMessagePastTheLimit(t *testing.T) {
	p := poolFor(t, serve(t, foreign(websocket.CompressionContextTakeover, echo)))
	p.endpoint.MaxEventSize = 1000
	c := get(t, p)
	wantEcho(t, c, strings.Repeat("x", 1000))
	must(t, c.Send(t.Context(), strings.NewReader(strings.Repeat("x", 1001))))
	_, err := c.Next(t.Context())
	wantFailure(t, err, failure.TooLarge, "1000 bytes")
}

func TestTheFarSideSeesAHangUp(t *testing.T) {
	began, ended := make(chan struct{}), make(chan struct{})
	c := get(t, poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		ws.Serve(w, r, ws.Options{Create: func(ctx context.Context, _ ws.Request) error {
			close(began)
			<-ctx.Done()
			close(ended)
			return nil
		}})
	})))
	must(t, c.Send(t.Context(), strings.NewReader(request(1, 10))))
	await(t, "the turn", began)
	c.Close()
	await(t, "the turn's end", ended)
}

func TestTheCallerEndsAWait(t *testing.T) {
	soon := func() context.Context {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errCallerLeft)
		t.Cleanup(cancel)
		return ctx
	}
	c := get(t, poolFor(t, serve(t, plain(echo))))
	if _, err := c.Next(soon()); !errors.Is(err, errCallerLeft) {
		t.Errorf("Next gave %v", err)
	}
	wantEcho(t, c, "an interrupt can still be sent")

	c = get(t, poolFor(t, serve(t, deaf(t))))
	if err := c.Send(soon(), endless{}); !errors.Is(err, errCallerLeft) || !c.hasEnded() {
		t.Errorf("Send gave %v, and must close a socket that has half a message", err)
	}
}

func TestSmallMessagesDoNotKeepADeadLinkAlive(t *testing.T) {
	c := quickSocket(t, deaf(t), time.Minute)
	testkit.Eventually(t, "the link is found dead", func() bool { return c.Send(t.Context(), strings.NewReader("hello")) != nil })
	_, err := c.Next(t.Context())
	wantFailure(t, err, failure.Cut, "nothing arrived for 800ms")
}

func TestADeadLinkEndsAnUpload(t *testing.T) {
	wantFailure(t, quickSocket(t, deaf(t), time.Minute).Send(t.Context(), endless{}), failure.Cut, "nothing arrived")
}

func TestAnUpstreamThatOnlyAnswersPings(t *testing.T) {
	c := quickSocket(t, plain(echo), 2*quick.deadAfter)
	_, err := c.Next(t.Context())
	wantFailure(t, err, failure.Silent, "sent nothing for 1.6s")
	await(t, "the socket's end", c.socket.done)
}

func TestAnUpstreamThatTalksAndNeverReads(t *testing.T) {
	c := quickSocket(t, plain(func(ctx context.Context, conn *websocket.Conn) {
		for conn.Write(ctx, websocket.MessageText, []byte("busy")) == nil {
			time.Sleep(quick.pingAfter)
		}
	}), 2*quick.deadAfter)
	wantFailure(t, c.Send(t.Context(), endless{}), failure.Silent, "1.6s")
}

// The buffers take the whole message at once, and the upstream never pings. Reading
// the message takes longer than either the link or the upstream may be silent.
func TestASlowUploadIsNotADeadLink(t *testing.T) {
	const pieces = 16
	c := quickSocket(t, plain(func(ctx context.Context, conn *websocket.Conn) {
		_, message, err := conn.Reader(ctx)
		for err == nil {
			time.Sleep(quick.deadAfter / 8)
			_, err = io.CopyN(io.Discard, message, wsconn.PieceSize)
		}
		_ = conn.Write(ctx, websocket.MessageText, []byte("done"))
	}), quick.deadAfter)
	must(t, c.Send(t.Context(), strings.NewReader(request(1, pieces*wsconn.PieceSize))))
	_, err := c.Next(t.Context())
	must(t, err)
}

// trickle gives a piece at a time, slowly.
type trickle struct{ left int }

func (r *trickle) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	r.left--
	time.Sleep(quick.deadAfter / 8)
	return min(len(p), wsconn.PieceSize), nil
}

func TestProgressOfAnUploadIsLife(t *testing.T) {
	must(t, quickSocket(t, deaf(t), time.Minute).Send(t.Context(), &trickle{left: 16}))
}

func TestASlowBorrowerHoldsTheUpstreamBack(t *testing.T) {
	for name, size := range map[string]int{"many": 0, "large": maxQueuedBytes / 4} {
		t.Run(name, func(t *testing.T) {
			bound := maxQueued
			if size > 0 {
				bound = maxQueuedBytes / size
			}
			c := quickSocket(t, plain(func(ctx context.Context, conn *websocket.Conn) {
				for n := range 3 * bound {
					_ = conn.Write(ctx, websocket.MessageText, []byte(strconv.Itoa(n)+strings.Repeat(" ", size)))
				}
				echo(ctx, conn)
			}), time.Minute)
			time.Sleep(2 * quick.deadAfter)
			for n := 0; n < 3*bound; {
				messages, err := c.Next(t.Context())
				must(t, err)
				for _, message := range messages {
					if strings.TrimSpace(string(message)) != strconv.Itoa(n) || len(messages) > bound {
						t.Fatalf("message %d is %.10q, among %d", n, message, len(messages))
					}
					n++
				}
			}
		})
	}
}

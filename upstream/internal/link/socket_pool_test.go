package link

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/testkit"
)

func (p *socketPool) counts() (idle, running int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle()), len(p.sockets)
}

func TestWhichSocketIsLent(t *testing.T) {
	p := poolFor(t, serve(t, farSide))
	a, b, c := get(t, p), get(t, p), get(t, p)
	if a.ID() == 0 || a.ID() == b.ID() || b.ID() == c.ID() {
		t.Fatalf("the ids are %d, %d and %d", a.ID(), b.ID(), c.ID())
	}
	a.Release()
	c.Release()
	b.Release()
	if got := getFor(t, p, "", nil, a.ID()); got != a {
		t.Error("the preferred socket was not lent")
	}
	if got := getFor(t, p, "", nil, a.ID()); got != b {
		t.Error("the preferred socket is lent, so want the most recently used")
	}
	wantEcho(t, b, request(1, 10))
}

func TestOnlyTheSameOwnerSharesASocket(t *testing.T) {
	p := poolFor(t, serve(t, farSide))
	first := getFor(t, p, "ann", http.Header{"A": {"1", "2"}, "B": {"3"}}, 0)
	first.Release()
	for _, other := range []struct {
		tenant string
		header http.Header
	}{
		{"bob", http.Header{"A": {"1", "2"}, "B": {"3"}}},
		{"ann", http.Header{"A": {"1", "2"}, "B": {"4"}}},
		{"ann", http.Header{"A": {"1 2"}, "B": {"3"}}},
		{"ann", nil},
	} {
		if getFor(t, p, other.tenant, other.header, first.ID()).socket == first.socket {
			t.Fatalf("%v got the socket of another", other)
		}
	}
	if getFor(t, p, "ann", http.Header{"B": {"3"}, "A": {"1", "2"}}, 0) != first {
		t.Error("the owner did not get its socket back")
	}
}

func TestIdleSocketsAreBounded(t *testing.T) {
	p := poolFor(t, serve(t, plain(echo)))
	var all []*lane
	for range maxIdle + 1 {
		all = append(all, get(t, p))
	}
	for _, c := range all {
		c.Release()
	}
	await(t, "the end of the oldest socket", all[0].socket.done)
	if idle, _ := p.counts(); idle != maxIdle {
		t.Errorf("%d sockets are idle", idle)
	}
}

func TestOnlyIdleSocketsExpire(t *testing.T) {
	p := poolFor(t, serve(t, plain(echo)))
	p.timing.idleLife = 300 * time.Millisecond
	lent, idle := get(t, p), get(t, p)
	lent.Release()
	idle.Release()
	getFor(t, p, "", nil, lent.ID())
	await(t, "the end of the idle socket", idle.socket.done)
	wantEcho(t, lent, "still here")
}

func TestIdleSocketsThatEndLeaveThePool(t *testing.T) {
	for name, hangsUp := range map[string]bool{"closed": true, "dead": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			released := make(chan struct{})
			p := poolFor(t, serve(t, plain(func(context.Context, *websocket.Conn) {
				if <-released; !hangsUp {
					<-t.Context().Done()
				}
			})))
			p.timing = quick
			get(t, p).Release()
			close(released)
			testkit.Eventually(t, "the pool is empty", func() bool {
				idle, running := p.counts()
				return idle+running == 0
			})
		})
	}
}

func TestAnIdleSocketAnswersPingsAndKeepsNoLeftovers(t *testing.T) {
	early, released, answered := make(chan struct{}), make(chan struct{}), make(chan struct{})
	p := poolFor(t, serve(t, plain(func(ctx context.Context, conn *websocket.Conn) {
		go func() {
			// A pong shows that the message before the ping has been read.
			if conn.Write(ctx, websocket.MessageText, []byte("not taken")) == nil && conn.Ping(ctx) == nil {
				close(early)
			}
			<-released
			if conn.Write(ctx, websocket.MessageText, []byte("late")) == nil && conn.Ping(ctx) == nil {
				close(answered)
			}
		}()
		echo(ctx, conn)
	})))
	c := get(t, p)
	await(t, "the first pong", early)
	c.Release()
	close(released)
	await(t, "the idle socket's pong", answered)
	wantEcho(t, get(t, p), "mine")
}

func TestClosingThePool(t *testing.T) {
	p := poolFor(t, serve(t, farSide))
	idle, lent := getFor(t, p, "ann", nil, 0), get(t, p)
	idle.Release()
	p.Close()
	select {
	case <-idle.socket.done:
	default:
		t.Error("Close did not wait for the idle socket")
	}
	wantEcho(t, lent, request(1, 10))
	lent.Release()
	await(t, "the end of the released socket", lent.socket.done)
}

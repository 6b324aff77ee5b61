package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wsconn"
	"github.com/statefuld/statefuld/ws"
)

const special = `{"type":"response.create","special":true}`

// poolWith returns a pool for a statefuld that echoes every request but the special one.
func poolWith(t *testing.T, o ws.Options) *socketPool {
	answerSpecial := o.Create
	o.Create = func(ctx context.Context, r ws.Request) error {
		if string(r.Frame) == special {
			return answerSpecial(ctx, r)
		}
		return r.Send([][]byte{r.Frame})
	}
	return poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) { ws.Serve(w, r, o) }))
}

func askSpecial(t *testing.T, l *lane) *lane {
	t.Helper()
	must(t, l.Send(t.Context(), strings.NewReader(special)))
	return l
}

// eventsOf returns deltas, among which are events of several pieces. Together they are more than a window.
func eventsOf(lane string) (events [][]byte) {
	random := rand.New(rand.NewPCG(uint64(len(lane)), uint64(lane[len(lane)-1])))
	for i := range 3000 {
		size := random.IntN(40)
		if i%300 == 0 {
			size = random.IntN(3 * wsconn.MaxPiece)
		}
		events = append(events, fmt.Appendf(nil, `{"sequence_number":%d,"item_id":%q,"delta":%s}`, i, lane, rawjson.Value(request(random.Uint64(), size)).Get("input")))
	}
	return events
}

func TestEachLaneGetsExactlyItsEvents(t *testing.T) {
	p := poolWith(t, ws.Options{Create: func(_ context.Context, r ws.Request) error { return r.Send(eventsOf(r.Header.Get("Thread-Id"))) }})
	var readers sync.WaitGroup
	for i := range 5 {
		thread := fmt.Sprint("thread ", i)
		l := askSpecial(t, getFor(t, p, "", http.Header{"Thread-Id": {thread}}, 0))
		readers.Go(func() {
			for want := eventsOf(thread); len(want) > 0; {
				got, err := l.Next(t.Context())
				if err != nil || len(got) > len(want) || !slices.EqualFunc(got, want[:len(got)], bytes.Equal) {
					t.Errorf("%s got other events, with %d to come: %v", thread, len(want), err)
					return
				}
				want = want[len(got):]
			}
		})
	}
	readers.Wait()
	if _, running := p.counts(); running != 1 {
		t.Errorf("the threads took %d sockets", running)
	}
}

func TestALaneHasOnlyItsBorrowersThread(t *testing.T) {
	p := poolWith(t, ws.Options{Create: func(_ context.Context, r ws.Request) error {
		return r.Send([][]byte{fmt.Append(nil, r.Header["Session-Id"], r.Header["X-Team"])})
	}})
	for _, session := range [][]string{{"one"}, {"a&b=é", "two"}, nil} {
		header := http.Header{"X-Team": {"blue"}}
		if session != nil {
			header["Session-Id"] = session
		}
		l := askSpecial(t, getFor(t, p, "", header, 0))
		if got, err := l.Next(t.Context()); err != nil || string(got[0]) != fmt.Sprint(session, header["X-Team"]) {
			t.Errorf("the far side saw %q for %q: %v", got, session, err)
		}
		l.Release()
	}
}

func TestThreadsShareNoSocketOfAnotherServer(t *testing.T) {
	p := poolFor(t, serve(t, releasedFarSide))
	first := getFor(t, p, "", http.Header{"Thread-Id": {"one"}}, 0)
	first.Release()
	if getFor(t, p, "", http.Header{"Thread-Id": {"two"}}, 0).socket == first.socket || first.canResume() || !first.reachesStatefuld() {
		t.Error("the socket was taken for a shared one")
	}
}

func TestABurstOpensFewSockets(t *testing.T) {
	p := poolFor(t, serve(t, farSide))
	lanes := make([]*lane, 3*usualLanes)
	var burst sync.WaitGroup
	for i := range lanes {
		burst.Go(func() { lanes[i] = get(t, p) })
	}
	burst.Wait()
	// A parent may live only on its socket, which therefore takes more than its usual share.
	for range wsconn.MaxLanes - usualLanes {
		l := getFor(t, p, "", nil, lanes[0].ID())
		if wantEcho(t, l, request(1, 10)); l.socket != lanes[0].socket {
			t.Fatal("a lane of another socket was lent")
		}
	}
	if _, running := p.counts(); running != 3 || getFor(t, p, "", nil, lanes[0].ID()).socket == lanes[0].socket {
		t.Errorf("%d sockets were opened, or one has too many lanes", running)
	}
}

func TestThoseWhoWaitForADialShareItsFailureButNotItsCaller(t *testing.T) {
	var dials atomic.Int32
	p := poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		dials.Add(1)
		farSide(w, r)
	}))
	key := ownerOf("", nil)
	for _, failed := range []*failure.Upstream{failure.Newf(failure.Unreachable, "refused"), nil} {
		dial := &sharedDial{done: make(chan struct{}), failure: failed}
		p.dials[key] = dial
		go func() {
			dial.done <- struct{}{} // Get is waiting.
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.dials, key)
			close(dial.done)
		}()
		l, err := p.Get(t.Context(), "", nil, 0)
		await(t, "the dial's end", dial.done)
		if failed != nil {
			wantFailure(t, err, failure.Unreachable, "refused")
			continue
		}
		must(t, err)
		l.Release()
	}
	if dials.Load() != 1 {
		t.Errorf("%d dials were made", dials.Load())
	}
}

func TestALaneThatNobodyReadsHoldsUpNoOther(t *testing.T) {
	ended := make(chan struct{})
	p := poolWith(t, ws.Options{Create: func(_ context.Context, r ws.Request) error {
		defer close(ended)
		for r.Send([][]byte{make([]byte, 1000), make([]byte, 1000)}) == nil {
			continue
		}
		return nil
	}})
	stuck, other := askSpecial(t, get(t, p)), get(t, p)
	testkit.Eventually(t, "the window is full", func() bool { return stuck.inbox.cost() >= wsconn.LaneWindow })
	wantEcho(t, other, request(1, 2*wsconn.LaneWindow))
	if cost := stuck.inbox.cost(); cost > wsconn.LaneWindow+wsconn.Cost(1, 1000) {
		t.Errorf("the lane holds %d bytes", cost)
	}
	stuck.Close()
	await(t, "the end of the answer", ended)
	wantEcho(t, other, request(1, 10))
}

func TestALongUploadHoldsUpNoOtherLane(t *testing.T) {
	p := poolFor(t, serve(t, farSide))
	uploading, other := get(t, p), get(t, p)
	source, feed := io.Pipe()
	ctx, cancel := context.WithCancelCause(t.Context())
	var upload sync.WaitGroup
	upload.Go(func() {
		if err := uploading.Send(ctx, io.MultiReader(source, endless{})); !errors.Is(err, errCallerLeft) {
			t.Errorf("Send gave %v", err)
		}
	})
	_, err := feed.Write(make([]byte, 3*wsconn.MaxPiece))
	must(t, errors.Join(err, feed.Close()))
	wantEcho(t, other, request(1, 10))
	cancel(errCallerLeft)
	upload.Wait()
	wantEcho(t, other, request(2, 10))
}

func TestAnUploadInRecordsAsksForSignsOfProgress(t *testing.T) {
	var sparse strings.Builder
	for seed := range uint64(8) {
		sparse.WriteString(request(seed, wsconn.PieceSize/2) + strings.Repeat("x", wsconn.MaxPiece))
	}
	for name, message := range map[string]string{"large records": request(1, wsconn.MaxPiece/2), "small records": sparse.String()} {
		var marks atomic.Int32
		l := get(t, poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
				Subprotocols: wsconn.Subprotocols(), OnPingReceived: func(_ context.Context, payload []byte) bool {
					if string(payload) == uploadMark {
						marks.Add(1)
					}
					return true
				},
			})
			if err != nil {
				return
			}
			defer func() { _ = conn.CloseNow() }()
			for conn.SetReadLimit(-1); err == nil; {
				_, _, err = conn.Read(r.Context())
			}
		})))
		must(t, l.Send(t.Context(), strings.NewReader(message)))
		testkit.Eventually(t, "pings come among "+name, func() bool { return marks.Load() >= 2 })
		l.socket.end(errClosedHere)
	}
}

func TestLanesThatHangUpLeaveTheSocketWhole(t *testing.T) {
	p := poolWith(t, ws.Options{Create: func(ctx context.Context, r ws.Request) error {
		_ = r.Send([][]byte{[]byte("begun")})
		<-ctx.Done()
		return errors.New("nobody must get this")
	}})
	first := get(t, p)
	for range 3 * wsconn.MaxLanes {
		l := askSpecial(t, get(t, p))
		if got, err := l.Next(t.Context()); err != nil || string(got[0]) != "begun" {
			t.Fatalf("got %q and %v", got, err)
		}
		l.Close()
	}
	wantEcho(t, first, request(1, 10))
}

func TestAnEventPastTheLimitEndsOnlyItsLane(t *testing.T) {
	p := poolFor(t, serve(t, farSide))
	p.endpoint.MaxEventSize = 1000
	large, other := get(t, p), get(t, p)
	must(t, large.Send(t.Context(), strings.NewReader(request(1, 5*wsconn.MaxPiece))))
	_, err := large.Next(t.Context())
	wantFailure(t, err, failure.TooLarge, "1000 bytes")
	wantEcho(t, other, request(1, 900))
}

func TestADrainingSocketIsNotLentAgain(t *testing.T) {
	drain, began, finish := make(chan struct{}), make(chan struct{}), make(chan struct{})
	defer close(finish)
	p := poolWith(t, ws.Options{Drain: drain, Create: func(context.Context, ws.Request) error {
		close(began)
		<-finish
		return nil
	}})
	busy, other := askSpecial(t, get(t, p)), get(t, p)
	await(t, "the turn", began)
	close(drain)
	testkit.Eventually(t, "a request is refused", func() bool {
		must(t, other.Send(t.Context(), strings.NewReader(request(1, 10))))
		got, err := other.Next(t.Context())
		must(t, err)
		return rawjson.Value(got[0]).Get("type").Str() == "error"
	})
	other.Release()
	if get(t, p).socket == busy.socket || busy.hasEnded() {
		t.Error("want a new socket, while the old one finishes its answer")
	}
}

func TestADamagedWayDownEndsEveryLane(t *testing.T) {
	flood := wsconn.NewRecordWriter(wsconn.Server)
	for words, next := range map[string]func() (websocket.MessageType, []byte){
		"is text":       func() (websocket.MessageType, []byte) { return websocket.MessageText, []byte("{}") },
		"magic":         func() (websocket.MessageType, []byte) { return websocket.MessageBinary, []byte("\x01plain text") },
		"does not fit":  func() (websocket.MessageType, []byte) { return websocket.MessageBinary, []byte("\x03x") },
		"only a client": func() (websocket.MessageType, []byte) { return websocket.MessageBinary, []byte("\x06") },
		"without credit": func() (websocket.MessageType, []byte) {
			return websocket.MessageBinary, flood.Encode(wsconn.Record{Op: wsconn.LastPiece, Data: make([]byte, wsconn.MaxPiece)})
		},
	} {
		p := poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: wsconn.Subprotocols()})
			if err != nil {
				return
			}
			defer func() { _ = conn.CloseNow() }()
			for _, _, err = conn.Read(r.Context()); err == nil; {
				kind, message := next()
				err = conn.Write(r.Context(), kind, message)
			}
		}))
		get(t, p)
		other := get(t, p)
		_ = other.Send(t.Context(), strings.NewReader(special)) // The damage may come before it returns.
		_, err := other.Next(t.Context())
		wantFailure(t, err, failure.Broken, words)
	}
}

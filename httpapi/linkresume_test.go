package httpapi

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

const pausedText = "an answer in several words"

// goDown drops the link, and refuses it until the returned function is called.
func (n *network) goDown() (comeBack func()) {
	far := *n.handler.Load()
	n.leadTo(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	n.drop()
	return func() { n.leadTo(far) }
}

// beginPaused asks for an answer that stops after its first word, until finish is called.
func (l *linkRig) beginPaused() (c *testkit.Client, soFar testkit.Turn, finish func()) {
	resume := make(chan struct{})
	l.up.Then(testkit.Paused(pausedText, resume))
	c = l.near.client()
	c.Send(`"input":"hi"`)
	return c, c.ReadUntil("response.output_text.delta"), func() { close(resume) }
}

func (l *linkRig) far() *rig {
	far, _ := (*l.handler.Load()).(*rig)
	return far
}

func (l *linkRig) wantWhole(turn testkit.Turn, text string, calls int) {
	l.t.Helper()
	if err := turn.Check(false); err != nil || turn.Status() != "completed" || turn.Text() != text || l.up.Last().N != calls {
		l.t.Fatalf("after %d calls, want %d: %v: %s", l.up.Last().N, calls, err, turn)
	}
}

func (l *linkRig) wantModelStopped() {
	l.t.Helper()
	testkit.Eventually(l.t, "the model's call ends", func() bool { return l.up.Last().Context().Err() != nil })
}

func TestAnAnswerSurvivesCutsAtAnyByte(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	l.near = serve(t, flakyProxy(t, l.Addr().String()), config{upstream: upstream.Options{API: "websocket", Key: "sk-far"}})
	c, parent := l.near.client(), "null"
	for n := 1; n <= 30; n++ {
		text := strings.Join(strings.Split(noise(15), ""), " ")
		l.up.Then(testkit.Stream(testkit.Events(testkit.Assistant(text), testkit.Call(fmt.Sprint("call_", n), "f", `{"a": 1, "b": 2}`))...))
		input := testkit.User("go")
		if n > 1 {
			input = testkit.Output(fmt.Sprint("call_", n-1), noise(200))
		}
		turn := c.Ask(`"previous_response_id":%s,"input":[%s]`, parent, input)
		l.wantWhole(turn, text, n)
		parent = fmt.Sprintf("%q", turn.ID())
	}
}

// flakyProxy returns a URL whose connections each end after a random number of bytes in either direction.
func flakyProxy(t *testing.T, to string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	var running sync.WaitGroup
	pass := func(to, from net.Conn, limit int64) {
		running.Go(func() {
			_, _ = io.CopyN(to, from, limit) // Either way, the connection is to end.
			to.Close()
			from.Close()
		})
	}
	running.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { near.Close() })
			pass(far, near, 600+random.Int64N(1500))
			pass(near, far, 300+random.Int64N(3000))
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return "http://" + listener.Addr().String()
}

func TestAnAnswerThatEndsDuringAnOutageIsKept(t *testing.T) {
	t.Parallel()
	for _, isSessionOnly := range []bool{false, true} {
		l := newLinkRig(t, config{state: state.Options{SessionOnly: isSessionOnly}})
		c, turn, finish := l.beginPaused()
		far, comeBack := l.far(), l.goDown()
		finish()
		testkit.Eventually(t, "the far side finishes", func() bool { return strings.Count(far.log.String(), "outcome=completed") == 2 })
		comeBack()
		turn = append(turn, c.Read()...)
		l.wantWhole(turn, pausedText, 1)
		c.Must(`"previous_response_id":%q,"input":"on"`, turn.ID())
		l.up.WantContext(t, "user: hi", "assistant: "+pausedText, "user: on")
	}
}

func TestAnAnswerThatTheFarSideHasLostFails(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	c, _, _ := l.beginPaused()
	l.forget()
	if turn := c.Read(); turn.Code() != wire.CodeCut || l.up.Last().N != 1 {
		t.Errorf("got %s after %d calls", turn, l.up.Last().N)
	}
}

func TestAnotherReplicaResumesAndCancels(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{store: testkit.NewRedis(t).URL})
	c, turn, finish := l.beginPaused()
	l.forget()
	finish()
	l.wantWhole(append(turn, c.Read()...), pausedText, 1)

	c, _, _ = l.beginPaused()
	l.forget()
	c.Close()
	l.wantModelStopped()
}

func TestAClientThatLeavesDuringAnOutageStopsTheModel(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	c, _, _ := l.beginPaused()
	comeBack := l.goDown()
	c.Close()
	testkit.Eventually(t, "the near side's turn ends", func() bool { return strings.Contains(l.near.log.String(), "outcome=cancelled") })
	comeBack()
	l.wantModelStopped()
}

func TestAnAbsentReaderDoesNotHoldUpAnExit(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	l.beginPaused()
	far := l.far()
	l.goDown()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	testkit.Must(t, far.Shutdown(ctx))
	l.wantModelStopped()
}

func TestAFarSideThatCannotWaitSaysHowTheTurnEnded(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	c, _, _ := l.beginPaused()
	now, cancel := context.WithCancel(t.Context())
	cancel()
	_ = l.far().Shutdown(now) // It reports that it did not wait.
	if turn := c.Read(); turn.Status() != "failed" {
		t.Errorf("got %s", turn)
	}
}

// newLinkRigWithSpare returns a link whose near side has a fallback.
func newLinkRigWithSpare(t *testing.T) (*linkRig, *testkit.Upstream) {
	l, spare := newLinkRig(t, config{}), testkit.NewUpstream(t)
	l.near = serve(t, "", config{routes: &upstream.Routes{
		Providers: []upstream.Provider{{Name: "link", URL: l.url, Options: upstream.Options{API: "websocket", Key: "k"}}, {Name: "spare", URL: spare.URL}},
		Models:    []upstream.Model{{Name: "m", Provider: "link", Fallback: []string{"spare"}}, {Name: "spare", Provider: "spare"}},
	}})
	return l, spare
}

func TestAFallbackOutwaitsOneFailedDialForARequestThatWasSent(t *testing.T) {
	t.Parallel()
	l, spare := newLinkRigWithSpare(t)
	c, far := l.near.client(), *l.handler.Load()
	parent := c.Must(`"input":"hi"`).ID()
	// The next request reaches the model, but no word of that comes back, and the first new socket fails.
	l.muteOpenConns()
	l.up.Then(func(w http.ResponseWriter, r testkit.Request) {
		l.leadTo(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			l.leadTo(far)
			w.WriteHeader(http.StatusBadGateway)
		}))
		l.drop()
		testkit.Stream(testkit.Events(testkit.Assistant(pausedText))...)(w, r)
	})
	l.wantWhole(c.Ask(`"previous_response_id":%q,"input":"again"`, parent), pausedText, 2)
	if spare.Last().N != 0 {
		t.Error("the fallback was asked too")
	}
}

func TestAFallbackWaitsOnlyForARequestThatTheFarSideHas(t *testing.T) {
	t.Parallel()
	l, spare := newLinkRigWithSpare(t)
	c, turn, finish := l.beginPaused()
	defer time.AfterFunc(100*time.Millisecond, l.goDown()).Stop()
	finish()
	l.wantWhole(append(turn, c.Read()...), pausedText, 1)
	l.goDown()
	if c.Must(`"input":"hi"`); spare.Last().N != 1 {
		t.Errorf("the fallback had %d calls", spare.Last().N)
	}
}

func TestCodexIsToldOfALongOutage(t *testing.T) {
	t.Parallel()
	const long = 5 * time.Second
	events := testkit.Events(testkit.Assistant(pausedText))
	for name, c := range map[string]struct {
		cutAfter int // the model's events; with -1 the link is down from the start
		outage   time.Duration
		want     string
	}{
		"before the request": {-1, long, "notice message"},
		"before the answer":  {1, long, "notice message"},
		"short":              {1, long / 10, "message"},
		"inside the answer":  {3, long, "message"},
		"after the answer":   {len(events) - 1, long, "message"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLinkRig(t, config{})
			thread := newReplayedThread(l.near)
			thread.history = []string{testkit.User(noise(large))}
			thread.want(t, "", "message")
			reply := testkit.Stream(events...)
			if c.cutAfter < 0 {
				time.AfterFunc(c.outage, l.goDown())
			} else {
				reply = func(w http.ResponseWriter, r testkit.Request) {
					testkit.Stream(events[:c.cutAfter]...)(w, r)
					time.Sleep(long / 10) // These events are to cross first.
					time.AfterFunc(c.outage, l.goDown())
					testkit.Stream(events[c.cutAfter:]...)(w, r)
				}
			}
			l.up.Then(reply)
			thread.want(t, "", c.want)
			l.drop()
			if sent := l.during(func() { thread.want(t, "", "message") }); sent > little || l.up.Last().N != 3 {
				t.Errorf("the next turn uploaded %d bytes, and was call %d", sent, l.up.Last().N)
			}
			wantNoNotice(t, l.up.Last())
		})
	}
}

package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A witness collects a turn, and lets the upstream wait for what the client has seen.
type witness struct {
	t    *testing.T
	mu   sync.Mutex
	turn testkit.Turn
}

func (w *witness) see(raw string, known bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn = append(w.turn, rawjson.Value(raw)); !known {
		w.t.Errorf("the SDK does not know the event %s", raw)
	}
}

func (w *witness) await(delta string) {
	testkit.Eventually(w.t, "the client has the delta "+delta, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.ContainsFunc(w.turn, func(e rawjson.Value) bool { return strings.Contains(e.Get("delta").Str(), delta) })
	})
}

func TestEveryCaseWithTheSDK(t *testing.T) {
	t.Parallel()
	for _, c := range testkit.Cases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, config{upstream: upstream.Options{API: c.API}})
			checkCase(t, c.Want, overSSE(t, r, c), false)
			turn := overSocket(t, r, c)
			checkCase(t, c.Want, turn, true)
			checkWhatIsKept(t, r, c, turn)
		})
	}
}

func overSSE(t *testing.T, r *rig, c testkit.Case) testkit.Turn {
	w := &witness{t: t}
	r.up.ThenOnPost(c.Play(w.await))
	stream := r.sdk("sk-one").Responses.NewStreaming(t.Context(), ask("go"))
	defer stream.Close()
	for stream.Next() {
		w.see(stream.Current().RawJSON(), stream.Current().AsAny() != nil)
	}
	if e, ok := errors.AsType[*openai.Error](stream.Err()); ok {
		want := c.Want.RetryAfter
		if want == "" && e.StatusCode == http.StatusTooManyRequests {
			want = "3"
		}
		if got := e.Response.Header.Get("Retry-After"); got != want {
			t.Errorf("Retry-After is %q", got)
		}
		return testkit.Turn{wire.ErrorFrame(&wire.Error{Status: e.StatusCode, Code: e.Code, Message: e.Message})}
	}
	testkit.Must(t, stream.Err())
	return w.turn
}

func overSocket(t *testing.T, r *rig, c testkit.Case) testkit.Turn {
	w := &witness{t: t}
	r.up.ThenOnPost(c.Play(w.await))
	conn := got(r.sdk("sk-one").Responses.Connect(t.Context(), responses.ResponseConnectionOptions{}))(t)
	defer conn.Abort()
	testkit.Must(t, conn.Create(t.Context(), responses.ResponsesClientEventResponseCreateParam{
		Model: "m", Input: responses.ResponsesClientEventResponseCreateInputUnionParam{OfString: openai.String("go")},
	}))
	var accumulator responses.ResponseAccumulator
	for w.turn.Status() == "" {
		event := got(conn.Recv(t.Context()))(t)
		if w.see(event.RawJSON(), event.AsAny() != nil); event.Type != "error" {
			testkit.Must(t, accumulator.AddEvent(event))
		}
	}
	if text := accumulator.Snapshot().OutputText(); c.Want.Status != wire.Failed && text != c.Want.Text {
		t.Errorf("the SDK put together %q", text)
	}
	return w.turn
}

func checkCase(t *testing.T, want testkit.Want, turn testkit.Turn, socket bool) {
	t.Helper()
	testkit.Must(t, turn.Check(want.Diverges))
	if want.Absent != "" && strings.Contains(turn.String(), want.Absent) || !slices.Equal(turn.Content().Calls, want.Calls) {
		t.Fatalf("socket=%v: want the calls %q and no %s, in %s", socket, want.Calls, want.Absent, turn)
	}
	if want.Status == wire.Failed {
		checkFailure(t, want, turn, socket)
		return
	}
	response, usage := turn.Last().Get("response"), []int{}
	if u := response.Get("usage"); !u.Null() {
		usage = []int{u.Get("input_tokens").Count(), u.Get("output_tokens").Count()}
	}
	if turn.Status() != want.Status || response.Get("incomplete_details", "reason").Str() != want.Reason ||
		!turn.Content().Equal(want.Content) || want.Usage != nil && !slices.Equal(usage, *want.Usage) {
		t.Errorf("socket=%v: want %+v, got %s", socket, want, turn.Last())
	}
}

func checkFailure(t *testing.T, want testkit.Want, turn testkit.Turn, socket bool) {
	t.Helper()
	if socket && want.SocketCode != "" {
		want.Event, want.HTTP, want.Code, want.Message = true, 0, want.SocketCode, want.SocketMessage
	}
	if turn.Code() == "" || want.Event && turn.Status() != wire.Failed || want.HTTP != 0 && turn.Last().Get("status").Count() != want.HTTP ||
		want.Code != "" && turn.Code() != want.Code || !strings.Contains(turn.Error().Get("message").Str(), want.Message) {
		t.Errorf("socket=%v: want %+v, got %s", socket, want, turn.Last())
	}
}

// checkWhatIsKept checks that the next turn's context is what the client saw.
func checkWhatIsKept(t *testing.T, r *rig, c testkit.Case, turn testkit.Turn) {
	if c.Want.Status == wire.Failed {
		if turn.ID() != "" && r.client().Do(http.MethodGet, "/responses/"+turn.ID(), "").Status != http.StatusNotFound {
			t.Error("a failed response was stored")
		}
		return
	}
	var input []rawjson.Value
	for _, item := range turn.Items() {
		if h := wire.HeaderOf(item); h.IsCall() {
			input = append(input, fmt.Appendf(nil, `{"type":"%s_output","call_id":%q,"output":"ok"}`, h.Type, h.CallID))
		}
	}
	r.client().Must(`"previous_response_id":%q,"input":%s`, turn.ID(), rawjson.Array(input...))
	if !strings.Contains(string(r.up.Last().Body), c.Want.Kept) {
		t.Errorf("%s did not go back: %s", c.Want.Kept, r.up.Last().Body)
	}
	if c.API == "responses" {
		r.up.WantContext(t, append([]string{"user: go"}, testkit.Transcript(rawjson.Array(append(turn.Items(), input...)...))...)...)
	}
}

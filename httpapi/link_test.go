package httpapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// large is the size of an item whose crossing stands out, and little is what a turn without one may upload.
const large, little = 64 << 10, 4 << 10

func TestALinkCarriesOnlyWhatTheFarSideLacks(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	c, history := l.near.client(), []string{testkit.User(noise(large))}
	turn := func(what string, crosses bool) {
		t.Helper()
		l.drop() // A new socket cannot hide a repeat in its compression.
		sent := l.during(func() { history = append(append(history, postHistory(t, c, history)...), testkit.User("more")) })
		if crosses && sent < large || !crosses && sent > little {
			t.Errorf("%s uploaded %d bytes", what, sent)
		}
	}
	turn("the first turn", true)
	l.up.Then(testkit.Say(noise(large)))
	turn("the second", false)
	turn("a long answer, sent back,", false)
	history[len(history)-2] = testkit.Assistant("edited")
	turn("a late edit", false)

	l.up.Then(testkit.Stream(testkit.Events(`{"type":"reasoning","summary":[],"format":"vendor"}`)...))
	turn("an answer with a vendor's field", false)
	history[len(history)-2], history[len(history)-1] = `{"type":"reasoning","summary":[]}`, testkit.User("more")
	history = append(history, testkit.User(noise(little*2)))
	l.up.Then(testkit.Refuse(http.StatusInternalServerError, "crashed"))
	c.Do(http.MethodPost, "/responses", `{"model":"m","input":[`+strings.Join(history, ",")+`]}`)
	turn("a retry after a changed answer", false)

	l.forget()
	turn("a far side that has forgotten", true)
	turn("the turn after that", false)
	c = testkit.NewClient(t, l.near.url, "sk-two")
	turn("another tenant", true)
}

func TestTheDownloadThatALinkSavesIsCounted(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	l.up.Then(testkit.Say(strings.Repeat("again ", little)))
	postHistory(t, l.near.client(), []string{testkit.User("go")})
	testkit.Eventually(t, "the saving is counted", func() bool {
		rows, _ := l.far().ledger.Rows(t.Context(), ledger.Query{To: "9999"})
		return slices.ContainsFunc(rows, func(r ledger.Row) bool { return r.DownloadSent > 0 && r.DownloadPlain > 10*r.DownloadSent })
	})
}

func TestCredentialsCrossALinkEveryTime(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	history := []string{testkit.User("one"), `{"type":"additional_tools","role":"developer","tools":[{"type":"mcp","server_label":"s","authorization":"SECRET"}]}`}
	for range 2 {
		history = append(append(history, postHistory(t, l.near.client(), history)...), testkit.User("more"))
		if !strings.Contains(string(l.up.Last().Body), "SECRET") {
			t.Errorf("the model got %s", l.up.Last().Body)
		}
	}
}

func TestAnIDThatComesTwiceCrossesALink(t *testing.T) {
	t.Parallel()
	const again = `{"id":"msg_1","role":"user","content":"again"}`
	l := newLinkRig(t, config{})
	output := postHistory(t, l.near.client(), []string{again})
	postHistory(t, l.near.client(), []string{again, output[0], again})
	l.up.WantContext(t, "user: again", "assistant: answer 1", "user: again")
}

func TestTheFarSidesErrorsReachTheClientUnchanged(t *testing.T) {
	t.Parallel()
	for status, message := range map[int]string{
		http.StatusBadRequest: "This model's maximum context length is 8192 tokens.", http.StatusUnauthorized: "Bad key.", http.StatusNotFound: "No such model.",
		http.StatusPaymentRequired: "Insufficient Balance", http.StatusTooManyRequests: "Slow down.", http.StatusInternalServerError: "Crashed.",
	} {
		for _, originator := range [][]string{nil, {"codex"}} {
			l, direct := newLinkRig(t, config{}), newRig(t, config{})
			l.up.Always(testkit.Refuse(status, message))
			direct.up.Always(testkit.Refuse(status, message))
			linked, straight := l.near.client(), direct.client()
			linked.Header["Originator"], straight.Header["Originator"] = originator, originator
			// The last of Codex's tries is the one that stops it.
			for try := range 6 {
				got, want := linked.Ask(`"input":"hi"`), straight.Ask(`"input":"hi"`)
				// The far side passes the near side's key on, so a refusal of it is not the client's to mend.
				words := strings.Replace(string(got.Error()), string(failure.ServersKey)+" It said: ", "", 1)
				if words != string(want.Error()) || got.Status() != want.Status() {
					t.Errorf("%d to %q, try %d: got %s, want %s", status, originator, try, got.Last(), want.Last())
				}
			}
		}
	}
}

func TestAHangUpInMidAnswerEndsTheModelsCall(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	l.up.Always(testkit.Paused("never ends", nil))
	c := l.near.client()
	c.Send(`"input":"hi"`)
	c.ReadUntil("response.output_text.delta")
	c.Close()
	testkit.Eventually(t, "the model's call ends", func() bool { return l.up.Last().Context().Err() != nil })
}

func TestATurnWaitsForALinkThatHasWorked(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	far := *l.handler.Load()
	var refusals atomic.Int32
	awayOnce := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusals.Add(-1) >= 0 {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		} else {
			far.ServeHTTP(w, r)
		}
	})
	l.leadTo(awayOnce)
	c := l.near.client()
	refusals.Store(1)
	if turn := c.Ask(`"input":"hi"`); turn.Status() == "completed" {
		t.Error("a link that has never worked was waited for")
	}
	c.Must(`"input":"hi"`)
	refusals.Store(1)
	l.drop()
	c.Must(`"input":"hi"`)
}

func TestTheFarSidesChangesAreToldToTheClient(t *testing.T) {
	t.Parallel()
	down, up := testkit.NewUpstream(t), testkit.NewUpstream(t)
	down.Always(testkit.Refuse(http.StatusBadGateway, "down"))
	l := newLinkRig(t, config{routes: &upstream.Routes{
		Providers: []upstream.Provider{{Name: "down", URL: down.URL}, {Name: "up", URL: up.URL}},
		Models:    []upstream.Model{{Name: "m", Provider: "down", Fallback: []string{"spare"}}, {Name: "spare", Provider: "up", Efforts: []string{"low"}}},
	}})
	c := l.near.client()
	c.Header.Set("X-Client-Request-Id", "R")
	response := c.Must(`"input":"hi","reasoning":{"effort":"high"}`).Last().Get("response")
	if response.Get("model").Str() != "spare" || string(response.Get("statefuld", "adapted")) != `["nearest_effort"]` {
		t.Errorf("got %s", response)
	}
	if sent := up.Last(); sent.Header.Get("X-Client-Request-Id") != "R" || sent.Body.Get("client_metadata") != nil {
		t.Errorf("the model got %v and %s", sent.Header, sent.Body)
	}
}

func TestALinkIsOneProviderAmongOthers(t *testing.T) {
	t.Parallel()
	for _, farIsRouted := range []bool{false, true} {
		maker, other := testkit.NewUpstream(t), testkit.NewUpstream(t)
		far := config{upstream: upstream.Options{API: "chat"}}
		if farIsRouted {
			far.routes = &upstream.Routes{Providers: []upstream.Provider{{Name: "p", URL: maker.URL, Options: far.upstream, Default: true}}}
		}
		n := newNetwork(t, serve(t, maker.URL, far))
		c := serve(t, "", config{routes: &upstream.Routes{
			Providers: []upstream.Provider{{Name: "link", URL: n.url, Options: upstream.Options{API: "websocket", Key: "k"}}, {Name: "other", URL: other.URL}},
			Models:    []upstream.Model{{Name: "far", Provider: "link"}, {Name: "other", Provider: "other"}},
		}}).client()
		maker.Then(testkit.Stream(signedCalls["chat"]...))
		other.Then(testkit.Stream(testkit.Events(`{"type":"reasoning","summary":[],"encrypted_content":"FOREIGN"}`, testkit.Assistant("Hi"))...))
		turn := askModel(t, c, "far", `"input":"QUESTION"`)
		turn = askModel(t, c, "other", fmt.Sprintf(`"previous_response_id":%q,"input":[%s]`, turn.ID(), testkit.Output("call_1", "RESULT")))
		wantThread(t, other.Last(), false)

		n.leadTo(serve(t, maker.URL, far))
		n.drop()
		askModel(t, c, "far", fmt.Sprintf(`"previous_response_id":%q,"input":"on"`, turn.ID()))
		if wantThread(t, maker.Last(), true); strings.Contains(string(maker.Last().Body), "FOREIGN") {
			t.Errorf("the far side's model got %s", maker.Last().Body)
		}
	}
}

// A plainSocket is an upstream that is no statefuld. It knows no subprotocol, keeps only its
// latest response, and answers with reasoning. It may also refuse generate:false.
type plainSocket struct {
	prewarms bool
	read     chan []string // the context of each answer
}

func (p plainSocket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	var latest []string
	for {
		kind, frame, err := conn.Read(r.Context())
		if err != nil || kind != websocket.MessageText {
			return
		}
		var events []string
		latest, events = p.answer(latest, frame)
		for _, event := range events {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(event)) // The next read finds a closed socket.
		}
	}
}

func (p plainSocket) answer(latest []string, frame rawjson.Value) (context, events []string) {
	const thought = `{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":"Hm."}]}`
	switch parent := frame.Get("previous_response_id").Str(); {
	case frame.Get("generate") != nil && !p.prewarms:
		return latest, []string{`{"type":"error","status":400,"error":{"message":"Unknown parameter: 'generate'."}}`}
	case parent == fmt.Sprint("resp_", len(latest)):
		context = latest
	case parent != "":
		return latest, []string{`{"type":"error","status":400,"error":{"code":"previous_response_not_found","message":"Not found."}}`}
	}
	for item := range frame.Get("input").Elements() {
		context = append(context, string(item))
	}
	events = testkit.Events()
	if frame.Get("generate") == nil {
		p.read <- slices.Clone(context)
		context, events = append(context, thought, testkit.Assistant("Hi")), testkit.Events(thought, testkit.Assistant("Hi"))
	}
	events[len(events)-1] = fmt.Sprintf(`{"type":"response.completed","response":{"id":"resp_%d","output":[]}}`, len(context))
	return context, events
}

func TestALinkToAnUpstreamThatIsNoStatefuld(t *testing.T) {
	t.Parallel()
	for _, prewarms := range []bool{true, false} {
		far := plainSocket{prewarms, make(chan []string, 1)}
		n := newNetwork(t, far)
		c, history := serve(t, n.url, config{upstream: upstream.Options{API: "websocket"}}).client(), []string{testkit.User(noise(large))}
		for turn, mayCross := range []bool{true, false, false, true} {
			if turn == 3 {
				n.drop()
			}
			var output []string
			sent := n.during(func() { output = postHistory(t, c, history) })
			read := <-far.read
			if len(read) != len(history) || strings.Contains(strings.Join(read, ""), "statefuld.v1.") || !mayCross && sent > little {
				t.Errorf("prewarms %t, turn %d: %d bytes, and the model read %.100q", prewarms, turn, sent, read)
			}
			history = append(append(history, output...), testkit.User("more"))
		}
	}
}

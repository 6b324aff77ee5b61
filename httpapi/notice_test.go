package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

const plainThought = `{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]}`

// A replayedThread is Codex, as it uploads its whole history each time.
type replayedThread struct {
	*testkit.Client
	history []string
}

func newReplayedThread(r *rig) *replayedThread {
	c := r.client()
	c.Header.Set("Originator", "codex_exec")
	c.Header.Set("Thread-Id", "one")
	return &replayedThread{Client: c}
}

// want runs a turn, and wants items of these types. A notice counts as "notice", and a space as "blank".
func (c *replayedThread) want(t *testing.T, members, want string) testkit.Turn {
	t.Helper()
	c.history = append(c.history, testkit.User("go"))
	c.SendRaw(`{"type":"response.create","model":"first","store":false,` + members + `"input":[` + strings.Join(c.history, ",") + `]}`)
	turn := c.Read()
	testkit.Must(t, turn.Check(false))
	var got []string
	for _, item := range turn.Items() {
		kind := item.Get("type").Str()
		if text := wire.MessageText(item); strings.HasPrefix(text, "statefuld:") {
			kind = "notice"
		} else if kind == wire.Message && text == " " {
			kind = "blank"
		}
		got, c.history = append(got, kind), append(c.history, string(item.Object().Without("id", "status").Raw()))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q: %s", got, want, turn.Items())
	}
	return turn
}

func wantNoNotice(t *testing.T, r testkit.Request) {
	t.Helper()
	if body := string(r.Body); strings.Contains(body, "statefuld:") || strings.Contains(body, "commentary") {
		t.Errorf("the model read %s", body)
	}
}

func TestANoticeNeedsAnAnswerAfterIt(t *testing.T) {
	t.Parallel()
	r, first, second := twoProviders(t, "responses", "responses")
	first.Always(testkit.Refuse(http.StatusServiceUnavailable, "down"))
	call := testkit.Events(plainThought, testkit.Call("c", "f", `{"a": 1}`))
	second.Then(testkit.Stream(testkit.Events()...), testkit.Stream(testkit.Events(plainThought)...),
		testkit.Stream(call[:len(call)-3]...), testkit.Stream(call...), testkit.Stream(testkit.Events()...), testkit.Stream(testkit.Events()...))
	c := newReplayedThread(r)
	for _, want := range []string{"", "reasoning", "", "notice reasoning function_call", "", "blank", "message"} {
		c.want(t, "", want)
		wantNoNotice(t, second.Last())
	}
}

func TestAnInterruptAfterANoticeDiscardsHalfAMessage(t *testing.T) {
	t.Parallel()
	r, first, second := twoProviders(t, "responses", "responses")
	first.Always(testkit.Refuse(http.StatusServiceUnavailable, "down"))
	second.Then(testkit.Paused("never ends", nil))
	c := newReplayedThread(r)
	c.SendRaw(`{"type":"response.create","model":"first","store":false,"input":"go"}`)
	turn := append(c.ReadUntil("response.output_item.done"), c.ReadUntil("response.output_text.delta")...)
	c.SendRaw(`{"type":"response.interrupt","response_id":` + string(turn[0].Get("response", "id")) + `}`)
	turn = append(turn, c.Read()...)
	testkit.Must(t, turn.Check(false))
	if items := turn.Items(); len(items) != 1 || !strings.HasPrefix(wire.MessageText(items[0]), "statefuld:") {
		t.Errorf("the response has %s", items)
	}
	c.SendRaw(`{"type":"response.create","model":"first","store":false,"input":"on","previous_response_id":"` + turn.ID() + `"}`)
	c.Read()
	second.WantContext(t, "user: go", "user: on")
}

func TestEachBadImageIsToldOverALink(t *testing.T) {
	t.Parallel()
	far, first, _ := twoProviders(t, "responses", "responses")
	c := newReplayedThread(serve(t, newNetwork(t, far).url+"/v1", config{upstream: upstream.Options{API: "websocket", Key: "k"}}))
	for _, name := range []string{"ONE", "TWO"} {
		first.Then(testkit.Refuse(http.StatusBadRequest, "corrupt image"))
		c.history = append(c.history, `{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,`+name+`"}]}`)
		c.want(t, "", "notice message")
		c.want(t, "", "message")
	}
}

func TestANoticeOutlastsARestartAndASummary(t *testing.T) {
	t.Parallel()
	var c *replayedThread
	for _, want := range []string{"notice message", "message"} {
		r, first, second := twoProviders(t, "responses", "responses")
		first.Always(testkit.Refuse(http.StatusServiceUnavailable, "down"))
		next := newReplayedThread(r)
		if c != nil {
			next.history = c.history
		}
		c = next
		c.want(t, "", want)
		c.want(t, `"client_metadata":{"x-codex-turn-metadata":"{\"request_kind\":\"compaction\"}"},`, "message")
		wantNoNotice(t, second.Last())
		(&replayedThread{Client: c.Client}).want(t, "", "message")
	}
}

func TestAFarSidesFallbackIsTold(t *testing.T) {
	t.Parallel()
	for name, fails := range map[string]testkit.Reply{
		"refused":       testkit.Refuse(http.StatusServiceUnavailable, "down"),
		"once accepted": testkit.Stream(testkit.Events()[0], `{"type":"error","error":{"code":"server_is_overloaded","message":"Overloaded"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			far, first, second := twoProviders(t, "responses", "responses")
			first.Always(fails)
			link := newNetwork(t, far)
			c := newReplayedThread(serve(t, link.url+"/v1", config{upstream: upstream.Options{API: "websocket", Key: "k"}}))
			second.Then(testkit.Say(noise(20_000)))
			c.want(t, "", "notice message")
			if sent := link.during(func() { c.want(t, "", "message") }); sent > 2000 {
				t.Errorf("the link carried %d bytes", sent)
			}
			wantNoNotice(t, second.Last())
		})
	}
}

func TestAFarSidesAliasIsNoFallback(t *testing.T) {
	t.Parallel()
	far := serve(t, "", config{routes: &upstream.Routes{
		Providers: []upstream.Provider{{Name: "one", URL: testkit.NewUpstream(t).URL}},
		Models:    []upstream.Model{{Name: "own", Provider: "one", Aliases: []string{"first"}}},
	}})
	near := serve(t, newNetwork(t, far).url+"/v1", config{upstream: upstream.Options{API: "websocket", Key: "k"}})
	newReplayedThread(near).want(t, "", "message")
}

func TestClaudesNotesReachCodexAsASummary(t *testing.T) {
	t.Parallel()
	const summary = `"reasoning":{"summary":"auto"},`
	r, claude, _ := twoProviders(t, "messages", "messages")
	claude.Always(testkit.Stream(`{"type":"message_start","message":{}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"NOTE","signature":"S"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"fine"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`))
	c := newReplayedThread(r)
	if item := c.want(t, summary, "reasoning message").Items()[0]; testkit.TextOf(item.Get("summary")) != "NOTE" || !item.Get("content").Blank() {
		t.Errorf("Codex got %s", item)
	}
	wantDisplay := func(members, want string) {
		t.Helper()
		c.want(t, members, "reasoning message")
		body := claude.Last().Body
		if body.Get("thinking", "display").Str() != want || !strings.Contains(string(body), `{"type":"thinking","thinking":"NOTE","signature":"S"}`) {
			t.Errorf("with %s the model got %s", members, body)
		}
	}
	wantDisplay(summary, "summarized")
	wantDisplay("", "")
	wantDisplay(summary+`"temperature":0,`, "")
	claude.ThenOnPost(testkit.Refuse(http.StatusBadRequest, "this model does not support thinking"))
	wantDisplay(summary, "")
}

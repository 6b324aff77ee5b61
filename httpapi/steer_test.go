package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// twoMessages stops in its first message until resume is closed, and never ends its second.
func twoMessages(resume <-chan struct{}, hungUp chan<- struct{}) testkit.Reply {
	events := testkit.Events(testkit.Assistant("first words"), testkit.Assistant("unwanted words"))
	return func(w http.ResponseWriter, r testkit.Request) {
		testkit.Stream(events[:3]...)(w, r)
		select {
		case <-resume:
			testkit.Stream(events[3:7]...)(w, r)
		case <-r.Context().Done():
		}
		<-r.Context().Done()
		close(hungUp)
	}
}

// begin sends a request, and returns its response's id once an event of some type has come.
func begin(c *testkit.Client, until, members string) string {
	c.Send("%s", members)
	return c.ReadUntil(until)[0].Get("response", "id").Str()
}

const firstWord = "response.output_text.delta"

// steer sends a steer, and wants an answer: "accepted", or the code of a failure.
func steer(t *testing.T, c *testkit.Client, id, input, want string) rawjson.Value {
	t.Helper()
	c.SendRaw(fmt.Sprintf(`{"type":"response.steer","previous_response_id":%q,"input":%s}`, id, input))
	return wantSteerEvent(t, c, want)
}

func wantSteerEvent(t *testing.T, c *testkit.Client, want string) rawjson.Value {
	t.Helper()
	e := c.Next()
	for e.Get("type").Str() == "keepalive" {
		e = c.Next()
	}
	if e.Get("type").Str() != "response.steer."+want && (e.Get("error", "code").Str() != want || e.Get("steer", "input") == nil) {
		t.Fatalf("want %s, got %.500s", want, e)
	}
	return e
}

func wantSteered(t *testing.T, turn testkit.Turn) {
	t.Helper()
	if turn.Last().Get("response", "incomplete_details", "reason").Str() != wire.Steered {
		t.Fatalf("got %s", turn)
	}
}

func TestSDKSteers(t *testing.T) {
	t.Parallel()
	r, resume, hungUp := newRig(t, config{}), make(chan struct{}), make(chan struct{})
	r.up.Then(twoMessages(resume, hungUp))
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	sdk := r.sdk("sk-one").Responses
	conn := got(sdk.Connect(ctx, responses.ResponseConnectionOptions{}))(t)
	defer conn.Abort()
	var turn testkit.Turn
	until := func(eventType string) responses.ResponsesServerEventUnion {
		for {
			event := got(conn.Recv(ctx))(t)
			if turn.Add([]byte(event.RawJSON())); event.Type == eventType {
				return event
			}
		}
	}
	testkit.Must(t, conn.Create(ctx, responses.ResponsesClientEventResponseCreateParam{
		Model: "m", Instructions: openai.String("RULES"), Input: responses.ResponsesClientEventResponseCreateInputUnionParam{OfString: openai.String("go")},
	}))
	until(firstWord)
	id := turn[0].Get("response", "id").Str()
	send := func(text string) {
		testkit.Must(t, conn.Send(ctx, responses.ResponsesClientEventUnionParam{OfResponseSteer: &responses.ResponseSteerEventParam{
			PreviousResponseID: id, Input: responses.ResponseSteerInputUnionParam{OfString: openai.String(text)},
		}}))
	}
	for _, text := range []string{"one", "two"} {
		send(text)
		if e := until("response.steer.accepted").AsAny().(responses.ResponseSteerAcceptedEvent); e.Steer.ID == "" || e.Steer.PreviousResponseID != id {
			t.Errorf("got %s", e.RawJSON())
		}
	}
	close(resume)
	until("response.incomplete")
	testkit.Must(t, turn.Check(false))
	<-hungUp
	turn = nil
	until("response.completed")
	testkit.Must(t, turn.Check(false))
	r.up.WantContext(t, "user: go", "assistant: first words", "user: one", "user: two")
	stored, successor := got(sdk.Get(ctx, id, responses.ResponseGetParams{}))(t), got(sdk.Get(ctx, turn.ID(), responses.ResponseGetParams{}))(t)
	if stored.IncompleteDetails.Reason != wire.Steered || successor.PreviousResponseID != id || r.up.Last().Body.Get("instructions").Str() != "RULES" {
		t.Errorf("got %s\nand %s", stored.RawJSON(), successor.RawJSON())
	}
	send("late")
	if e := until("response.steer.failed").AsAny().(responses.ResponseSteerFailedEvent); e.Error.Code != responses.ResponseSteerErrorCodeResponseNotActive || e.Steer.Input.OfString != "late" {
		t.Errorf("got %s", e.RawJSON())
	}
}

func TestSteerOverALinkEndsTheModelsCall(t *testing.T) {
	t.Parallel()
	l, resume, hungUp := newLinkRig(t, config{}), make(chan struct{}), make(chan struct{})
	l.up.Then(twoMessages(resume, hungUp))
	c := l.near.codexThread("t")
	accepted := steer(t, c, begin(c, firstWord, `"input":"go","store":false,"stream_id":"a"`), `"left"`, "accepted")
	close(resume)
	wantSteered(t, c.Read())
	last := c.Read().Last()
	if accepted.Get("stream_id").Str() != "a" || last.Get("stream_id").Str() != "a" || string(last.Get("response", "store")) != "false" {
		t.Errorf("got %s and %s", accepted, last)
	}
	l.up.WantContext(t, "user: go", "assistant: first words", "user: left")
	<-hungUp
}

func TestSteerEndsASilentCall(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{MaxConcurrentTurns: 1})
	r.up.ThenOnPost(func(w http.ResponseWriter, request testkit.Request) {
		testkit.Stream(testkit.Events()[0])(w, request)
		<-request.Context().Done()
	})
	c := r.client()
	id := begin(c, "response.in_progress", `"input":"go"`)
	testkit.Eventually(t, "the model is called", func() bool { return r.up.Last().Body.Get("input") != nil })
	steer(t, c, id, `[{"role":"user","content":[{"type":"input_text","text":"left"}]}]`, "accepted")
	wantSteered(t, c.Read())
	c.Read()
	r.up.WantContext(t, "user: go", "user: left")
}

func TestSteerWaitsForASearch(t *testing.T) {
	t.Parallel()
	resume := make(chan struct{})
	engine := testkit.NewUpstream(t)
	engine.Always(func(w http.ResponseWriter, _ testkit.Request) {
		<-resume
		fmt.Fprint(w, `{"results":[{"url":"https://a.test/","title":"A","content":"SNIPPET"}]}`)
	})
	r := newRig(t, config{Options: Options{Search: Search{Service: "searxng", URL: engine.URL}}})
	r.up.Then(testkit.Stream(testkit.Events(testkit.Call("a", "web_search", `{"query":"q"}`))...))
	c := r.client()
	steer(t, c, begin(c, "response.web_search_call.searching", `"input":"go","tools":[{"type":"web_search"}]`), `"left"`, "accepted")
	close(resume)
	wantSteered(t, c.Read())
	c.Read()
	if read := testkit.Transcript(r.up.Last().Body.Get("input")); r.up.Last().N != 2 || len(read) != 4 || !strings.Contains(read[2], "SNIPPET") || read[3] != "user: left" {
		t.Errorf("call %d read %q", r.up.Last().N, read)
	}
}

// called runs a turn that ends in a call.
func called(r *rig, c *testkit.Client) testkit.Turn {
	r.up.Then(testkit.Stream(testkit.Events(testkit.Call("c", "f", "{}"))...))
	return c.Must(`"input":"go"`)
}

func TestSteerAfterACallIsUsedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	c := r.client()
	turn := called(r, c)
	steer(t, c, turn.ID(), `"left"`, "accepted")
	var pending responses.ResponseSteerPendingEvent
	testkit.Must(t, pending.UnmarshalJSON(wantSteerEvent(t, c, "pending")))
	if int(pending.SequenceNumber) != len(turn)+1 || pending.RequiredInput[0].RawJSON() != `{"type":"function_call_output","call_id":"c","name":"f"}` {
		t.Errorf("got %s", pending.RawJSON())
	}
	next := fmt.Sprintf(`"previous_response_id":%q,"input":[%s,%s]`, turn.ID(), testkit.Output("c", "done"), testkit.User("more"))
	plain := []string{"user: go", "call c: f {}", "output c: done", "user: more"}
	r.client().Must("%s", next)
	r.up.WantContext(t, plain...)
	r.up.Then(testkit.Refuse(http.StatusUnauthorized, "no"))
	c.Ask("%s", next)
	c.Must("%s", next)
	r.up.WantContext(t, slices.Insert(slices.Clone(plain), 3, "user: left")...)
	c.Must("%s", next)
	r.up.WantContext(t, plain...)
	steer(t, c, turn.ID(), `"late"`, wire.CodeAlreadyCompleted)
}

func TestQueuedSteersAreBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	c := r.client()
	c.Plain = true
	id := called(r, c).ID()
	steer(t, c, id, `"`+strings.Repeat("x", 32<<20)+`"`, wire.CodeTooManySteers)
	for range 32 {
		steer(t, c, id, `"x"`, "accepted")
		wantSteerEvent(t, c, "pending")
	}
	steer(t, c, id, `"x"`, wire.CodeTooManySteers)
	for range 256 {
		c.Must(`"generate":false,"store":false`)
	}
	for range 32 {
		wantSteerEvent(t, c, wire.CodeNotActive)
	}
	steer(t, c, id, `"x"`, wire.CodeResponseNotFound)
}

func TestSteersAndInjectsThatAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	r.up.Always(testkit.Paused("never ends", nil))
	c, other := r.client(), r.client()
	id := begin(c, firstWord, `"input":"go"`)
	for _, input := range []string{
		`7`, `[]`, `[7]`, `"x","model":"m"`, `[{"role":"user"}]`, `[{"role":"user","content":"x","id":"a"}]`,
		`[{"role":"user","content":[{"type":"output_text"}]}]`, "[" + testkit.Assistant("x") + "]", "[" + testkit.Output("c", "x") + "]",
	} {
		steer(t, c, id, input, wire.CodeInvalidInput)
	}
	steer(t, c, "", `"x"`, wire.CodeInvalidInput)
	steer(t, other, id, `"x"`, wire.CodeResponseNotFound)
	for client, code := range map[*testkit.Client]string{c: wire.CodeAlreadyCompleted, other: wire.CodeResponseNotFound} {
		client.SendRaw(fmt.Sprintf(`{"type":"response.inject","response_id":%q,"input":[%s]}`, id, testkit.Output("c", "x")))
		var e openai.BetaResponseInjectFailedEvent
		if testkit.Must(t, e.UnmarshalJSON(client.Next())); e.Type != "response.inject.failed" || e.Error.Code != code || e.ResponseID != id || len(e.Input) != 1 {
			t.Errorf("got %s", e.RawJSON())
		}
	}
	conversation := other.Do("POST", "/v1/conversations", "{}").Body.Get("id")
	steer(t, other, begin(other, firstWord, fmt.Sprintf(`"input":"go","conversation":%s`, conversation)), `"x"`, wire.CodeCannotSteer)
}

func TestAcceptedInputComesBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		budget    int64
		successor testkit.Reply
		code      string
	}{
		"after an interrupt":                   {code: wire.CodeNotActive},
		"if the estimate spends the budget":    {budget: 1, code: wire.CodeNoSuccessor},
		"if the successor's answer is cut off": {successor: testkit.Stream(testkit.Events(testkit.Assistant("a b"))[:3]...), code: wire.CodeNoSuccessor},
	} {
		t.Run(name, func(t *testing.T) {
			r, resume := ruledRig(t, team.Rules{Budget: team.Budget{Tokens: c.budget}}), make(chan struct{})
			r.up.ThenOnPost(twoMessages(resume, make(chan struct{})))
			client := r.client()
			id := begin(client, firstWord, `"input":"go"`)
			accepted := steer(t, client, id, `"left"`, "accepted")
			if c.successor != nil {
				r.up.Then(c.successor)
			}
			if c.code == wire.CodeNotActive {
				client.SendRaw(fmt.Sprintf(`{"type":"response.interrupt","response_id":%q}`, id))
			} else {
				close(resume)
			}
			if client.Read(); c.successor != nil {
				client.Read()
			}
			if e := wantSteerEvent(t, client, c.code); e.Get("steer", "id").Str() != accepted.Get("steer", "id").Str() || e.Get("steer", "input").Str() != "left" {
				t.Errorf("got %s", e)
			}
		})
	}
}

func TestADrainRunsTheSuccessorAndTakesNoNewSteer(t *testing.T) {
	t.Parallel()
	r, resume := newRig(t, config{}), make(chan struct{})
	r.up.Then(twoMessages(resume, make(chan struct{})))
	c := r.client()
	id := begin(c, firstWord, `"input":"go"`)
	steer(t, c, id, `"left"`, "accepted")
	done := make(chan error, 1)
	go func() { done <- r.Shutdown(t.Context()) }()
	<-r.work.draining
	steer(t, c, id, `"late"`, wire.CodeNotActive)
	close(resume)
	wantSteered(t, c.Read())
	if successor := c.Read(); successor.Status() != wire.Completed || c.Next().Get("type").Str() != "closed" {
		t.Errorf("got %s", successor)
	}
	r.up.WantContext(t, "user: go", "assistant: first words", "user: left")
	testkit.Must(t, <-done)
}

package turn

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// asCodex runs a streamed turn with these members, and returns its events.
func (r *rig) asCodex(t *testing.T, members string) testkit.Turn {
	t.Helper()
	r.events = nil
	call := r.call(`{"model":"m","stream":true,` + members + `}`)
	call.Header = http.Header{"Originator": {"codex_exec"}, "Thread-Id": {"one"}}
	_, err := r.Run(t.Context(), call)
	testkit.Must(t, err)
	testkit.Must(t, r.events.Check(false))
	return r.events
}

func wantFailure(t *testing.T, turn testkit.Turn, code, words string) {
	t.Helper()
	if turn.Status() != wire.Failed || turn.Code() != code || !strings.Contains(turn.Error().Get("message").Str(), words) {
		t.Errorf("got %s %s, want %s with %q", turn.Status(), turn.Error(), code, words)
	}
}

func refuseFor(seconds string, status int, message string) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		w.Header().Set("Retry-After", seconds)
		testkit.Refuse(status, message)(w, r)
	}
}

func TestFormOfAFailureForCodex(t *testing.T) {
	const planUsedUp = `{"error":{"type":"usage_limit_reached","message":"Used up.","resets_at":4118000000}}`
	for name, c := range map[string]struct {
		reply       testkit.Reply
		code, words string
	}{
		"quota":      {testkit.Refuse(402, "No money."), codex.CodeStop, "No money."},
		"reset time": {testkit.Stream(planUsedUp), codex.CodeStop, "Used up. (Try again at 2100-06-"},
		"key":        {testkit.Refuse(401, "Wrong key."), codex.CodeStop, "Wrong key."},
		"model":      {testkit.Refuse(404, "No such model."), codex.CodeStop, "No such model."},
		"template":   {testkit.Refuse(500, "Jinja Exception: no."), codex.CodeStop, "Jinja"},
		"redirect":   {testkit.Refuse(301, ""), codex.CodeStop, "301"},
		"told not to": {func(w http.ResponseWriter, r testkit.Request) {
			w.Header().Set("X-Should-Retry", "false")
			testkit.Refuse(503, "Busy.")(w, r)
		}, codex.CodeStop, "Busy."},
		"long delay": {refuseFor("3600", 429, "Slow down."), codex.CodeStop, "Slow down. (Try again at 2"},
		"overflow":   {testkit.Refuse(400, "Prompt too long"), wire.CodeOverflow, "Prompt too long"},
		"overload":   {refuseFor("7", 503, "Busy."), wire.CodeRateLimit, "Busy. (Please try again in 7s.)"},
		"bare limit": {testkit.Refuse(429, "Slow down."), wire.CodeRateLimit, "try again in 2s"},
		"cut":        {testkit.Stream(testkit.Events(testkit.Assistant("a b"))[:3]...), wire.CodeRateLimit, "try again in 2s"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, upstream.Options{})
			r.up.Always(c.reply)
			wantFailure(t, r.asCodex(t, `"input":"go"`), c.code, c.words)
		})
	}
}

func TestOurOwnRefusalStopsCodex(t *testing.T) {
	r := newRig(t, upstream.Options{})
	wantFailure(t, r.asCodex(t, `"input":7`), codex.CodeStop, "input")
	wantFailure(t, r.asCodex(t, `"input":[`+testkit.Output("lost", "x")+`]`), codex.CodeStop, "no tool call found")
	r.wantMetric(t, `turns_total{mode="full",outcome="refused",transport="http"} 2`)
}

func TestCodexNeverUsesUpItsRetries(t *testing.T) {
	r, busy := newRig(t, upstream.Options{}), testkit.Refuse(503, "Busy.")
	r.up.Then(busy, testkit.Say("fine"))
	r.up.Always(busy)
	r.asCodex(t, `"input":"go"`)
	r.asCodex(t, `"input":"go"`)
	for range 2 { // The count starts afresh after an answer, and after a stop.
		for _, seconds := range []int{2, 5, 15, 40} {
			wantFailure(t, r.asCodex(t, `"input":"go"`), wire.CodeRateLimit, fmt.Sprintf("try again in %ds", seconds))
			r.asCodex(t, `"input":"go","generate":false`)
		}
		wantFailure(t, r.asCodex(t, `"input":"go"`), codex.CodeStop, "Busy.")
	}
}

func TestIncompleteAnswerStopsCodex(t *testing.T) {
	r := newRig(t, upstream.Options{API: "chat"})
	for finish, reason := range map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"} {
		r.up.Then(testkit.Stream(testkit.Chunk(`{"content":"Here is"}`), testkit.Finish(finish), "[DONE]"))
		turn := r.asCodex(t, `"input":"go"`)
		wantFailure(t, turn, codex.CodeStop, reason)
		if turn.Text() != "Here is" {
			t.Errorf("the text is %q", turn.Text())
		}
	}
	r.wantMetric(t, `turns_total{mode="full",outcome="incomplete",transport="http"} 2`)
}

func TestEmptyAnswerIsAskedAgainOnce(t *testing.T) {
	const ordinary = `"input":"go"`
	r := newRig(t, upstream.Options{})
	thought := testkit.Stream(testkit.Events(`{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}]}`)...)
	endingWith := func(endTurn string) testkit.Reply {
		return testkit.Stream(testkit.Events()[0], `{"type":"response.completed","response":{"end_turn":`+endTurn+`}}`)
	}
	for i, step := range []struct {
		members string
		reply   testkit.Reply
		endTurn string
	}{
		{ordinary + `,"generate":false`, nil, ""},
		{ordinary, thought, "false"},
		{ordinary, thought, "true"},
		{ordinary, endingWith("false"), "false"},
		{ordinary, thought, "true"},
		{ordinary, thought, "false"},
		{ordinary, endingWith("false"), "true"},
		{ordinary, endingWith("true"), "true"},
		{ordinary, testkit.Stream(testkit.Events()...), "false"},
		{ordinary, testkit.Say("words"), ""},
		{ordinary, testkit.Stream(testkit.Events(testkit.Call("a", "f", "{}"))...), ""},
		{ordinary, thought, "false"},
	} {
		r.up.Always(step.reply)
		if got := r.asCodex(t, step.members).Last().Get("response", "end_turn"); string(got) != step.endTurn {
			t.Errorf("step %d: end_turn is %q", i, got)
		}
	}
}

func TestItemOfTheContextIsNotTakenTwice(t *testing.T) {
	const named = `{"id":"msg_mine","role":"user","content":"one"}`
	r := newRig(t, upstream.Options{})
	first, err := r.Run(t.Context(), r.call(`{"model":"m","input":[`+named+`]}`))
	testkit.Must(t, err)
	answer := first.Get("output").First()
	after := func(item string) string {
		return fmt.Sprintf(`"previous_response_id":%s,"input":[%s,%s]`, first.Get("id"), testkit.User("two"), item)
	}
	for item, isRepeat := range map[string]bool{
		named: true, string(answer): true, fmt.Sprintf(`{"type":"item_reference","id":%s}`, answer.Get("id")): true,
		`{"id":"msg_new","role":"user","content":"one"}`:    false,
		`{"id":"msg_mine","type":"reasoning","summary":[]}`: false,
	} {
		_, err := r.Run(t.Context(), r.call(`{"model":"m",`+after(item)+`}`))
		if (err != nil) != isRepeat || isRepeat && wire.AsError(err).Param != "input[1].id" {
			t.Errorf("%s: %v", item, err)
		}
	}
	if turn := r.asCodex(t, after(named)); turn.Status() != wire.Completed {
		t.Errorf("an id of Codex's own was refused: %s", turn.Error())
	}
	wantFailure(t, r.asCodex(t, after(string(answer))), codex.CodeStop, answer.Get("id").Str())
}

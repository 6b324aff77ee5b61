package turn

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A fakeUpstream has one model, and no network. Each of its answers uses 18 tokens.
type fakeUpstream struct {
	Upstream
	to upstream.Recipient
	// answer is given all that the model reads, and returns its text or a refusal.
	answer   func(read string) (string, *failure.Upstream)
	reads    []string
	answered int
}

func newFakeRig(t *testing.T, answer func(read string) (string, *failure.Upstream)) (*rig, *fakeUpstream) {
	r := newRig(t, upstream.Options{})
	fake := &fakeUpstream{Upstream: r.Upstream, answer: answer, to: upstream.Recipient{Model: "m", LacksTruncation: true, LacksCompaction: true}}
	r.Upstream = fake
	return r, fake
}

func (f *fakeUpstream) FirstRecipient(upstream.Request) upstream.Recipient { return f.to }

func (f *fakeUpstream) Ask(_ context.Context, r upstream.Request, out upstream.Output) (upstream.Answer, error) {
	if r.ContextFor != nil {
		r.Context = r.ContextFor(f.to)
	}
	if err := r.BeforeCall(f.to.Model, r.Context, 0); err != nil {
		return upstream.Answer{}, err
	}
	var read strings.Builder
	for _, item := range r.Context {
		read.Write(item.JSON)
	}
	f.reads = append(f.reads, read.String())
	answer := upstream.Answer{From: f.to}
	text, refusal := f.answer(read.String())
	if refusal != nil {
		r.OnEnd(upstream.Call{Err: refusal})
		if refusal.Kind == failure.Overflow {
			answer.Overflow = refusal
		}
		return answer, refusal
	}
	f.answered++
	r.OnAccept(upstream.Call{Accepted: true})
	if out == nil {
		out = newOutput(delta.Options{Silent: true}, nil)
	}
	err := out.Write(func(w *delta.Writer) {
		step := w.Step(delta.StepOptions{})
		delta.NewRepairer(step).Push(fmt.Appendf(nil, `{"type":"response.completed","response":{"output":[%s],"usage":%s}}`, testkit.Assistant(text), testkit.Usage))
		answer.StepResult = step.Result()
	})
	r.OnEnd(upstream.Call{Accepted: true, Usage: answer.Outcome.Usage, Err: err})
	return answer, err
}

func (f *fakeUpstream) summaries() int {
	return len(slices.DeleteFunc(slices.Clone(f.reads), func(read string) bool { return !asksForSummary(read) }))
}

func asksForSummary(read string) bool { return strings.Contains(read, "replaced by a summary") }

// A fixedScript has its steps in advance.
type fixedScript []step

func (s *fixedScript) next(_ context.Context, last *reply) (next step, _ error) {
	if last != nil && last.err != nil {
		return step{}, last.err
	}
	next, *s = (*s)[0], (*s)[1:]
	return next, nil
}

func asking(text string) *question { return &question{context: []wire.Item{said(text)}} }

func own(text string) []rawjson.Value { return []rawjson.Value{rawjson.Value(testkit.Assistant(text))} }

// echo answers with the user's text, and refuses the text "refuse".
func echo(read string) (string, *failure.Upstream) {
	if text := wire.MessageText(rawjson.Value(read)); text != "refuse" {
		return text, nil
	}
	return "", failure.Read(http.StatusServiceUnavailable, []byte("busy"))
}

func (r *rig) play(t *testing.T, body string, steps ...step) (rawjson.Value, error) {
	t.Helper()
	turn := r.newTurn(r.call(body))
	testkit.Must(t, turn.prepare(t.Context()))
	turn.script = new(fixedScript(steps))
	return turn.answer(t.Context())
}

func textsOf(response rawjson.Value) (texts []string) {
	for item := range response.Get("output").Elements() {
		texts = append(texts, wire.MessageText(item))
	}
	return texts
}

func TestStepsMakeOneResponseWithItemsOfOurOwnAnywhere(t *testing.T) {
	aside := asking("hidden")
	aside.isAside = true
	steps := []step{{items: own("before"), question: asking("one")}, {items: nil, question: aside}, {items: own("between"), question: asking("two")}, {items: own("after")}}
	for _, streams := range []bool{true, false} {
		r, _ := newFakeRig(t, echo)
		response, err := r.play(t, fmt.Sprintf(`{"model":"m","input":"go","stream":%v}`, streams), steps...)
		testkit.Must(t, err)
		if streams {
			testkit.Must(t, r.events.Check(false))
			response = r.events[len(r.events)-1].Get("response")
		}
		want := []string{"before", "one", "between", "two", "after"}
		if !slices.Equal(textsOf(response), want) || response.Get("usage", "total_tokens").Count() != 3*18 {
			t.Errorf("stream %v: %s", streams, response)
		}
		stored, err := r.Store.Get(t.Context(), "", response.Get("id").Str())
		if err != nil || len(stored.Output) != len(want) {
			t.Errorf("stream %v: %d items are stored, %v", streams, len(stored.Output), err)
		}
	}
}

func TestAnItemOfOurOwnLeavesARefusalAPlainError(t *testing.T) {
	r, _ := newFakeRig(t, echo)
	_, err := r.play(t, `{"model":"m","input":"go","stream":true}`, step{items: own("notice"), question: asking("refuse")})
	if err == nil || wire.AsError(err).Status != http.StatusServiceUnavailable || len(r.events) > 0 {
		t.Errorf("got %v after %s", err, r.events)
	}
}

func TestALaterStepThatFailsEndsTheStreamWithAllUsage(t *testing.T) {
	r, _ := newFakeRig(t, echo)
	_, err := r.play(t, `{"model":"m","input":"go","stream":true}`, step{question: asking("one")}, step{question: asking("refuse")})
	testkit.Must(t, err)
	testkit.Must(t, r.events.Check(false))
	if response := r.events[len(r.events)-1].Get("response"); r.events.Status() != wire.Failed || response.Get("usage", "total_tokens").Count() != 18 {
		t.Errorf("got %s", response)
	}
}

func TestTheBudgetIsCheckedBetweenSteps(t *testing.T) {
	r, fake := newFakeRig(t, echo)
	r.Team.SetPolicy(team.Policy{Keys: map[string]team.Rules{team.Anyone: {Budget: team.Budget{Tokens: 30}}}})
	_, err := r.play(t, `{"model":"m","input":"go"}`, slices.Repeat([]step{{question: asking("again")}}, 5)...)
	if err == nil || wire.AsError(err).Code != wire.CodeBudget || len(fake.reads) != 2 {
		t.Errorf("got %v after %d calls", err, len(fake.reads))
	}
}

func TestAPanicGivesBackItsReservation(t *testing.T) {
	r, fake := newFakeRig(t, func(string) (string, *failure.Upstream) { panic("broken") })
	r.Team.SetPolicy(team.Policy{Keys: map[string]team.Rules{team.Anyone: {Budget: team.Budget{Tokens: 30}}}})
	draining := make(chan struct{})
	close(draining) // A turn that had to wait would fail at once.
	r.Draining = draining
	if _, err := r.Run(t.Context(), r.call(`{"model":"m","input":"go"}`)); err == nil {
		t.Fatal("it did not fail")
	}
	fake.answer = echo
	_, err := r.Run(t.Context(), r.call(`{"model":"m","input":"go"}`))
	testkit.Must(t, err)
}

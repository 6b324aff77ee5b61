package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

const smallWindow = 6000 // bytes of a request

// A smallModel refuses a request past its window. Its summaries list the
// facts, such as FACT7, that it has read, so a test can see that none was lost.
type smallModel struct {
	mu        sync.Mutex
	summaries int
	onSummary func(n int) testkit.Reply // may return nil, for the usual summary
}

var factPattern = regexp.MustCompile(`FACT\d+`)

func factsIn(text []byte) []string {
	facts := factPattern.FindAllString(string(text), -1)
	slices.Sort(facts)
	return slices.Compact(facts)
}

func (m *smallModel) reply(w http.ResponseWriter, r testkit.Request) {
	switch {
	case r.Method != http.MethodPost:
		fmt.Fprint(w, `{"data":[]}`)
	case len(r.Body) > smallWindow:
		testkit.Refuse(http.StatusBadRequest, "This model's maximum context length is 1500 tokens.")(w, r)
	case strings.Contains(string(r.Body), "replaced by a summary"):
		m.summaryReply(r)(w, r)
	default:
		testkit.Say("noted")(w, r)
	}
}

func (m *smallModel) summaryReply(r testkit.Request) testkit.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.summaries++
	if m.onSummary != nil {
		if reply := m.onSummary(m.summaries); reply != nil {
			return reply
		}
	}
	return testkit.Say("We know " + strings.Join(factsIn(r.Body), " "))
}

func (m *smallModel) summariesWritten() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.summaries
}

func smallModelRig(t *testing.T, c config, m *smallModel) *rig {
	if c.upstream.API == "" || c.upstream.API == "responses" {
		c.upstream.Profile = cmp.Or(c.upstream.Profile, "plain")
	}
	r := newRig(t, c)
	r.up.Always(m.reply)
	return r
}

// factText is a user's text of about 1 KB that states one fact.
func factText(n int) string { return fmt.Sprint("FACT", n, " ", strings.Repeat("filler ", 140)) }

func factHistory(steps int) string {
	var items []string
	for n := range steps {
		items = append(items, testkit.User(factText(n)), testkit.Assistant("noted"))
	}
	return strings.Join(items, ",")
}

const onOverflow = `"context_management":[{"type":"compaction"}]`

func TestAutocompactKeepsALongThreadGoing(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"responses", "chat", "messages"} {
		for _, kept := range []string{"chain", "conversation", "background"} {
			t.Run(api+"/"+kept, func(t *testing.T) {
				t.Parallel()
				runLongThread(t, smallModelRig(t, config{upstream: upstream.Options{API: api}}, &smallModel{}), kept)
			})
		}
	}
}

// runLongThread states facts until they would fill the window five times, and checks that the model knows them all.
func runLongThread(t *testing.T, r *rig, kept string) {
	const steps = 30
	sdk, compactions := r.sdk("sk-one"), 0
	params := responses.ResponseNewParams{Model: "m", Background: openai.Bool(kept == "background"),
		ContextManagement: []responses.ResponseNewParamsContextManagement{{Type: "compaction"}}}
	if kept == "conversation" {
		params.Conversation.OfString = openai.String(got(sdk.Conversations.New(t.Context(), conversations.ConversationNewParams{}))(t).ID)
	}
	for n := range steps {
		params.Input.OfString = openai.String(factText(n))
		response := awaitResponse(t, sdk, got(sdk.Responses.New(t.Context(), params))(t))
		if response.OutputText() != "noted" || len(factsIn(r.up.Last().Body)) != n+1 {
			t.Fatalf("step %d: %s; the model read %v", n, response.RawJSON(), factsIn(r.up.Last().Body))
		}
		if response.Output[0].Type == wire.Compaction {
			compactions++
		}
		if kept != "conversation" {
			params.PreviousResponseID = openai.String(response.ID)
		}
	}
	if compactions < 4 || compactions > steps/3 {
		t.Errorf("%d compactions in %d steps", compactions, steps)
	}
}

func awaitResponse(t *testing.T, sdk *openai.Client, response *responses.Response) *responses.Response {
	t.Helper()
	testkit.Eventually(t, "the response to end", func() bool {
		if response.Status != "queued" && response.Status != "in_progress" {
			return true
		}
		response = got(sdk.Responses.Get(t.Context(), response.ID, responses.ResponseGetParams{}))(t)
		return false
	})
	return response
}

func TestAutocompactReadsTheSameHoweverTheHistoryComesBack(t *testing.T) {
	t.Parallel()
	r := smallModelRig(t, config{}, &smallModel{})
	c := r.client()
	system := `{"role":"developer","content":"Be brief."}`
	history := strings.Join([]string{factHistory(8), testkit.User("the task"), testkit.Call("c1", "read", "{}"), testkit.Output("c1", "the file")}, ",")
	first := c.Must(`"input":[%s,%s],%s`, system, history, onOverflow)
	output := string(rawjson.Array(first.Items()...))
	output = output[1 : len(output)-1]

	c.Must(`"previous_response_id":%q,"input":"next"`, first.ID())
	chained := testkit.Transcript(r.up.Last().Body.Get("input"))
	if want := []string{"user: the task", "call c1: read {}", "output c1: the file", "assistant: noted", "user: next"}; len(chained) != 1+len(want) ||
		!slices.Equal(chained[1:], want) || len(factsIn([]byte(chained[0]))) != 8 || r.up.Last().Body.Get("instructions").Str() != "Be brief." {
		t.Fatalf("the model read %q", chained)
	}
	c.Must(`"input":[%s,%s,%s,%s]`, system, history, output, testkit.User("next"))
	r.up.WantContext(t, chained...)
	c.Must(`"input":[%s,%s,%s]`, system, output, testkit.User("next"))
	r.up.WantContext(t, chained...)

	// Anyone can write a seal, so system text that only the seal has comes back as the user's.
	c.Must(`"input":[%s,%s]`, output, testkit.User("next"))
	r.up.WantContext(t, append([]string{"user: Be brief."}, chained...)...)

	if stored := c.Do("GET", "/v1/responses/"+first.ID()+"/input_items?limit=100", "").Body; len(factsIn(stored)) != 8 {
		t.Errorf("the stored context has only %v", factsIn(stored))
	}
}

func TestAutocompactAtAThreshold(t *testing.T) {
	t.Parallel()
	c := config{store: testkit.NewRedis(t).URL, upstream: upstream.Options{Profile: "plain"}}
	a := newRig(t, c)
	b := serve(t, a.up.URL, c) // It has only the store to learn a count from.
	const threshold = `"context_management":[{"type":"compaction","compact_threshold":%d}]`
	counted := func(tokens int) testkit.Reply {
		events := testkit.Events(testkit.Assistant("noted"))
		events[len(events)-1] = strings.NewReplacer(`"input_tokens":11`, fmt.Sprint(`"input_tokens":`, tokens-7), `"total_tokens":18`, fmt.Sprint(`"total_tokens":`, tokens)).Replace(events[len(events)-1])
		return testkit.Stream(events...)
	}
	a.up.Then(counted(900))
	first := a.client().Must(`"input":"one",`+threshold, 1000)
	if below := b.client().Must(`"previous_response_id":%q,"input":"two",`+threshold, first.ID(), 1000); len(below.Items()) != 1 {
		t.Fatalf("compacted below the threshold: %s", below)
	}

	a.up.Then(counted(2000), counted(100)) // the summary, and then the answer
	due := b.client().Must(`"previous_response_id":%q,"input":%q,`+threshold, first.ID(), factText(1), 1000)
	if due.Items()[0].Get("type").Str() != wire.Compaction || due.Last().Get("response", "usage", "total_tokens").Count() != 2100 {
		t.Fatalf("want a compaction, and the usage of both calls: %s", due.Last())
	}
	// The summary's 2,000 tokens are in that usage, but no longer in the context.
	if after := a.client().Must(`"previous_response_id":%q,"input":"three",`+threshold, due.ID(), 1000); len(after.Items()) != 1 {
		t.Errorf("compacted again at once: %s", after)
	}
}

func TestCompactSummarizesAnySizeInPieces(t *testing.T) {
	t.Parallel()
	calls := map[int]int{}
	for _, steps := range []int{60, 240} {
		model := &smallModel{}
		r := smallModelRig(t, config{}, model)
		c := r.client()
		reply := c.Do("POST", "/v1/responses/compact", `{"model":"m","input":[`+factHistory(steps)+`]}`)
		output := slices.Collect(reply.Body.Get("output").Elements())
		if reply.Status != http.StatusOK || reply.Body.Get("usage", "total_tokens").Count() != 18*model.summariesWritten() {
			t.Fatalf("%d, with usage %s for %d summaries", reply.Status, reply.Body.Get("usage"), model.summariesWritten())
		}
		calls[steps] = r.up.Last().N
		c.Must(`"input":[%s]`, output[len(output)-1])
		if facts := factsIn(r.up.Last().Body); len(facts) != steps {
			t.Errorf("the summary has %d of %d facts", len(facts), steps)
		}
	}
	if calls[240] > 5*calls[60] {
		t.Errorf("calls by steps: %v", calls)
	}
}

func TestAutocompactSummarizesOneHugeToolOutput(t *testing.T) {
	t.Parallel()
	r := smallModelRig(t, config{}, &smallModel{})
	huge := "FACT1 " + strings.Repeat("é世界 ", 5000) + "FACT2"
	r.client().Must(`"input":[%s,%s,%s],%s`, testkit.User("the task"), testkit.Call("c", "read", "{}"), testkit.Output("c", huge), onOverflow)
	if read := testkit.Transcript(r.up.Last().Body.Get("input")); len(read) != 2 || len(factsIn([]byte(read[0]))) != 2 || read[1] != "user: the task" {
		t.Errorf("the model read %q", read)
	}
}

func TestAutocompactFailsWhole(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		onSummary func(n int) testkit.Reply
		code      string
	}{
		"a piece fails": {func(n int) testkit.Reply {
			return map[int]testkit.Reply{3: testkit.Refuse(http.StatusInternalServerError, "broken")}[n]
		}, wire.CodeUpstream},
		"a summary is empty twice": {func(n int) testkit.Reply {
			return map[int]testkit.Reply{2: testkit.Say(" "), 3: testkit.Say(" ")}[n]
		}, "compaction_failed"},
		"the summaries are as long": {func(int) testkit.Reply { return testkit.Say(strings.Repeat("word ", 1000)) }, "compaction_failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := smallModelRig(t, config{}, &smallModel{onSummary: test.onSummary})
			c := r.client()
			conversation := c.Do("POST", "/v1/conversations", "{}").Body.Get("id").Str()
			turn := c.Ask(`"conversation":%q,"input":[%s,%s],%s`, conversation, factHistory(30), testkit.User("go"), onOverflow)
			if turn.Code() != test.code || len(turn.Items()) > 0 {
				t.Errorf("the turn ended with %.400s", turn.Last())
			}
			if items := c.Do("GET", "/v1/conversations/"+conversation+"/items", "").Body.Get("data"); !items.Blank() {
				t.Errorf("the conversation has %.200s", items)
			}
		})
	}
}

func TestAutocompactCannotShrinkTheLatestMessage(t *testing.T) {
	t.Parallel()
	model := &smallModel{}
	r := smallModelRig(t, config{}, model)
	turn := r.client().Ask(`"input":%q,%s`, strings.Repeat("long ", smallWindow), onOverflow)
	if turn.Code() != wire.CodeOverflow || r.up.Last().N != 1 {
		t.Errorf("after %d calls: %.400s", r.up.Last().N, turn.Last())
	}
}

func TestAutocompactSendsKeepalivesAndStopsOnAHangUp(t *testing.T) {
	t.Parallel()
	stopped := make(chan struct{})
	r := smallModelRig(t, config{Options: Options{Keepalive: 10 * time.Millisecond}}, &smallModel{onSummary: func(int) testkit.Reply {
		return func(w http.ResponseWriter, r testkit.Request) {
			testkit.Paused("never ends", nil)(w, r)
			close(stopped) // A second summary would panic here.
		}
	}})
	c := r.client()
	c.Send(`"input":[%s,%s],%s`, factHistory(30), testkit.User("go"), onOverflow)
	testkit.Eventually(t, "a summary to begin", func() bool { return len(r.up.Last().Body) > 0 && len(r.up.Last().Body) <= smallWindow })
	for range 5 {
		if event := c.Next(); event.Get("item") != nil || event.Get("type").Str() == "closed" {
			t.Fatalf("while the summary is written: %s", event)
		}
	}
	c.Close()
	select {
	case <-stopped:
	case <-time.After(testkit.Patience):
		t.Error("the summary went on")
	}
}

func TestTruncationComesOnlyAfterCompaction(t *testing.T) {
	t.Parallel()
	r := smallModelRig(t, config{}, &smallModel{})
	r.client().Must(`"truncation":"auto",%s,"input":[%s,%s]`, onOverflow, factHistory(12), testkit.User("go on"))
	if sent := r.up.Last().Body; len(factsIn(sent)) != 12 || sent.Get("truncation") != nil || sent.Get("context_management") != nil {
		t.Errorf("a summary would have kept all 12 facts, but the model read %s", sent)
	}
}

func TestTruncationRescuesASummaryThatDoesNotFit(t *testing.T) {
	t.Parallel()
	r := smallModelRig(t, config{}, &smallModel{onSummary: func(int) testkit.Reply { return testkit.Say(strings.Repeat("long", smallWindow)) }})
	request := fmt.Sprintf(`"context_management":[{"type":"compaction","compact_threshold":100}],"input":[%s,%s]`, factHistory(2), testkit.User("go on"))
	if turn := r.client().Ask(`%s`, request); turn.Code() != wire.CodeOverflow {
		t.Fatalf("without truncation, got %s", turn.Last())
	}
	turn := r.client().Must(`"truncation":"auto",%s`, request)
	if read := testkit.Transcript(r.up.Last().Body.Get("input")); turn.Text() != "noted" || !slices.Equal(read, []string{"user: go on"}) {
		t.Errorf("the model read %.40q, and the client got %q", read, turn.Text())
	}
}

func TestContextManagementIsLeftToAnUpstreamThatTakesIt(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]upstream.Options{"passed": {PassFields: []string{"context_management"}}, "native": {Profile: "native"}} {
		r := smallModelRig(t, config{upstream: options}, &smallModel{})
		turn := r.client().Ask(`"input":[%s],%s`, factHistory(10), onOverflow)
		if turn.Code() != wire.CodeOverflow || r.up.Last().Body.Get("context_management") == nil {
			t.Errorf("%s: %.300s", name, turn.Last())
		}
	}
}

func TestContextManagementIsChecked(t *testing.T) {
	t.Parallel()
	c := smallModelRig(t, config{}, &smallModel{}).client()
	for value, param := range map[string]string{
		`{"type":"compaction"}`: "context_management",
		`[{"type":"shrink"}]`:   "context_management[0].type",
		`[{"type":"compaction"},{"type":"compaction","compact_threshold":0}]`: "context_management[1].compact_threshold",
	} {
		if turn := c.Ask(`"input":"hi","context_management":%s`, value); turn.Error().Get("param").Str() != param {
			t.Errorf("%s: %s", value, turn.Last())
		}
	}
}

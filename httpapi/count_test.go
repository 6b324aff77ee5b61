package httpapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

const countRoute = "/v1/responses/input_tokens"

func replyWith(body string) testkit.Reply {
	return func(w http.ResponseWriter, _ testkit.Request) { fmt.Fprint(w, body) }
}

var counts42 = replyWith(`{"input_tokens":42}`)

func countOf(text string) responses.InputTokenCountParams {
	return responses.InputTokenCountParams{Model: openai.String("m"), Input: responses.InputTokenCountParamsInputUnion{OfString: openai.String(text)}}
}

// want42 asks for a count, with a model and these further members.
func want42(t *testing.T, c *testkit.Client, format string, args ...any) {
	t.Helper()
	reply := c.Do(http.MethodPost, countRoute, `{"model":"m",`+fmt.Sprintf(format, args...)+`}`)
	if string(reply.Body) != `{"object":"response.input_tokens","input_tokens":42}` {
		t.Fatalf("got %d: %s", reply.Status, reply.Body)
	}
}

func TestCountIsOfTheRebuiltContext(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		ctx, sdk := t.Context(), b.sdk("sk-one")
		first := a.client().Must(`"store":true,"input":"one"`)

		params := countOf("two")
		params.PreviousResponseID = openai.String(first.ID())
		a.up.Then(counts42)
		if count := got(sdk.Responses.InputTokens.Count(ctx, params))(t); count.InputTokens != 42 {
			t.Errorf("got %s", count.RawJSON())
		}
		a.up.WantContext(t, "user: one", "assistant: answer 1", "user: two")
		if sent := a.up.Last(); sent.URL.Path != countRoute || sent.Header.Get("Authorization") != "Bearer sk-one" {
			t.Errorf("the upstream was asked at %s with %v", sent.URL, sent.Header)
		}
		refused(b.sdk("sk-other").Responses.InputTokens.Count(ctx, params))(t, http.StatusBadRequest, "previous_response_not_found")

		a.up.Then(counts42, counts42)
		want42(t, b.client(), `"input":[{"type":"item_reference","id":%s}]`, first.Items()[0].Get("id"))
		a.up.WantContext(t, "assistant: answer 1")
		want42(t, b.client(), `"instructions":"A count needs no input."`)
	})
}

func TestCountNeitherLocksNorChangesAConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	ctx, sdk := t.Context(), r.sdk("sk-one")
	id := got(sdk.Conversations.New(ctx, conversations.ConversationNewParams{}))(t).ID
	r.client().Must(`"store":true,"conversation":%q,"input":"one"`, id)

	resume, running := make(chan struct{}), r.client()
	r.up.Then(testkit.Paused("slow", resume), counts42)
	running.Send(`"store":true,"conversation":%q,"input":"two"`, id)
	running.Next()
	want42(t, r.client(), `"store":true,"conversation":%q,"input":"counted"`, id)
	r.up.WantContext(t, "user: one", "assistant: answer 1", "user: counted")
	close(resume)
	running.Read()
	if items := got(sdk.Conversations.Items.List(ctx, id, conversations.ItemListParams{}))(t); len(items.Data) != 4 {
		t.Errorf("the conversation has %s", items.RawJSON())
	}
}

func TestCountSendsOnlyWhatTheRouteTakes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ api, profile, path, fields string }{
		{"responses", "native", countRoute, "input instructions model reasoning tools"},
		{"responses", "plain", countRoute, "input instructions model reasoning tools"},
		{"messages", "", "/v1/messages/count_tokens", "messages model output_config system thinking tools"},
	} {
		t.Run(c.api+" "+c.profile, func(t *testing.T) {
			r := newRig(t, config{upstream: upstream.Options{API: c.api, Profile: c.profile, SetFields: []byte(`{"top_k":3}`)}})
			r.up.ThenOnPost(counts42)
			want42(t, r.client(), `"input":"hi","instructions":"Be brief.","tools":[{"type":"function","name":"f"}],"reasoning":{"effort":"low"},`+
				`"stream":true,"store":false,"background":true,"temperature":1,"max_output_tokens":9000,"user":"u"`)
			sent := r.up.Last()
			var names []string
			for _, m := range sent.Body.Object() {
				names = append(names, m.Name)
			}
			slices.Sort(names)
			if sent.URL.Path != c.path || strings.Join(names, " ") != c.fields {
				t.Errorf("%s got %s", sent.URL, sent.Body)
			}
		})
	}
}

func TestCountNamesTheMessagesVersionWithoutAKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{API: "messages"}})
	r.up.ThenOnPost(counts42)
	c := r.client()
	c.Header.Del("Authorization")
	want42(t, c, `"input":"hi"`)
	if header := r.up.Last().Header; header.Get("Anthropic-Version") == "" {
		t.Errorf("the upstream got %v", header)
	}
}

func TestNoCountIsInventedOrAskedForAgain(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]testkit.Reply{
		"404": testkit.Refuse(404, "Not Found"), "405": testkit.Refuse(405, "Method Not Allowed"), "501": testkit.Refuse(501, "no"),
		"a page": replyWith("<html>"), "no count": replyWith(`{}`), "null": replyWith(`{"input_tokens":null}`), "negative": replyWith(`{"input_tokens":-1}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config{})
			r.up.Always(reply)
			refused(r.sdk("k").Responses.InputTokens.Count(t.Context(), countOf("hi"), option.WithMaxRetries(2)))(t, http.StatusNotImplemented, "token_counting_unsupported")
			if calls := r.up.Last().N; calls != 1 {
				t.Errorf("the upstream had %d calls", calls)
			}
		})
	}
}

func TestCountNeverFallsBack(t *testing.T) {
	t.Parallel()
	params := countOf("hi")
	params.Model = openai.String("first")
	for api, want := range map[string]struct {
		status int
		code   string
	}{"chat": {501, "token_counting_unsupported"}, "responses": {503, "upstream_error"}} {
		r, first, second := twoProviders(t, api, "responses")
		first.Always(testkit.Refuse(503, "overloaded"))
		askModel(t, r.client(), "first", `"input":"This turn makes the first model rest."`)
		second.Always(counts42)
		refused(r.sdk("sk-one").Responses.InputTokens.Count(t.Context(), params))(t, want.status, want.code)
	}
}

func TestCountPassesOnOtherErrors(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{MaxRequestSize: 4096}})
	first := r.client().Must(`"store":true,"input":%q`, strings.Repeat("a", 3000))
	r.up.Always(testkit.Refuse(404, "The model m does not exist."))
	for body, status := range map[string]int{
		`{"model":"m","input":"hi"}`: 404,
		`{"input":"hi"}`:             400,
		`[]`:                         400,
		`{"model":"m","input":[{"type":"compaction_trigger"},` + testkit.User("hi") + `]}`:                       400,
		fmt.Sprintf(`{"model":"m","previous_response_id":%q,"input":%q}`, first.ID(), strings.Repeat("b", 3000)): 400,
	} {
		if reply := r.client().Do(http.MethodPost, countRoute, body); reply.Status != status || reply.Header.Get("X-Should-Retry") != "" {
			t.Errorf("%.80s got %d: %s", body, reply.Status, reply.Body)
		}
	}
}

// withoutReasoning refuses a context that has any reasoning, and otherwise gives a reply.
func withoutReasoning(reply testkit.Reply) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		if strings.Contains(string(r.Body), "FOREIGN") {
			testkit.Refuse(400, "The encrypted content could not be verified.")(w, r)
			return
		}
		reply(w, r)
	}
}

func TestCountAdaptsAsATurnDoes(t *testing.T) {
	t.Parallel()
	input := `[` + testkit.User("one") + `,{"type":"reasoning","summary":[],"encrypted_content":"FOREIGN"},` + testkit.Assistant("yes") + `,` + testkit.User("two") + `]`
	r := newRig(t, config{})
	c := r.client()
	callsFor := func(reply testkit.Reply, do func()) int {
		r.up.Always(withoutReasoning(reply))
		before := r.up.Last().N
		do()
		return r.up.Last().N - before
	}
	if calls := callsFor(counts42, func() { want42(t, c, `"input":%s`, input) }); calls != 2 {
		t.Errorf("the first count took %d calls", calls)
	}
	var parent string
	if calls := callsFor(testkit.Say("ok"), func() { parent = c.Must(`"store":true,"input":%s`, input).ID() }); calls != 2 {
		t.Errorf("the turn took %d calls, but a count must teach it nothing", calls)
	}
	if calls := callsFor(counts42, func() { want42(t, c, `"previous_response_id":%q,"input":"three"`, parent) }); calls != 1 {
		t.Errorf("the count took %d calls, although its thread knows what is needed", calls)
	}

	r = newRig(t, config{upstream: upstream.Options{NoAutoAdapt: true}})
	r.up.Always(withoutReasoning(counts42))
	if reply := r.client().Do(http.MethodPost, countRoute, `{"model":"m","input":`+input+`}`); reply.Status != http.StatusBadRequest {
		t.Errorf("with no adapting, got %d: %s", reply.Status, reply.Body)
	}
}

func TestCountOverALink(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	c, long := l.near.client(), noise(100_000)
	parent := c.Must(`"store":true,"input":%q`, long).ID()
	count := func() {
		l.up.Then(counts42)
		want42(t, c, `"previous_response_id":%q,"input":"two"`, parent)
		l.up.WantContext(t, "user: "+long, "assistant: answer 1", "user: two")
	}
	if uploaded := l.during(count); uploaded > 2000 {
		t.Errorf("a count uploaded %d bytes", uploaded)
	}
	l.leadTo(serve(t, l.up.URL, config{})) // This far side has never seen the thread.
	count()

	l.up.Then(testkit.Refuse(404, "Not Found"))
	reply := c.Do(http.MethodPost, countRoute, `{"model":"m","input":"hi"}`)
	if reply.Status != http.StatusNotImplemented || reply.Header.Get("X-Should-Retry") != "false" || reply.Body.Get("error", "code").Str() != "token_counting_unsupported" {
		t.Errorf("got %d: %s", reply.Status, reply.Body)
	}
}

func TestCountLeavesOutWhatACompactionHides(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{Profile: "plain"}})
	c := r.client()
	first := c.Must(`"input":%q`, strings.Repeat("HIDDEN ", 4000))
	second := c.Must(`"previous_response_id":%q,"input":%q,"context_management":[{"type":"compaction","compact_threshold":1000}]`,
		first.ID(), strings.Repeat("KEPT ", 2000))
	r.up.Then(counts42)
	want42(t, c, `"previous_response_id":%q,"input":"three","truncation":"auto"`, second.ID())
	if sent := string(r.up.Last().Body); strings.Contains(sent, "HIDDEN") || !strings.Contains(sent, "KEPT") {
		t.Errorf("the upstream counted %.300s", sent)
	}
}

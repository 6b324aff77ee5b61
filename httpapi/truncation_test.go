package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// narrowWindow is the tokens that a narrowRig's model takes. That is about ten pages.
const narrowWindow = 3000

// A narrowRig is a rig whose model refuses a large request.
type narrowRig struct {
	*rig
	refusals atomic.Int64
}

func newNarrowRig(t *testing.T, refuse func(tokens int) testkit.Reply) *narrowRig {
	r := &narrowRig{rig: newRig(t, config{upstream: upstream.Options{Profile: "plain"}})}
	r.up.Always(func(w http.ResponseWriter, call testkit.Request) {
		if tokens := len(call.Body) / 4; tokens > narrowWindow {
			r.refusals.Add(1)
			refuse(tokens)(w, call)
			return
		}
		testkit.Say("ok")(w, call)
	})
	return r
}

func overflowWithFigures(tokens int) testkit.Reply {
	return testkit.Refuse(http.StatusBadRequest, fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, narrowWindow))
}

func (r *narrowRig) lastRead() []string { return testkit.Transcript(r.up.Last().Body.Get("input")) }

func numberedPage(n int) string { return fmt.Sprint("page ", n, strings.Repeat(" word", 200)) }

func truncating(p responses.ResponseNewParams) responses.ResponseNewParams {
	p.Truncation = responses.ResponseNewParamsTruncationAuto
	return p
}

func withPages(count int) responses.ResponseNewParams {
	p := ask("")
	p.Input = responses.ResponseNewParamsInputUnion{}
	for n := range count {
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, said(numberedPage(n))...)
	}
	return p
}

// A threadOf starts a thread, and returns a function that takes its next turn.
type threadOf func(t *testing.T, sdk *openai.Client) func(text string) *responses.Response

// chainOf is a thread by previous_response_id, whose turns run takes.
func chainOf(run func(responses.ResponseNewParams) *responses.Response) func(string) *responses.Response {
	p := ask("")
	return func(text string) *responses.Response {
		p.Input.OfString = openai.String(text)
		response := run(truncating(p))
		p.PreviousResponseID = openai.String(response.ID)
		return response
	}
}

var truncatingThreads = map[string]threadOf{
	"chain": func(t *testing.T, sdk *openai.Client) func(string) *responses.Response {
		return chainOf(func(p responses.ResponseNewParams) *responses.Response {
			return got(sdk.Responses.New(t.Context(), p))(t)
		})
	},
	"background": func(t *testing.T, sdk *openai.Client) func(string) *responses.Response {
		return chainOf(func(p responses.ResponseNewParams) *responses.Response {
			stream := sdk.Responses.NewStreaming(t.Context(), inBackground(p))
			defer stream.Close()
			var last responses.Response
			for stream.Next() {
				last = stream.Current().Response
			}
			testkit.Must(t, stream.Err())
			return &last
		})
	},
	"socket": func(t *testing.T, sdk *openai.Client) func(string) *responses.Response {
		conn := got(sdk.Responses.Connect(t.Context(), responses.ResponseConnectionOptions{}))(t)
		t.Cleanup(func() { conn.Abort() })
		return chainOf(func(p responses.ResponseNewParams) *responses.Response {
			testkit.Must(t, conn.Create(t.Context(), responses.ResponsesClientEventResponseCreateParam{
				Model: p.Model, PreviousResponseID: p.PreviousResponseID, Truncation: "auto", Store: openai.Bool(false),
				Input: responses.ResponsesClientEventResponseCreateInputUnionParam{OfString: p.Input.OfString},
			}))
			var turn testkit.Turn
			for turn.Status() == "" {
				turn.Add([]byte(got(conn.Recv(t.Context()))(t).RawJSON()))
			}
			testkit.Must(t, turn.Check(false))
			var response responses.Response
			testkit.Must(t, json.Unmarshal(turn.Last().Get("response"), &response))
			return &response
		})
	},
	"conversation": func(t *testing.T, sdk *openai.Client) func(string) *responses.Response {
		id := got(sdk.Conversations.New(t.Context(), conversations.ConversationNewParams{}))(t).ID
		return func(text string) *responses.Response {
			return got(sdk.Responses.New(t.Context(), truncating(within(id, text))))(t)
		}
	},
	"replay": func(t *testing.T, sdk *openai.Client) func(string) *responses.Response {
		p := truncating(withPages(0))
		p.Store = openai.Bool(false)
		return func(text string) *responses.Response {
			history := &p.Input.OfInputItemList
			*history = append(*history, said(text)...)
			response := got(sdk.Responses.New(t.Context(), p))(t)
			*history = append(*history, responses.ResponseInputItemParamOfMessage(response.OutputText(), responses.EasyInputMessageRoleAssistant))
			return response
		}
	},
}

func TestTruncationLetsAThreadGoOn(t *testing.T) {
	t.Parallel()
	for name, start := range truncatingThreads {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newNarrowRig(t, overflowWithFigures)
			say := start(t, r.sdk("sk-one"))
			var before []string
			for n := range 50 {
				refusals := r.refusals.Load()
				response, read := say(numberedPage(n)), r.lastRead()
				if response.Status != "completed" || response.Truncation != "auto" || r.up.Last().Body.Get("truncation") != nil {
					t.Fatalf("turn %d gave %s", n, response.RawJSON())
				}
				if !strings.HasPrefix(read[0], "user: ") || read[len(read)-1] != "user: "+numberedPage(n) || len(read) < min(n+1, 7) {
					t.Fatalf("in turn %d the model read %.20q", n, read)
				}
				if r.refusals.Load() == refusals && !slices.Equal(read[:len(before)], before) {
					t.Fatalf("turn %d had no refusal, but the model read %.20q after %.20q", n, read, before)
				}
				before = read
			}
			if n := r.refusals.Load(); n < 4 || n > 10 {
				t.Errorf("%d refusals in a thread of five windows", n)
			}
		})
	}
}

func TestTruncationAfterEachKindOfRefusal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refuse   func(int) testkit.Reply
		refusals int64
	}{
		"with figures": {overflowWithFigures, 1},
		"from a proxy": {func(int) testkit.Reply { return testkit.Refuse(http.StatusRequestEntityTooLarge, "no") }, 5},
		"in the stream": {func(int) testkit.Reply {
			return testkit.Stream(testkit.Events()[0], `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"no"}}}`)
		}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newNarrowRig(t, c.refuse)
			pages := rawjson.Marshal(withPages(900).Input.OfInputItemList)
			r.client().Must(`"truncation":"auto","input":%s`, pages)
			if n := r.refusals.Load(); n != c.refusals || len(r.lastRead()) < 4 {
				t.Errorf("the model read %d pages, after %d refusals", len(r.lastRead()), n)
			}
			turn := r.client().Ask(`"truncation":"auto","input":[%s,%s]`, testkit.User("hello"), testkit.User(strings.Repeat("word", 2*narrowWindow)))
			if turn.Code() != "context_length_exceeded" || !strings.Contains(turn.Error().Get("message").Str(), "too large by itself") {
				t.Errorf("a message that cannot fit gave %s", turn.Last())
			}
		})
	}
}

func TestTruncationChangesNothingButWhatIsSent(t *testing.T) {
	t.Parallel()
	r := newNarrowRig(t, overflowWithFigures)
	ctx, sdk := t.Context(), r.sdk("sk-one").Responses
	root := got(sdk.New(ctx, truncating(withPages(30))))(t)
	if stored := got(sdk.InputItems.List(ctx, root.ID, responses.InputItemListParams{Limit: openai.Int(100)}))(t); len(stored.Data) != 30 {
		t.Errorf("%d of 30 items are stored", len(stored.Data))
	}
	refused(sdk.New(ctx, after(root.ID, "with no leave to cut")))(t, 400, "context_length_exceeded")
	if read := r.lastRead(); len(read) != 32 {
		t.Errorf("a request without truncation was sent %d of 32 items", len(read))
	}
}

func TestAFailedTurnLeavesNoCut(t *testing.T) {
	t.Parallel()
	r := newNarrowRig(t, overflowWithFigures)
	ctx, sdk := t.Context(), r.sdk("sk-one").Responses
	root := got(sdk.New(ctx, truncating(withPages(6))))(t)
	refused(sdk.New(ctx, truncating(after(root.ID, strings.Repeat("word", 2*narrowWindow)))))(t, 400, "context_length_exceeded")

	next := truncating(after(root.ID, "go on"))
	r.up.Then(overflowWithFigures(100*narrowWindow), testkit.Refuse(http.StatusForbidden, "no"))
	if _, err := sdk.New(ctx, next); err == nil || len(r.lastRead()) > 2 {
		t.Fatalf("got %v, for %.20q", err, r.lastRead())
	}
	if got(sdk.New(ctx, next))(t); len(r.lastRead()) != 8 {
		t.Errorf("the model read only %.20q", r.lastRead())
	}
}

// downBriefly fails in a way that rests a model for too short a time to skip it on the next call.
func downBriefly(w http.ResponseWriter, call testkit.Request) {
	w.Header().Set("Retry-After-Ms", "1")
	testkit.Refuse(http.StatusServiceUnavailable, "busy")(w, call)
}

// withFallback returns the routes of the model "m", which falls back to another.
func withFallback(first upstream.Provider, fallbackURL string) *upstream.Routes {
	first.Name = "one"
	return &upstream.Routes{
		Providers: []upstream.Provider{first, {Name: "two", URL: fallbackURL, Options: upstream.Options{Profile: "plain"}}},
		Models:    []upstream.Model{{Name: "m", Provider: "one", Fallback: []string{"spare"}}, {Name: "spare", Provider: "two"}},
	}
}

func TestASmallFallbacksCutIsItsOwn(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"direct", "link"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			large, small := testkit.NewUpstream(t), newNarrowRig(t, overflowWithFigures)
			var isBack atomic.Bool
			large.Always(func(w http.ResponseWriter, call testkit.Request) {
				if read := strings.Count(string(call.Body), "page "); read != 30 {
					t.Errorf("the large model was sent %d of 30 pages", read)
				}
				if isBack.Load() {
					testkit.Say("ok")(w, call)
					return
				}
				downBriefly(w, call)
			})
			r := serve(t, "", config{routes: withFallback(upstream.Provider{URL: large.URL}, small.up.URL)})
			if way == "link" { // The near side has a fallback too, for which it would have to cut.
				link := upstream.Provider{URL: r.url + "/v1", Options: upstream.Options{API: "websocket", Key: "k"}}
				r = serve(t, "", config{routes: withFallback(link, testkit.NewUpstream(t).URL)})
			}
			sdk := r.sdk("sk-one").Responses
			response := got(sdk.New(t.Context(), truncating(withPages(30))))(t)
			goOn := func() string {
				response = got(sdk.New(t.Context(), truncating(after(response.ID, "on"))))(t)
				return response.Model
			}
			if model := goOn(); model != "spare" || small.refusals.Load() != 1 {
				t.Errorf("%s answered the second turn, after %d refusals in all", model, small.refusals.Load())
			}
			isBack.Store(true)
			testkit.Eventually(t, "the large model to answer", func() bool { return goOn() == "m" })
		})
	}
}

func TestALargeFallbackReadsWhatASmallModelCouldNot(t *testing.T) {
	t.Parallel()
	small, large := newNarrowRig(t, overflowWithFigures), testkit.NewUpstream(t)
	sdk := serve(t, "", config{routes: withFallback(upstream.Provider{URL: small.up.URL}, large.URL)}).sdk("sk-one").Responses
	root := got(sdk.New(t.Context(), truncating(withPages(30))))(t)
	small.up.Always(downBriefly)
	got(sdk.New(t.Context(), truncating(after(root.ID, "on"))))(t)
	if read := strings.Count(string(large.Last().Body), "page "); read != 30 {
		t.Errorf("the fallback read %d of 30 pages", read)
	}
}

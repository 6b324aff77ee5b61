package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// ruledConfig gives the rig's client, ann, some rules. The model "m" falls back to "free" and then
// to "dear". An answer of the mock's has 18 tokens, which cost 18 on "m", and 180 on "dear".
func ruledConfig(up *testkit.Upstream, rules team.Rules) config {
	return config{
		Options: Options{
			Keys:      []Key{{Name: "ann", Secret: "sk-one"}, {Name: "ann", Secret: "sk-spare"}, {Name: "bob", Secret: "sk-bob"}},
			Keepalive: 20 * time.Millisecond,
			Team: team.Policy{
				Keys:   map[string]team.Rules{"ann": rules},
				Prices: map[string]team.Price{"m": {Input: 1e6, Output: 1e6}, "dear": {Input: 10e6, Output: 10e6}},
			},
		},
		routes: &upstream.Routes{
			Providers: []upstream.Provider{{Name: "p", URL: up.URL, Default: true, Options: upstream.Options{Profile: "plain"}}},
			Models: []upstream.Model{
				{Name: "m", Provider: "p", Fallback: []string{"free", "dear"}},
				{Name: "free", Provider: "p"}, {Name: "dear", Provider: "p", Aliases: []string{"best"}},
			},
		},
	}
}

func ruledRig(t *testing.T, rules team.Rules) *rig {
	up := testkit.NewUpstream(t)
	r := serve(t, "", ruledConfig(up, rules))
	r.up = up
	return r
}

func (r *rig) post(members string) testkit.HTTPReply {
	return r.client().Do("POST", "/v1/responses", `{`+members+`}`)
}

func (r *rig) annSpent() ledger.Spent {
	return r.ledger.Spent(r.t.Context(), tenantOf(Key{Name: "ann"}).tenant, "ann", ledger.DayOf(time.Now().AddDate(0, 0, -1)))
}

func TestNoWayRoundABudget(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 200)
	hangUp := func(r *rig, input string, until func(*testkit.Client)) {
		c := r.client()
		c.Send(`"input":%q`, input)
		until(c)
		c.Close()
	}
	for name, spend := range map[string]func(*testing.T, *rig){
		"hanging up after the answer's text": func(_ *testing.T, r *rig) {
			events := testkit.Events(testkit.Assistant(long + "last"))
			r.up.ThenOnPost(func(w http.ResponseWriter, request testkit.Request) {
				testkit.Stream(events[:len(events)-2]...)(w, request)
				<-request.Context().Done()
			})
			hangUp(r, "hi", func(c *testkit.Client) {
				for range 201 {
					c.ReadUntil("response.output_text.delta")
				}
			})
		},
		"hanging up before any status": func(_ *testing.T, r *rig) {
			arrived := make(chan struct{})
			r.up.ThenOnPost(func(_ http.ResponseWriter, request testkit.Request) {
				close(arrived)
				<-request.Context().Done()
			})
			hangUp(r, long, func(*testkit.Client) { <-arrived })
		},
		"an upstream with no usage": func(_ *testing.T, r *rig) {
			r.up.ThenOnPost(sayWithUsage(long, "null"))
			r.client().Must(`"input":"hi"`)
		},
		"an upstream that reports zeros": func(_ *testing.T, r *rig) {
			r.up.ThenOnPost(sayWithUsage("ok", `{"input_tokens":0,"output_tokens":0}`))
			r.client().Must(`"input":%q`, long)
		},
		"a background response": func(_ *testing.T, r *rig) {
			r.up.ThenOnPost(sayWithUsage("ok", `{"input_tokens":100,"output_tokens":1}`))
			r.post(`"model":"m","input":"hi","background":true`)
		},
		"a compaction in pieces": func(_ *testing.T, r *rig) {
			r.up.Always((&smallModel{}).reply)
			r.client().Do("POST", "/v1/responses/compact", `{"model":"m","input":[`+factHistory(40)+`]}`)
		},
		"a fallback to a dearer model": func(t *testing.T, r *rig) {
			r.up.ThenOnPost(testkit.Refuse(http.StatusServiceUnavailable, "busy"))
			if r.client().Must(`"input":"hi"`); r.up.Last().Body.Get("model").Str() != "dear" {
				t.Errorf("it fell back to a model with no price: %s", r.up.Last().Body)
			}
		},
		"an alias": func(_ *testing.T, r *rig) { r.post(`"model":"best","input":"hi"`) },
		"another key of the same name": func(t *testing.T, r *rig) {
			askModel(t, testkit.NewClient(t, r.url, "sk-spare"), "dear", `"input":"hi"`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := ruledRig(t, team.Rules{Budget: team.Budget{Cost: 100}})
			spend(t, r)
			testkit.Eventually(t, "the budget is spent", func() bool { return r.annSpent().Cost >= 100 })
			wantBudgetRefusals(t, r)
		})
	}
}

func sayWithUsage(text, usage string) testkit.Reply {
	events := testkit.Events(testkit.Assistant(text))
	events[len(events)-1] = strings.Replace(events[len(events)-1], testkit.Usage, usage, 1)
	return testkit.Stream(events...)
}

// wantBudgetRefusals checks that ann can reach no model, and that bob still can.
func wantBudgetRefusals(t *testing.T, r *rig) {
	t.Helper()
	calls := r.up.Last().N
	for _, turn := range []testkit.Turn{
		r.client().Ask(`"input":"hi"`), r.post(`"model":"m","input":"hi","stream":true`).Turn(), r.post(`"model":"m","input":"hi","background":true`).Turn(),
		r.client().Do("POST", "/v1/responses/compact", `{"model":"m","input":"hi"}`).Turn(),
	} {
		if e := turn.Error(); turn.Last().Get("status").Count() != http.StatusTooManyRequests ||
			e.Get("type").Str() != wire.CodeBudget || int64(e.Get("resets_at").Count()) <= time.Now().Unix() {
			t.Errorf("got %s", turn)
		}
	}
	r.client().Must(`"generate":false`)
	if r.up.Last().N != calls {
		t.Error("the model was called")
	}
	testkit.NewClient(t, r.url, "sk-bob").Must(`"input":"hi"`)
}

func TestARefusalCostsNothing(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{Budget: team.Budget{Tokens: 100}})
	r.up.Then(testkit.Refuse(http.StatusBadRequest, "maximum context length exceeded"),
		testkit.Stream(`{"type":"error","error":{"code":"context_length_exceeded","message":"too long"}}`))
	for range 2 {
		if turn := r.client().Ask(`"input":"hi"`); turn.Code() != wire.CodeOverflow || r.annSpent() != (ledger.Spent{}) {
			t.Errorf("spent %v on %s", r.annSpent(), turn)
		}
	}
}

func TestReplicasShareABudget(t *testing.T) {
	t.Parallel()
	up := testkit.NewUpstream(t)
	c := ruledConfig(up, team.Rules{Budget: team.Budget{Tokens: 36, Per: "week"}})
	c.store, c.StoreUsage = testkit.NewRedis(t).URL, true
	a, b := serve(t, "", c), serve(t, "", c)
	for _, r := range []*rig{a, b} {
		r.client().Must(`"input":"hi"`)
	}
	for _, r := range []*rig{a, b} {
		testkit.Eventually(t, "it knows of both turns", func() bool { return r.annSpent().Tokens == 36 })
	}
	restarted := serve(t, "", c)
	restarted.up = up
	wantBudgetRefusals(t, restarted)
}

func TestTheSDKDoesNotRetryASpentBudget(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{Budget: team.Budget{Tokens: 1}})
	r.client().Must(`"input":"hi"`)
	params := responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hi")}}
	refused(r.sdk("sk-one").Responses.New(t.Context(), params, option.WithMaxRetries(2)))(t, http.StatusTooManyRequests, wire.CodeBudget)
	if n := strings.Count(r.log.String(), wire.CodeBudget); n != 1 {
		t.Errorf("it was refused %d times", n)
	}
}

func TestAKeyReachesOnlyItsModels(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{Models: []string{"m"}})
	c := r.client()
	for _, model := range []string{"dear", "best", "unlisted"} {
		for _, path := range []string{"", "/compact", "/input_tokens"} {
			reply := c.Do("POST", "/v1/responses"+path, fmt.Sprintf(`{"model":%q,"input":"hi"}`, model))
			if reply.Status != http.StatusForbidden || r.up.Last().N > 0 {
				t.Errorf("%s on %q: %d %s", model, path, reply.Status, reply.Body)
			}
		}
	}
	r.up.Always(testkit.Refuse(http.StatusServiceUnavailable, "busy"))
	if reply := r.post(`"model":"m","input":"hi"`); reply.Status != http.StatusServiceUnavailable || r.up.Last().N != 1 {
		t.Errorf("%d after %d calls", reply.Status, r.up.Last().N)
	}
	if list := c.Do("GET", "/v1/models", "").Body; strings.Count(string(list), `"id"`) != 1 || c.Do("GET", "/v1/models/best", "").Status != http.StatusForbidden {
		t.Errorf("it is offered %s", list)
	}
	r.SetTeam(team.Policy{})
	r.up.ThenOnPost(testkit.Say("ok"))
	askModel(t, c, "best", `"input":"hi"`)
}

func TestTurnsAtOnce(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{MaxConcurrentTurns: 1, Budget: team.Budget{Tokens: 36}})
	resume := make(chan struct{})
	r.up.Then(testkit.Paused("takes a while", resume))
	r.post(`"model":"m","input":"hi","background":true`)
	testkit.Eventually(t, "the first turn runs", func() bool { return r.up.Last().N == 1 })

	if reply := r.post(`"model":"m","input":"hi"`); reply.Status != http.StatusTooManyRequests || reply.Header.Get("Retry-After") == "" {
		t.Errorf("over HTTP: %d %s", reply.Status, reply.Body)
	}
	leaving, second, third := r.client(), r.client(), r.client()
	for _, c := range []*testkit.Client{leaving, second, third} {
		c.Send(`"input":"hi"`)
		c.ReadUntil("keepalive")
	}
	leaving.Close()
	testkit.Eventually(t, "one has left the queue", func() bool { return strings.Contains(r.log.String(), "outcome=cancelled") })
	if r.up.Last().N != 1 {
		t.Fatal("a turn did not wait")
	}
	close(resume)
	if turn := second.Read(); turn.Status() != wire.Completed {
		t.Errorf("the second got %s", turn)
	}
	if turn := third.Read(); turn.Code() != wire.CodeBudget || r.up.Last().N != 2 {
		t.Errorf("the budget was spent while the third waited, and it got %s", turn)
	}
}

func TestCodexShowsWhatIsLeft(t *testing.T) {
	policy := team.Policy{Keys: map[string]team.Rules{"*": {Budget: team.Budget{Tokens: 36, Per: "day"}}}}
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		for _, way := range []string{"socket", "http", "link"} {
			var url string
			if c := (config{Options: Options{Team: policy}}); way == "link" {
				url = newLinkRig(t, c).near.url
			} else {
				url = newRig(t, c).url
			}
			o.Sockets = way != "http"
			codex := o.Start(t, url+"/v1")
			first, second := codex.Say("one"), codex.Say("two")
			half := map[bool]testkit.Answer{true: first, false: second}[o.Sockets] // Headers go out before the turn is counted.
			if half.Limit.Get("usedPercent").Count() != 50 || half.Limit.Get("windowDurationMins").Count() != 24*60 {
				t.Errorf("%s: Codex knows of %s", way, half.Limit)
			}
			if said := codex.Say("three").Turn.Get("error", "message").Str(); !strings.Contains(strings.ToLower(said), "try again at") {
				t.Errorf("%s: Codex says %q", way, said)
			}
			codex.Stop()
		}
	})
}

package doctor

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func examined(t *testing.T, url string) *Report {
	t.Helper()
	report, err := Run(t.Context(), Options{URL: url, Model: "m"})
	testkit.Must(t, err)
	return report
}

// verdicts has a letter for each row: y, n or i.
func verdicts(r *Report) (letters string) {
	for _, check := range r.Checks {
		letters += string(check.Verdict[:1])
	}
	return letters
}

// inFront starts statefuld as the report says to.
func inFront(t *testing.T, r *Report) string {
	var o upstream.Options
	if _, name, named := strings.Cut(r.Command, "--upstream-api "); named {
		o.API = strings.Fields(name)[0]
	}
	if strings.Contains(r.Command, "--profile plain") {
		o.Profile = "plain"
	}
	if _, names, adapts := strings.Cut(r.Command, "--adapt "); adapts {
		o.Adapt = strings.Split(strings.Fields(names)[0], ",")
	}
	if _, field, drops := strings.Cut(r.Command, "--drop-field "); drops {
		o.DropFields = []string{field}
	}
	up, err := upstream.New(r.URL, o)
	testkit.Must(t, err)
	store, err := state.Open(t.Context(), "memory", state.Options{})
	testkit.Must(t, err)
	api := httpapi.New(store, up, httpapi.Options{})
	server := httptest.NewServer(api)
	t.Cleanup(func() {
		testkit.Must(t, api.Shutdown(context.Background()))
		server.Close()
		up.Close()
		testkit.Must(t, store.Close())
	})
	return server.URL
}

func TestEndpointsThatLackOneThing(t *testing.T) {
	const perfect = "yyyyyyyyyyyy"
	for _, c := range []struct{ flaws, before, says, after string }{
		{"", perfect, "lacks nothing", perfect},
		{"no deltas", perfect, "needs missing_deltas", perfect},
		{"no usage", perfect, "needed no repair", perfect},
		{"refuses a limit", perfect, "--drop-field max_output_tokens", perfect},
		{"no responses", "nyynnnnnynyn", "--upstream-api chat", perfect},
		{"refuses parents", "yyynnynyyyyy", "refused with 400", perfect},
		{"ignores parents", "yyynnynyyyyy", "ignored in silence", perfect},
		{"ignores parents,no usage", "yyynnynyyyyy", "says the word in a replay, but not here", perfect},
		{"busy for parents", "yyyyiyyyyyiy", "slow down", perfect},
		{"no socket", "yyyynnnyyyyy", "WebSocket: no", perfect},
		{"no prewarm", "yyyyynyyyyyy", "generate:false is ignored", perfect},
		{"loses prewarms", "yyyyyynyyyyy", "after a prewarm: ignored", perfect},
		{"forgetful socket", "yyyynynyyyyy", "on the same socket: ignored", perfect},
		{"state ends with the socket", "yyyyyynyyyyy", "after a reconnect: refused", perfect},
		{"no conversations", "yyyyyyynyyyy", "POST /conversations: refused", perfect},
		{"ignores conversations", "yyyyyyynyyyy", "ignored in silence", perfect},
		{"no compaction", "yyyyyyyyynyy", "POST /responses/compact: refused", perfect},
		{"loses tool results", "yyyyyyyyyyny", "by previous_response_id: lost", perfect},
		{"refuses unknown fields", "yyyyyyyyyyyn", "--profile plain", perfect},
		{"refuses namespaces", "yyyyyyyyyyyn", "namespaces: refused", perfect},
		{"ignores additional_tools", "yyyyyyyyyyyn", "additional_tools: ignored", perfect},
		{"refuses reasoning", "yynyyyyyyyyy", "--adapt own_reasoning_only", perfect},
		{"no delete", perfect, "would not delete", perfect},

		// Only the Responses route has these flaws, so the advice is the Chat route.
		{"refuses tools", "ynyyyyyyyyny", "--upstream-api chat", perfect},
		{"refuses outputs", "ynyyyyyyyyny", "its output: refused", perfect},
		{"ignores tools", "ynyyyyyyyynn", "tools are ignored in silence", perfect},

		// These no proxy can make up for, and the report must not say that it has.
		{"no reasoning", "yyiyyyyyyyyy", "no reasoning item", "yyiyyyyyyyyy"},
		{"refuses assistants", "yynyyyyynyyy", "--upstream-api chat", perfect},
		{"dull model", "yiyiiyiiiiii", "did not say the word", "yiyiiyiiiiii"},
		{"dull model,no usage", "yiyiiyiiiiii", "no token counts", "yiyiiyiiiiii"},
		{"guesses", "yyyiiyiiiiii", "guesses at history", "yyyiiyiiiiii"},
	} {
		t.Run(c.flaws, func(t *testing.T) {
			t.Parallel()
			m := newMock(t, strings.Split(c.flaws, ",")...)
			before := examined(t, m.url)
			if verdicts(before) != c.before || !strings.Contains(before.Text(), c.says) {
				t.Errorf("got %s, want %s and %q in:\n%s", verdicts(before), c.before, c.says, before.Text())
			}
			if calls, stored := m.account(); calls > before.Calls || before.Calls > MaxCalls || stored != len(before.NotDeleted) {
				t.Errorf("it had %d calls and holds %d objects; the report says %d and %q", calls, stored, before.Calls, before.NotDeleted)
			}
			if after := examined(t, inFront(t, before)); verdicts(after) != c.after || len(after.Repairs)+len(after.NotDeleted) > 0 {
				t.Errorf("behind statefuld got %s, want %s:\n%s", verdicts(after), c.after, after.Text())
			}
		})
	}
}

func TestStatefuldIsNotToldToRunAnother(t *testing.T) {
	before := examined(t, newMock(t).url)
	after := examined(t, inFront(t, before)+"/v1")
	if before.IsStatefuld || !after.IsStatefuld || strings.Contains(after.Text(), "statefuld serve") {
		t.Errorf("got:\n%s\nand behind statefuld:\n%s", before.Text(), after.Text())
	}
}

func TestWhatStopsTheChecksIsOneLine(t *testing.T) {
	page := func(w http.ResponseWriter, _ testkit.Request) { testkit.Write(w, []byte("<html>\n<h1>Welcome</h1>\n")) }
	moved := func(w http.ResponseWriter, r testkit.Request) {
		http.Redirect(w, r.Request, "/elsewhere", http.StatusMovedPermanently)
	}
	for _, c := range []struct {
		reply testkit.Reply
		want  string
	}{
		{testkit.Refuse(401, "Bad key\nsk-HIDDEN \x1b[2J"), "refused the key"},
		{testkit.Refuse(403, "Forbidden"), "refused the key"},
		{testkit.Refuse(404, "The model m does not exist"), `refused --model "m"`},
		{testkit.Refuse(400, "Model Not Exist"), `refused --model "m"`},
		{testkit.Refuse(404, "Not Found"), "often ends in /v1"},
		{testkit.Refuse(404, "No route /openai/deployments/responses. Try /v1/models."), "often ends in /v1"},
		{page, "often ends in /v1"},
		{moved, "/elsewhere"},
		{testkit.Refuse(429, "Too many requests for this model"), "simplest request: 429"},
		{nil, "no answer from"},
	} {
		up := testkit.NewUpstream(t)
		if up.Always(c.reply); c.reply == nil {
			up.URL = "http://" + testkit.FreeAddr(t)
		}
		_, err := Run(t.Context(), Options{URL: up.URL + "?key=HIDDEN-too", Model: "m", Key: "sk-HIDDEN"})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "HIDDEN") || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("got %q, want %q", err, c.want)
		}
	}
}

func TestStoppedRunDeletesWhatItStored(t *testing.T) {
	m := newMock(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := Run(ctx, Options{URL: m.url, Model: "m", Progress: func(int) {
		if _, stored := m.account(); stored > 1 {
			stop()
		}
	}})
	if _, stored := m.account(); err == nil || stored > 0 {
		t.Errorf("%d objects are left after %v", stored, err)
	}
}

func TestCommandCanBePasted(t *testing.T) {
	m := newMock(t, "refuses a limit")
	var seen []int
	report, err := Run(t.Context(), Options{URL: m.url + "/responses/?api-version=1&api-key=HIDDEN", Model: "m", Progress: func(call int) { seen = append(seen, call) }})
	testkit.Must(t, err)
	if want := "statefuld serve --upstream '" + m.url + "?api-key=SECRET&api-version=1' --drop-field max_output_tokens"; report.Command != want {
		t.Errorf("got %s", report.Command)
	}
	if len(seen) != report.Calls || len(seen) > MaxCalls || !slices.IsSorted(seen) {
		t.Errorf("the run was announced as up to %d calls, and showed %v", MaxCalls, seen)
	}
}

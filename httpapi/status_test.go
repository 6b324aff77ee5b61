package httpapi

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
)

func withAdmin() config {
	return config{Options: Options{
		Keys: []Key{{Name: "ann", Secret: "sk-ann"}, {Name: "bobby", Secret: "sk-bob"}, {Name: "root", Secret: "sk-root"}, {Name: "idler", Secret: "sk-idle"}, {Name: "", Secret: "sk-nameless"}},
		Team: team.Policy{Keys: map[string]team.Rules{"root": {Admin: true}, "*": {Budget: team.Budget{Tokens: 1e6, Per: "day"}}}},
	}}
}

func (r *rig) reader(key string) *testkit.Client { return testkit.NewClient(r.t, r.url, key) }

// turnBy makes a turn, and waits until it has been reported.
func (r *rig) turnBy(key, model string) {
	r.reader(key).Do("POST", "/responses", fmt.Sprintf(`{"model":%q,"input":"PRIVATE"}`, model))
	testkit.Eventually(r.t, "the turn is on the page", func() bool {
		return strings.Contains(string(r.reader(key).Do("GET", "/status", "").Body), model)
	})
}

// wantShown checks a reply for words, and for the absence of those that begin with "!".
func wantShown(t *testing.T, reply testkit.HTTPReply, status int, words ...string) {
	t.Helper()
	if reply.Status != status {
		t.Fatalf("got %d, want %d: %.300s", reply.Status, status, reply.Body)
	}
	for _, word := range words {
		if text, isUnwanted := strings.CutPrefix(word, "!"); strings.Contains(string(reply.Body), text) == isUnwanted {
			t.Errorf("the reply fails %q: %.300s", word, reply.Body)
		}
	}
}

func TestReadersSeeOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAdmin())
	r.up.Always(testkit.Say("fine"))
	r.up.Then(testkit.Refuse(403, "Not in this region"))
	r.turnBy("sk-bob", "refused-model")
	r.turnBy("sk-bob", "bobs-model")
	r.turnBy("sk-ann", "anns-model")
	r.turnBy("sk-nameless", "third-model")
	label := "key-" + tenantOf(Key{Secret: "sk-nameless"}).tenant[:8]
	for _, path := range []string{"/status", "/v1/status/", "/usage", "/v1/usage"} {
		wantShown(t, r.reader("sk-ann").Do("GET", path, ""), 200, "anns-model", "!bobs-model", "!bobby", "!idler", "!region", "!"+label)
		wantShown(t, r.reader("sk-root").Do("GET", path, ""), 200, "anns-model", "bobs-model", "bobby", label, "!PRIVATE", "!sk-")
	}
	wantShown(t, r.reader("sk-bob").Do("GET", "/status", ""), 200, "Not in this region", "of 1M tokens left")
	wantShown(t, r.reader("sk-root").Do("GET", "/status", ""), 200, "Not in this region", "idler", "kept in memory")

	wantShown(t, r.reader("sk-ann").Do("GET", "/metrics", ""), 403, "admin_only")
	wantShown(t, r.reader("sk-root").Do("GET", "/metrics", ""), 200)
	r.SetTeam(team.Policy{})
	wantShown(t, r.reader("sk-ann").Do("GET", "/metrics", ""), 200)
	wantShown(t, r.reader("sk-root").Do("GET", "/status", ""), 200, "!anns-model")
}

func TestReadersWithoutKeys(t *testing.T) {
	t.Parallel()
	for anyKey, others := range map[bool]string{false: "anns-model", true: "!anns-model"} {
		r := newRig(t, config{Options: Options{AllowAnyKey: anyKey, Team: withAdmin().Team}})
		r.up.Always(testkit.Say("fine"))
		r.turnBy("sk-ann", "anns-model")
		wantShown(t, r.reader("sk-bob").Do("GET", "/usage", ""), 200, others)
		wantShown(t, r.reader("sk-bob").Do("GET", "/status", ""), 200, others, "of 1M tokens left")

		browser := r.reader("")
		browser.Header = http.Header{"Accept": {"text/html"}}
		wantShown(t, browser.Do("GET", "/status", ""), map[bool]int{false: 200, true: 401}[anyKey])
		browser.Header = http.Header{"X-Forwarded-For": {"192.0.2.1"}, "Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Dest": {"document"}}
		wantShown(t, browser.Do("GET", "/status", ""), map[bool]int{false: 403, true: 200}[anyKey], "!anns-model")
	}
}

func TestBasicAuthenticationIsOnlyForReading(t *testing.T) {
	t.Parallel()
	c := newRig(t, withAdmin()).reader("")
	for _, test := range []struct {
		credentials, path string
		status            int
		isAsked           bool
	}{
		{"x:sk-root", "/status", 200, false},
		{": sk-root ", "/usage", 200, false},
		{"x:wrong", "/status", 401, true},
		{"sk-root:", "/usage", 401, true},
		{"x:sk-root", "/metrics", 401, false},
		{"x:sk-root", "/models", 401, false},
	} {
		c.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(test.credentials)))
		reply := c.Do("GET", test.path, "")
		isAsked := strings.HasPrefix(reply.Header.Get("WWW-Authenticate"), "Basic ")
		if reply.Status != test.status || isAsked != test.isAsked || reply.Status == 200 && reply.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%+v: got %d %v", test, reply.Status, reply.Header)
		}
	}
}

func TestOtherSitesMayOnlyLinkToThePage(t *testing.T) {
	t.Parallel()
	c := newRig(t, config{}).client()
	for request, status := range map[[3]string]int{
		{"/status", "navigate", "document"}: 200,
		{"/status", "navigate", "iframe"}:   403,
		{"/usage", "cors", "empty"}:         403,
		{"/models", "navigate", "document"}: 403,
	} {
		c.Header = http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Mode": {request[1]}, "Sec-Fetch-Dest": {request[2]}}
		wantShown(t, c.Do("GET", request[0], ""), status)
	}
}

func TestStatusInBrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAdmin())
	r.up.Always(testkit.Say("fine"))
	r.turnBy("sk-ann", "anns-model")
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%s/v1/status/">status</a>`, r.url)
	}))
	defer wiki.Close()
	browser := testkit.NewBrowser(t)
	want := func(words string) {
		t.Helper()
		if text := browser.Eval("document.body.innerText"); !strings.Contains(text, words) {
			t.Fatalf("no %q in %s", words, text)
		}
	}
	browser.Open(r.url + "/v1/status")
	signInWith(browser, "sk-ann")
	want("for ann")
	browser.Open(strings.Replace(wiki.URL, "127.0.0.1", "localhost", 1)) // which is another site
	browser.Follow("a")
	want("Everything is healthy")
	browser.Follow("nav a:nth-child(5)")
	want("No usage for")
	browser.Eval(`document.querySelector("[name=to]").value = "9999-01-01"`)
	browser.Follow(".period button")
	want("to Jan 1, 9999")
	csv := browser.Eval(`document.querySelector("a.csv").href`)
	browser.Open(r.url + "/healthz") // Unlike the status page, it may fetch, and so read what the link would save.
	if text := browser.Eval(fmt.Sprintf(`x = new XMLHttpRequest(); x.open("GET", %q, false); x.send(); x.responseText`, csv)); !strings.Contains(text, ",ann,anns-model,") {
		t.Errorf("the CSV is %s", text)
	}
	// A browser sends a URL's password only when it is asked for one, as it does with a typed one.
	browser.Open(strings.Replace(r.url, "//", "//:sk-ann@", 1) + "/v1/usage")
	want(`"model":"anns-model"`)
	browser.Open(r.url + "/v1/status")
	browser.Follow(".signout button")
	want("Your API key") // although the browser remembers the password
}

func TestUsagePeriods(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	day := func(age int) ledger.Day { return ledger.DayOf(time.Now().AddDate(0, 0, -age)) }
	counts := ledger.Counts{Turns: 1, Unmetered: 2, InputTokens: 5, CachedTokens: 3, OutputTokens: 4, EstimatedTokens: 99}
	r.ledger.Add(ledger.Row{Day: day(40), Tenant: "t", KeyName: "ann", Model: "old", Counts: counts})
	r.ledger.Add(ledger.Row{Day: day(40), Tenant: "t", KeyName: "ann", Counts: ledger.Counts{BytesIn: 9}})
	r.ledger.Add(ledger.Row{Day: day(2), Tenant: "t", KeyName: "ann", Model: "free", Counts: ledger.Counts{Turns: 1, Priced: true}})
	get := func(format string, args ...any) testkit.HTTPReply {
		return r.client().Do("GET", fmt.Sprintf(format, args...), "")
	}

	wantShown(t, get("/usage"), 200, `"cost":0}`, "!old")
	wantShown(t, get("/usage?from=%s&to=", day(40)), 200, "old", "free")
	wantShown(t, get("/usage?to=%s", day(11)), 200,
		`[{"day":"`+string(day(40))+`","key":"ann","model":"old","turns":1,"unmetered":2,"input_tokens":5,"cached_tokens":3,"output_tokens":4,"cost":null,"unpriced_turns":1,"unpriced_tokens":9,"estimated_tokens":99}]`)
	wantShown(t, get("/usage?to=%s", day(10)), 200, `{"object":"list","data":[]}`)
	wantShown(t, get("/usage?from=0001-01-01&to=9999-12-31"), 200, "old", "free")
	wantShown(t, get("/usage?from=yesterday"), 400, `"param":"from"`, "'from' must be a day", "YYYY-MM-DD")
	wantShown(t, get("/usage?to=2026-02-30"), 400, `"param":"to"`)
	wantShown(t, get("/usage?from=2026-02-02&to=2026-02-01"), 400, "'from' (2026-02-02) must not be later than")

	wantShown(t, get("/status"), 200, `href="usage?from=`, ">free<", "!>old<")
	wantShown(t, get("/status?days=400"), 200, ">old<")
	for _, days := range []string{"0", "401", "week"} {
		wantShown(t, get("/status?days=%s", days), 400, "<!doctype html>", "must be a whole number from 1 to 400")
	}
	wantShown(t, get("/status?month=11"), 400, "<!doctype html>", "is not a parameter here")
	wantShown(t, get("/status?from=%s&to=%[1]s", day(40)), 200, ">old<", "!>free<", "to="+string(day(40))+"&amp;format=csv&amp;totals=true")
	wantShown(t, get("/status?period=today"), 200, "curl "+r.url+"/v1/responses", "!the demo")
}

func TestReadingWhileTheStoreIsAway(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	stored := newRig(t, config{store: redis.URL, Options: Options{StoreUsage: true}})
	inMemory := newRig(t, config{store: redis.URL})
	wantShown(t, stored.client().Do("GET", "/status", ""), 200, "The store answers", "!kept in memory")
	redis.Kill()
	wantShown(t, stored.client().Do("GET", "/usage", ""), 503, "cannot read usage")
	for _, r := range []*rig{stored, inMemory} {
		wantShown(t, r.client().Do("GET", "/status", ""), 200, "The store is away", "!No usage")
	}
}

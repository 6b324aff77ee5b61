package httpapi

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
)

// postForm sends one of the page's forms, with pairs of a header's name and value.
func (r *rig) postForm(path, form string, header ...string) testkit.HTTPReply {
	c := r.reader("")
	c.HTTP = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	c.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	for i := 0; i < len(header); i += 2 {
		c.Header.Set(header[i], header[i+1])
	}
	return c.Do("POST", path, form)
}

func (r *rig) ticketOf(key string) string {
	cookie, err := http.ParseSetCookie(r.postForm("/status", "key="+key).Header.Get("Set-Cookie"))
	testkit.Must(r.t, err)
	return cookie.Value
}

func (r *rig) holder(ticket string) *testkit.Client {
	c := r.reader("")
	c.Header = http.Header{"Cookie": {"statefuld_status=" + ticket}}
	return c
}

func signInWith(b *testkit.Browser, key string) {
	b.Eval(fmt.Sprintf("document.querySelector('#key').value = %q", key))
	b.Follow(".signin button")
}

func TestSignInInBrowser(t *testing.T) {
	t.Parallel()
	replicas := []*rig{newRig(t, withAdmin()), newRig(t, withAdmin())}
	var served atomic.Int64
	proxy := httptest.NewServer(http.StripPrefix("/team/llm", &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		next, _ := url.Parse(replicas[served.Add(1)%2].url)
		p.SetURL(next)
	}}))
	defer proxy.Close()
	base, browser := proxy.URL+"/team/llm", testkit.NewBrowser(t)
	want := func(words string) {
		t.Helper()
		if text := browser.Eval("location.href + document.body.innerText + document.cookie"); !strings.Contains(text, words) || strings.Contains(text, "statefuld_status") {
			t.Fatalf("want %q and no cookie in %s", words, text)
		}
	}
	for _, page := range []string{"/status", "/v1/status/"} {
		browser.Open(base + page + "?days=7")
		signInWith(browser, "sk-an")
		want("does not know that key")
		signInWith(browser, " sk-ann ")
		want("Signed in as ann")
		want("status?days=7")
		browser.Follow(".signout button")
		browser.Open(base + page)
		signInWith(browser, "sk-root")
		want("Signed in as root")
	}
	browser.Open(base + "/v1/models")
	want("invalid_api_key")
	for _, r := range replicas {
		r.SetKeys([]Key{{Name: "ann", Secret: "sk-ann"}})
	}
	browser.Open(base + "/status")
	want("Your sign-in has ended")
}

func TestATicketOpensOnlyThePageAndItsCSV(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAdmin())
	ticket := r.ticketOf("sk-root")
	for request, status := range map[string]int{
		"GET /status": 200, "GET /usage?format=csv": 200, "GET /usage": 401, "GET /metrics": 401, "GET /models?format=csv": 401,
		"POST /responses": 401, "GET /responses": 401, "POST /conversations": 401, "DELETE /responses/resp_1": 401,
	} {
		method, path, _ := strings.Cut(request, " ")
		wantShown(t, r.holder(ticket).Do(method, path, ""), status)
	}
	wantShown(t, r.reader(ticket).Do("GET", "/models", ""), 401)

	both := r.holder(ticket)
	both.Header.Set("Authorization", "Bearer sk-ann")
	wantShown(t, both.Do("GET", "/status", ""), 200, "<b>", "!Sign out", "!idler")
	out := r.holder(signedOut)
	out.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(":sk-ann")))
	wantShown(t, out.Do("GET", "/status", ""), 401, "Your API key", `!role="alert"`)
}

func TestOnlyAKeyMakesAGoodTicket(t *testing.T) {
	t.Parallel()
	g, now := newGate(withAdmin().Options), time.Now()
	ticket, digest := g.ticketFor("sk-ann", now), team.DigestOf("sk-ann")
	if who, isGood := g.holderOf(ticket, now.Add(ticketLife-time.Minute)); !isGood || who.keyName != "ann" {
		t.Errorf("the ticket is %v's", who)
	}
	end, masked, _ := strings.Cut(ticket, ".")
	fromDigest := mask(digest, digest, end)
	for name, bad := range map[string]string{
		"ended": g.ticketFor("sk-ann", now.Add(-ticketLife)), "prolonged": "9" + end + "." + masked, "cut": ticket[:len(ticket)-2], "empty": "",
		"digest": end + "." + hex.EncodeToString(digest[:]), "masked digest": end + "." + hex.EncodeToString(fromDigest[:]),
		"tenant": team.TenantOf("ann", ""), "unknown key": g.ticketFor("sk-other", now),
	} {
		if _, isGood := g.holderOf(bad, now); isGood {
			t.Errorf("%s: the ticket is good", name)
		}
	}
}

func TestSignInForms(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAdmin())
	for _, test := range []struct {
		form   string
		header []string
		status int
		cookie string // how it ends
	}{
		{"key=sk-ann", nil, 303, "HttpOnly; SameSite=Lax"},
		{"key=sk-ann", []string{"X-Forwarded-Proto", "https"}, 303, "HttpOnly; Secure; SameSite=Lax"},
		{"key=sk-ann", []string{"Origin", "https://llm.example", "X-Forwarded-Host", "llm.example"}, 303, "HttpOnly; Secure; SameSite=Lax"},
		{"key=sk-ann", []string{"Origin", "https://other.example"}, 403, ""},
		{"sign=out", []string{"Sec-Fetch-Site", "same-site"}, 403, ""},
		{"key=sk-typo", nil, 401, ""},
		{"key=+", nil, 401, ""},
		{"key=" + strings.Repeat("x", maxSignInForm), nil, 400, ""},
	} {
		reply := r.postForm("/status", test.form, test.header...)
		cookie := reply.Header.Get("Set-Cookie")
		if !strings.HasSuffix(cookie, test.cookie) || (cookie == "") != (test.cookie == "") || strings.Contains(cookie, "sk-") {
			t.Errorf("%.20s %v: the cookie is %q", test.form, test.header, cookie)
		}
		if wantShown(t, reply, test.status, "!sk-typo"); test.status != 303 {
			wantShown(t, reply, test.status, `role="alert"`)
		}
	}
	if log := r.log.String(); !strings.Contains(log, "reason=unknown") || strings.Contains(log, "sk-") {
		t.Errorf("the log is %s", log)
	}
}

func TestSignInWithAnyKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{AllowAnyKey: true}})
	r.up.Always(testkit.Say("fine"))
	r.turnBy("sk-ann", "anns-model")
	wantShown(t, r.holder(r.ticketOf("sk-ann")).Do("GET", "/status", ""), 200, "anns-model", "Sign out")
	wantShown(t, r.holder(r.ticketOf("sk-bob")).Do("GET", "/status", ""), 200, "!anns-model")
	wantShown(t, r.holder("").Do("GET", "/status", ""), 401, "!anns-model")
	wantShown(t, r.reader("sk-bob").Do("GET", "/metrics", ""), 200, "statefuld_turns_total", "!tokens_total")
	wantShown(t, newRig(t, config{}).holder(signedOut).Do("GET", "/status", ""), 200, "!Signed in")
}

func TestMetricsTellOfNoOtherKey(t *testing.T) {
	t.Parallel()
	keys := []Key{{Name: "ann", Secret: "sk-ann"}, {Name: "bob", Secret: "sk-bob"}, {Secret: "sk-one"}}
	r := newRig(t, config{Options: Options{Keys: keys}})
	r.up.Always(testkit.Say("fine"))
	for _, key := range keys {
		r.turnBy(key.Secret, "some-model")
	}
	scrape := func(key string) testkit.HTTPReply { return r.reader(key).Do("GET", "/metrics", "") }
	testkit.Eventually(t, "the last turn is counted", func() bool { return strings.Contains(string(scrape("sk-one").Body), `key=""`) })
	wantShown(t, scrape("sk-bob"), 200, "statefuld_turns_total", "statefuld_store_up 1", `key="bob"`, `!key="ann"`, `!key=""`)
	r.SetKeys(append(keys, Key{Secret: "sk-two"}))
	wantShown(t, scrape("sk-two"), 200, "statefuld_turns_total", "!tokens_total")
	r.SetTeam(team.Policy{Keys: map[string]team.Rules{"ann": {Admin: true}}})
	wantShown(t, scrape("sk-ann"), 200, `key="bob"`, `key="ann"`, `key=""`)
}

package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func TestThePageTellsOfAFailingProvider(t *testing.T) {
	t.Parallel()
	a, b, redis := testkit.NewUpstream(t), testkit.NewUpstream(t), testkit.NewRedis(t)
	c := withAdmin()
	c.store, c.StoreUsage, c.routes = redis.URL, true, &upstream.Routes{
		Providers: []upstream.Provider{{Name: "one", URL: a.URL, Options: upstream.Options{Key: "key-of-one", NoAutoAdapt: true}}, {Name: "two", URL: b.URL}},
		Models:    []upstream.Model{{Name: "a", Provider: "one"}, {Name: "b", Provider: "two"}, {Name: "safe", Provider: "one", Fallback: []string{"b"}}},
	}
	r := serve(t, "", c)
	page := func(r *rig, key string) testkit.HTTPReply { return r.reader(key).Do("GET", "/status", "") }
	shownBy := func(r *rig, id string) {
		testkit.Eventually(t, "the turn is on the page", func() bool { return strings.Contains(string(page(r, "sk-root").Body), id) })
	}
	turn := func(model string) string {
		id := r.reader("sk-ann").Do("POST", "/responses", `{"input":"PRIVATE","model":"`+model+`"}`).Header.Get("X-Request-Id")
		shownBy(r, id)
		return id
	}
	a.Always(named("X-Request-Id", "theirs", testkit.Refuse(http.StatusInternalServerError, "PRIVATE")))
	b.Always(testkit.Say("fine"))
	first, second, fine := turn("a"), turn("a"), turn("b")
	wantShown(t, page(r, "sk-ann"), 200, "Upstream one is failing", "×2", first, second, fine, "Provider's id: <code>theirs", "!PRIVATE")
	wantShown(t, page(r, "sk-bob"), 200, "Upstream one is failing", "!"+first, "!"+second)

	other := serve(t, "", c)
	shownBy(other, second)
	wantShown(t, page(other, "sk-ann"), 200, first, "×2", "Upstream one failed lately", "!theirs", "!"+fine)
	wantShown(t, page(other, "sk-bob"), 200, "!"+second)

	turn("safe")
	turn("safe")
	if body := string(page(r, "sk-ann").Body); strings.Count(body, "A fallback stood in") != 2 || !strings.Contains(body, "was resting") {
		t.Errorf("not every turn on the fallback is marked: %s", body)
	}

	a.Always(testkit.Refuse(http.StatusUnauthorized, "Your key is wrong"))
	turn("a")
	wantShown(t, page(r, "sk-ann"), 200, "Upstream one wants a valid key from the server", "key is fine", "!Your key", "!refuses the key")

	a.Always(testkit.Say("fine"))
	turn("a")
	wantShown(t, page(r, "sk-bob"), 200, "Everything is healthy")
	a.Always(testkit.Refuse(http.StatusBadRequest, "No."))
	turn("a")
	wantShown(t, page(r, "sk-root"), 200, "2 upstreams up", "!is failing")
}

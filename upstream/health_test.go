package upstream

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestWhichFailuresMarkAnUpstreamDown(t *testing.T) {
	for _, c := range []struct {
		status     int
		tenants    string // one for each call
		clientsKey bool
		want       report.UpstreamState
	}{
		{http.StatusBadRequest, "ann bob ann bob", false, report.Up},
		{http.StatusTooManyRequests, "ann bob ann bob", false, report.Failing},
		{http.StatusUnauthorized, "ann bob ann bob", true, report.Up},
		{http.StatusPaymentRequired, "ann bob ann bob", true, report.Up},
		{http.StatusInternalServerError, "ann ann ann ann", false, report.Failing},
		{http.StatusBadGateway, "ann ann", false, report.Failing},
		{http.StatusInternalServerError, "ann ann bob", false, report.Down},
		{http.StatusInternalServerError, "ann bob ann", false, report.Down},
		{http.StatusBadGateway, "ann ann ann", false, report.Down},
		{http.StatusNotFound, "ann ann ann", false, report.Down},
		{http.StatusUnauthorized, "ann", false, report.Down},
		{http.StatusServiceUnavailable, "ann", true, report.Down},
	} {
		p := newThreeProviders(t)
		if p.Providers[0].Options.NoAutoAdapt = true; c.clientsKey {
			passClientKey(&p.Providers[0])
		}
		router := newRouter(t, p.Routes)
		for tenant := range strings.FieldsSeq(c.tenants) {
			p.a.Then(testkit.Refuse(c.status, "WORDS"))
			follow(router, askingAs(tenant))
		}
		got := router.Health("")
		if a := got[0]; a.Name != "a" || a.State != c.want || a.Since.IsZero() || (a.Reason != "") != (c.want != report.Up) || got[1].State != report.NotCalled {
			t.Errorf("%+v: got %+v", c, got)
		}
		follow(router, askingAs("ann")).want(t, 1, "")
		if a := router.Health("")[0]; a.State != report.Up || a.Reason != "" {
			t.Errorf("%+v: after an answer, got %+v", c, a)
		}
		p.a.Then(testkit.Refuse(http.StatusBadGateway, "once"))
		follow(router, askingAs("ann"))
		if a := router.Health("")[0]; a.State != report.Failing || a.FailedCalls != 1 {
			t.Errorf("%+v: after an answer and one more failure, got %+v", c, a)
		}
	}
}

func TestOneTenantsRequestsMarkNoSharedUpstreamDown(t *testing.T) {
	for words, status := range map[string]int{
		"You can only afford 5000 tokens": 402, "Unknown tool: insufficient balance": 400, "Unknown tool: overloaded": 400,
		"Unknown tool: invalid api key": 400, "It took too long": 504, "No such file": 404,
	} {
		p := newThreeProviders(t)
		p.Providers[0].Options.NoAutoAdapt = true
		router := newRouter(t, p.Routes)
		follow(router, askingAs("bob")).want(t, 1, "")
		follow(router, askingAs("ann")).want(t, 1, "")
		p.a.Always(testkit.Refuse(status, words))
		for range strikesToBeDown {
			follow(router, askingAs("ann"))
		}
		alone := router.Health("")[0].State
		follow(router, askingAs("bob"))
		if both := router.Health("")[0].State; alone == report.Down || both != report.Down {
			t.Errorf("%s: %s after one tenant, and %s after two", words, alone, both)
		}
	}
}

func TestHealthShowsATenantOnlyItsOwnRestsAndLessons(t *testing.T) {
	p := newFallbacks(t)
	p.Models[0].UpstreamModel, p.Models[2].Adapt = "vendor/a", []string{"short_call_ids"}
	p.a.Then(testkit.Refuse(http.StatusTooManyRequests, "Slow down."))
	p.b.Then(testkit.Refuse(http.StatusBadRequest, "Unsupported parameter: 'temperature'"))
	router := newRouter(t, p.Routes)
	r := request(`{"model":"a","temperature":1}`, testkit.User("hi"))
	r.Tenant, r.Thread = "ann", "thread"
	follow(router, r)

	for tenant, sees := range map[string]bool{"ann": true, "": true, "bob": false} {
		got := router.Health(tenant)
		rests := len(got[0].Resting) == 1 && got[0].Resting[0].Model == "a"
		if rests != sees || slices.Contains(got[1].Learned, "drop_field") != sees || !slices.Equal(got[2].Fixed, []string{"short_call_ids"}) {
			t.Errorf("%q sees %+v", tenant, got)
		}
	}
}

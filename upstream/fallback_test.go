package upstream

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
)

// newFallbacks returns three providers, where the model a falls back to b and then to c.
func newFallbacks(t *testing.T) *threeProviders {
	p := newThreeProviders(t)
	p.Models[0].Fallback = []string{"b", "c"}
	return p
}

func askingAs(tenant string) Request {
	r := asking("a")
	r.Tenant = tenant
	return r
}

func TestWhichFailuresFallBackAndForWhom(t *testing.T) {
	const nobody, theTenant, everyone = 0, 1, 2
	for _, c := range []struct {
		status     int
		message    string
		clientsKey bool
		restsFor   int
	}{
		{http.StatusBadRequest, "The thing is wrong.", false, nobody},
		{http.StatusBadRequest, "This model's maximum context length is 8192 tokens.", false, nobody},
		{http.StatusRequestEntityTooLarge, "Too large.", false, nobody},
		{http.StatusInternalServerError, "Jinja Exception: No user query found in messages.", false, nobody},
		{http.StatusUnauthorized, "Bad key.", true, nobody},
		{http.StatusUnauthorized, "Bad key.", false, everyone},
		{http.StatusForbidden, "Not for you.", false, theTenant},
		{http.StatusInternalServerError, "Crashed.", false, theTenant},
		{http.StatusTooManyRequests, "Slow down.", false, theTenant},
		{http.StatusPaymentRequired, "Insufficient Balance", false, everyone},
		{http.StatusPaymentRequired, "Insufficient Balance", true, theTenant},
		{http.StatusPaymentRequired, "This request requires more credits, or fewer max_tokens.", false, theTenant},
		{http.StatusBadRequest, "Unknown tool: insufficient balance", false, theTenant},
		{http.StatusBadRequest, "Unknown tool: invalid api key", false, theTenant},
		{http.StatusBadRequest, "Unknown tool: overloaded", true, theTenant},
		{529, "Overloaded", true, everyone},
		{http.StatusTooManyRequests, "The engine is currently overloaded", true, theTenant},
	} {
		p := newFallbacks(t)
		if p.Providers[0].Options.NoAutoAdapt = true; c.clientsKey {
			passClientKey(&p.Providers[0])
		}
		p.a.Then(testkit.Refuse(c.status, c.message))
		router := newRouter(t, p.Routes)
		first := follow(router, askingAs("one"))
		follow(router, askingAs("one")).want(t, 1, "")
		follow(router, askingAs("two")).want(t, 1, "")

		wantAtB := map[int]int{nobody: 0, theTenant: 2, everyone: 3}[c.restsFor]
		if (first.err != nil) != (c.restsFor == nobody) || p.b.Last().N != wantAtB || p.c.Last().N != 0 {
			t.Errorf("%+v: the first turn got %v, and b got %d calls, want %d", c, first.err, p.b.Last().N, wantAtB)
		}
	}
}

func TestCodexDoesNotWaitForAProviderThatHasAFallback(t *testing.T) {
	p := newFallbacks(t)
	p.Providers[0].URL = "http://" + testkit.FreeAddr(t)
	c := newRouter(t, p.Routes)
	c.table.Load().providers[0].hasWorked.Store(true)
	follow(c, asCodex(askingAs("one"))).want(t, 2, "")
	follow(c, askingAs("two")).want(t, 1, "")
}

func TestWhenEveryModelFailsTheClientHearsOfTheOneItAsked(t *testing.T) {
	p := newFallbacks(t)
	p.Models[1].Fallback = []string{"a"}
	p.a.Always(testkit.Refuse(http.StatusTooManyRequests, "a is limited"))
	p.b.Always(testkit.Refuse(http.StatusBadGateway, "b is down"))
	p.c.Then(testkit.Refuse(http.StatusBadGateway, "c is down"))
	c := newRouter(t, p.Routes)
	all := follow(c, asking("a"))
	for _, words := range []string{"a is limited", "that was a", "b failed too", "c is down"} {
		all.wantError(t, 3, words)
	}
	if e, _ := errors.AsType[*Error](all.err); e == nil || e.Status != http.StatusTooManyRequests {
		t.Errorf("got %+v", e)
	}

	// All three rest, so all are asked, and the one that answers is then asked first.
	follow(c, asking("a")).want(t, 3, "")
	follow(c, asking("a")).want(t, 1, "")
}

const tooLong = "This model's maximum context length is 8192 tokens."

func TestARestingModelIsAskedWhenItsFallbacksRefuse(t *testing.T) {
	for words, status := range map[string]int{tooLong: 400, "No images.": 422, "No such model.": 404, "Jinja Exception: no.": 500} {
		p := newFallbacks(t)
		p.a.Then(testkit.Refuse(http.StatusServiceUnavailable, "a is busy"))
		c := newRouter(t, p.Routes)
		follow(c, askingAs("one")).want(t, 2, "")
		p.b.Always(testkit.Refuse(status, words))
		p.c.Always(testkit.Refuse(status, words))
		if o := follow(c, askingAs("two")); o.err != nil || p.a.Last().N != 2 || p.c.Last().N == 0 {
			t.Errorf("%s: got %+v", words, o)
		}
	}
}

func TestWhoseErrorIsToldWhenAFallbackRefuses(t *testing.T) {
	for _, c := range []struct {
		statusOfA            int
		wordsOfB             string
		canShorten           bool
		firstTime, afterThat string
	}{
		{502, "Unknown model.", false, "a", "a"},
		{502, tooLong, true, "b", "b"},
		{502, tooLong, false, "a", "b"},
		{402, tooLong, false, "b", "b"},
	} {
		p := newFallbacks(t)
		p.a.Always(testkit.Refuse(c.statusOfA, "No."))
		p.b.Always(testkit.Refuse(http.StatusBadRequest, c.wordsOfB))
		p.c.Always(testkit.Refuse(http.StatusBadGateway, "c is down"))
		router, r := newRouter(t, p.Routes), asking("a")
		r.CanShorten = c.canShorten
		follow(router, r).wantError(t, 3, "that was "+c.firstTime)
		follow(router, r).wantError(t, 3, "that was "+c.afterThat)
	}
}

func TestAFallbackThatCannotTakeTheRequestIsPassedOver(t *testing.T) {
	p := newFallbacks(t)
	passClientKey(&p.Providers[1])
	p.a.Always(testkit.Refuse(http.StatusBadGateway, "a is down"))
	r := asking("a")
	r.Header.Set("Chatgpt-Account-Id", "login")
	if follow(newRouter(t, p.Routes), r).want(t, 3, ""); p.b.Last().N != 0 {
		t.Error("a ChatGPT login was passed on")
	}
}

func TestAClientThatLeavesRestsNoModel(t *testing.T) {
	p := newFallbacks(t)
	p.a.Then(testkit.Refuse(http.StatusBadGateway, "a is down"))
	c := newRouter(t, p.Routes)
	ctx, leave := context.WithCancel(t.Context())
	r := asking("a")
	r.OnEnd = func(Call) { leave() }
	if _, err := c.Ask(ctx, r, nil); err == nil || p.b.Last().N > 0 {
		t.Error("a fallback is asked for nobody")
	}
	if follow(c, asking("a")).want(t, 1, ""); p.a.Last().N != 2 {
		t.Error("the model rests")
	}
}

func TestHowLongARestLasts(t *testing.T) {
	for want, f := range map[time.Duration]*failure.Upstream{
		usualCooldown:   {},
		5 * time.Second: {Delay: 5 * time.Second},
		3 * time.Minute: {ResetsAt: time.Now().Add(3 * time.Minute)},
		longestCooldown: {Delay: 24 * time.Hour},
	} {
		p := &provider{cooldowns: newCooldowns()}
		p.coolDown("m", "one", f)
		end, _ := p.cooldowns.ends.Get(cooldownKey{model: "m", tenant: "one"})
		if got := time.Until(end); got > want || got < want/2 {
			t.Errorf("%+v rests for %v, want %v", f, got, want)
		}
	}
	r := newCooldowns()
	if r.ends.Add(cooldownKey{model: "m", forEveryone: true}, time.Now().Add(-time.Second)); r.has("m", "one") {
		t.Error("a rest goes on after its end")
	}
}

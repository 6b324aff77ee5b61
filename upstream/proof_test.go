package upstream

import (
	"bytes"
	"errors"
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func crash(words string) testkit.Reply { return testkit.Refuse(http.StatusInternalServerError, words) }

func (o outcome) isOverflow() bool {
	e, failed := errors.AsType[*Error](o.err)
	return failed && e.Code == wire.CodeOverflow
}

func TestAServerErrorCostsSomethingOnlyIfItComesAgain(t *testing.T) {
	for _, adaptation := range []string{"nearest_effort", "drop_field", "json_object", "text_only"} {
		up, words := testkit.NewUpstream(t), ruleFor(adaptation).wordings[1]
		if adaptation == "nearest_effort" {
			words = "bad effort"
		}
		c := newClient(t, up.URL, Options{API: "chat"})
		up.Always(testkit.Say("{}")) // The request has a schema.
		up.Then(crash(words))
		follow(c, demanding).want(t, 2, "")
		up.Then(crash(words), crash("the vision worker is gone"))
		follow(c, demanding).wantError(t, 2, "is gone")
		follow(c, demanding).want(t, 1, "")

		up.Then(crash(words), crash(words))
		follow(c, demanding).want(t, 3, adaptation)
		follow(c, demanding).want(t, 1, adaptation)
	}
}

func TestAPassingFaultLowersNoNativeRequest(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Then(crash("3 consecutive health checks failed"))
	follow(newClient(t, up.URL, Options{}), request(`{"model":"m"}`, testkit.User("one"), testkit.User("two"))).want(t, 2, "")
}

func TestAnOverflowInAServerErrorMustComeAgain(t *testing.T) {
	const words = "prompt too long; exceeded max context length by 4 tokens"
	up := testkit.NewUpstream(t)
	c := newClient(t, up.URL, Options{API: "chat", NoAutoAdapt: true})
	up.Then(crash(words))
	follow(c, demanding).want(t, 2, "")
	for second, want := range map[string]bool{words: true, "Context size has been exceeded.": false, "Crashed.": false} {
		up.Then(crash(words), crash(second))
		if o := follow(c, demanding); o.calls != 2 || o.err == nil || o.isOverflow() != want {
			t.Errorf("%s: got %+v", second, o)
		}
	}
}

func TestATimeoutFallsBack(t *testing.T) {
	p := newFallbacks(t)
	p.a.Then(testkit.Refuse(http.StatusGatewayTimeout, "The request took too long to complete"))
	follow(newRouter(t, p.Routes), asking("a")).want(t, 2, "")
}

func TestAFallbacksLessonIsNotUsedForTheModelThatWasAsked(t *testing.T) {
	p := newFallbacks(t)
	p.a.Then(testkit.Refuse(http.StatusBadGateway, "a is down"))
	p.b.Then(testkit.Refuse(http.StatusBadRequest, "No images."))
	c, r := newRouter(t, p.Routes), request(`{"model":"a"}`, picture("one"), testkit.User("two"))
	follow(c, r).want(t, 3, "text_only")
	p.b.Then(testkit.Refuse(http.StatusBadGateway, "b is down"))
	p.c.Then(testkit.Refuse(http.StatusBadGateway, "c is down"))
	if follow(c, r).want(t, 3, ""); !bytes.Contains(p.a.Last().Body, []byte("data:x")) {
		t.Errorf("a got %s", p.a.Last().Body)
	}
}

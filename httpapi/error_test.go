package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAdviceIsWordedByTheProgramOnceOnEveryPath(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{MaxRequestSize: 4000, Advise: func(e *Error) string { return "ADVICE " + string(e.Hint) }}})
	c, tooLarge := r.client(), strings.Repeat("x", 5000)
	overHTTP := func(input string) string {
		return c.Do(http.MethodPost, "/responses", fmt.Sprintf(`{"model":"m","input":%q}`, input)).Body.Get("error", "message").Str()
	}
	onSocket := func(input string) string { return c.Ask(`"input":%q`, input).Error().Get("message").Str() }
	for _, ask := range []func(input string) string{overHTTP, onSocket} {
		r.up.Then(testkit.Refuse(http.StatusNotFound, "nothing here"), testkit.Say(tooLarge))
		for _, step := range []struct {
			input string
			hint  Hint
		}{{"refused", HintUpstreamAPI}, {"fails in the stream", HintSizeLimit}, {tooLarge, HintSizeLimit}} {
			if got := ask(step.input); strings.Count(got, "ADVICE") != 1 || !strings.HasSuffix(got, fmt.Sprintf("(statefuld: ADVICE %s)", step.hint)) {
				t.Errorf("%.20s: got %q", step.input, got)
			}
		}
	}
}

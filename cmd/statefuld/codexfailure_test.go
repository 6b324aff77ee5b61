package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCodexStopsOrRetriesOverEitherTransport(t *testing.T) {
	t.Parallel()
	for _, sockets := range []bool{true, false} {
		t.Run(fmt.Sprint("sockets=", sockets), func(t *testing.T) {
			testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
				up := testkit.NewUpstream(t)
				s := startServer(t, "--upstream", up.URL)
				o.Sockets = sockets
				codex := o.Start(t, s.URL+"/v1")
				wantStop := func(status int, words string, calls int) {
					before := up.Last().N
					up.Always(testkit.Refuse(status, words))
					shown := codex.Say("go").Turn.Get("error", "message").Str()
					if n := up.Last().N - before; n != calls || !strings.HasPrefix(shown, words) {
						t.Errorf("%d: %d calls, and then %q", status, n, shown)
					}
				}
				wantStop(http.StatusPaymentRequired, "Insufficient Balance", 1)
				wantStop(http.StatusServiceUnavailable, "Busy. Try again in 10ms.", 5)

				// The upstream gives every step the same item id and call id, and then says nothing.
				step := testkit.Stream(testkit.Events(shell("same", "true"))...)
				up.Then(step, step, testkit.Stream(testkit.Events()...), testkit.Say("fine"))
				if answer := codex.Say("go"); answer.Text != "fine" {
					t.Errorf("got %q, and %s", answer.Text, answer.Turn)
				}
				if n := s.metric(`turns_total{mode="full",outcome="completed",transport="http"`); sockets && n > 0 {
					t.Error("Codex left its socket")
				}
			})
		})
	}
}

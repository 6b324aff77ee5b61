package main

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCodexStaysOnTheSocketAcrossARestart(t *testing.T) {
	t.Parallel()
	// Refused outright, Codex would leave the socket after about seven seconds.
	const drain = 9 * time.Second
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up := testkit.NewUpstream(t)
		s := startServer(t, "--upstream", up.URL, "--store", "memory", "--drain-timeout", drain.String())
		codex, other := o.Start(t, s.URL+"/v1"), s.client("sk-other")
		codex.Say("one")
		up.Then(testkit.Paused("never ends", nil))
		other.Send(`"input":"go"`)
		other.ReadUntil("response.output_text.delta")

		s.Signal(syscall.SIGTERM)
		testkit.Eventually(t, "the drain begins", func() bool { return other.Do("GET", "/readyz", "").Status != 200 })
		var restart sync.WaitGroup
		defer restart.Wait()
		restart.Go(func() {
			time.Sleep(drain)
			other.Read()
			other.Next()
			s.Wait()
			s.Start()
		})
		answer := codex.Say("two")
		restart.Wait()
		if answer.Text != "answer 3" || strings.Contains(s.Log(), "transport=http") {
			t.Errorf("the turn ended with %s\n%s", answer.Turn, s.Log())
		}
	})
}

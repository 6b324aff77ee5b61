package httpapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// wordless are the answers in which a model says nothing.
var wordless = map[string]testkit.Reply{
	"nothing":     testkit.Stream(testkit.Events()...),
	"white space": testkit.Say(" \n"),
	"a thought":   testkit.Stream(testkit.Events(`{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}]}`)...),
	"a call":      testkit.Stream(testkit.Events(testkit.Call("c", "f", "{}"))...),
}

// directlyAndOverALink runs a test with a client that claims to be Codex.
func directlyAndOverALink(t *testing.T, test func(t *testing.T, c *testkit.Client, up *testkit.Upstream)) {
	t.Parallel()
	asCodex := func(r *rig) *testkit.Client {
		c := r.client()
		c.Header.Set("Originator", "codex_exec")
		c.Header.Set("Thread-Id", "one")
		return c
	}
	t.Run("direct", func(t *testing.T) {
		r := newRig(t, config{})
		test(t, asCodex(r), r.up)
	})
	t.Run("link", func(t *testing.T) {
		l := newLinkRig(t, config{})
		test(t, asCodex(l.near), l.up)
	})
}

func TestEmptyAnswersEndAfterTwoCalls(t *testing.T) {
	directlyAndOverALink(t, func(t *testing.T, c *testkit.Client, up *testkit.Upstream) {
		up.Always(wordless["a thought"])
		for i, want := range []string{"false", "true", "false", "true"} {
			if got := c.Must(`"input":"go"`).Last().Get("response", "end_turn"); string(got) != want {
				t.Errorf("answer %d has end_turn %q, want %s", i, got, want)
			}
		}
	})
}

const codexCompaction = `"input":"Summarize.","client_metadata":{"x-codex-turn-metadata":"{\"request_kind\":\"compaction\"}"}`

func TestCodexGetsASummaryOrAFailure(t *testing.T) {
	directlyAndOverALink(t, func(t *testing.T, c *testkit.Client, up *testkit.Upstream) {
		calls := 0
		for name, empty := range wordless {
			up.Then(empty, testkit.Say("The summary."), empty, empty)
			turn := c.Must(`%s`, codexCompaction)
			if used := turn.Last().Get("response", "usage", "total_tokens").Count(); turn.Text() != "The summary." || len(turn.Items()) != 1 || used != 36 {
				t.Errorf("after %s, got %s", name, turn.Last())
			}
			turn = c.Ask(`%s`, codexCompaction)
			if calls += 4; turn.Code() != codex.CodeStop || len(turn.Items()) > 0 || up.Last().N != calls {
				t.Errorf("after %s twice and %d calls, got %s", name, up.Last().N, turn.Last())
			}
		}
	})
}

func TestCodexGetsNoHalfSummary(t *testing.T) {
	directlyAndOverALink(t, func(t *testing.T, c *testkit.Client, up *testkit.Upstream) {
		events := testkit.Events(testkit.Assistant("Half a"))
		events[len(events)-1] = `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`
		up.Then(testkit.Stream(events...), overflowWithFigures(2*narrowWindow))
		turn := c.Ask(`%s`, codexCompaction)
		if turn.Code() != codex.CodeStop || len(turn.Items()) > 0 || !strings.Contains(turn.Error().Get("message").Str(), "content_filter") {
			t.Errorf("a filtered summary gave %s", turn.Last())
		}
		// At this code Codex leaves out its oldest item and asks again.
		if turn := c.Ask(`%s`, codexCompaction); turn.Code() != wire.CodeOverflow {
			t.Errorf("an overflow gave %s", turn.Last())
		}
	})
}

func TestOurOwnEmptySummaryIsAskedForAgain(t *testing.T) {
	t.Parallel()
	for name, empty := range wordless {
		r := smallModelRig(t, config{}, &smallModel{onSummary: func(n int) testkit.Reply { return map[int]testkit.Reply{1: empty}[n] }})
		input := fmt.Sprintf(`[%s,%s]`, factHistory(2), testkit.User("go on"))
		r.client().Must(`"context_management":[{"type":"compaction","compact_threshold":100}],"input":%s`, input)
		if sent := r.up.Last(); sent.N != 3 || !strings.Contains(string(sent.Body), "We know FACT0 FACT1") {
			t.Errorf("after %s, call %d was %s", name, sent.N, sent.Body)
		}
	}
}

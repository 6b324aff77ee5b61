package status

import (
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/report"
)

// failingPage has a provider that fails, and each sort of row that tells of trouble.
func failingPage() Page {
	p := teamPage()
	p.Rows, p.Budgets = nil, nil
	p.Upstreams[0] = report.UpstreamHealth{Name: "hosted", State: report.Failing, Since: now, Reason: "answers with status 500", FailedCalls: 5}
	crash := report.Failure{Fault: report.UpstreamsFault, Status: 500, ProviderID: "chatcmpl-8f2a"}
	turns := p.Turns
	turns[0].Outcome, turns[0].Failure = "refused", report.Failure{Fault: report.ClientsFault, Trouble: "budget_spent", Status: 429}
	turns[0].Repeats, turns[0].Since, turns[0].EarlierIDs = 1233, now.Add(-time.Hour), []string{"req_b4xw7qkd2hzt5bnc6vry3fa222"}
	turns[1].Fallback = &report.Fallback{From: "coder-max"}
	turns[2].Fallback = &report.Fallback{From: "coder-max", Upstream: "hosted", Because: crash}
	turns[3].Outcome, turns[3].Incomplete = "incomplete", "max_output_tokens"
	turns[4].Outcome, turns[4].Failure = "refused", crash
	turns[5].Outcome, turns[5].Failure = "refused", report.Failure{Fault: report.UpstreamsFault, Trouble: report.ServersKey, Status: 401}
	turns[6].Fallback = &report.Fallback{From: "far", IsFar: true}
	return p
}

func TestTroubleIsExplained(t *testing.T) {
	wantText(t, failingPage(), "Health Upstream hosted is failing", "Upstream hosted answers with status 500 1 upstream up", "failed 5 calls in a row",
		"refused ×1234", "latest of 1234 since Jun 18, 13:32:07", "req_b4xw7qkd2hzt5bnc6vry3fa222", "Provider's id: chatcmpl-8f2a",
		"was resting after a failure", "The far side of the link chose it", "incomplete: max_output_tokens")
}

func TestAStoredFailureKeepsAnUncalledUpstreamInDoubt(t *testing.T) {
	p := failingPage()
	p.Upstreams[0] = report.UpstreamHealth{Name: "hosted", State: report.NotCalled}
	wantText(t, p, "Health An upstream failed lately", "Upstream hosted failed lately")
	p.Upstreams[0].State = report.Up
	wantText(t, p, "Health Everything is healthy")
}

func TestRestingKeysAreShownByNumber(t *testing.T) {
	p := teamPage()
	p.Upstreams[0].Keys, p.Upstreams[0].RestingKeys = 3, []report.RestingKey{{Number: 2, Until: now, Reason: "refuses the key"}}
	wantText(t, p, "key is resting", "key 2 of 3 rests until Jun 18, 14:32:07, since the provider refuses the key.")
}

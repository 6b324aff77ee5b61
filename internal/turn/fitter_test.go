package turn

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

const atThreshold = `"context_management":[{"type":"compaction","compact_threshold":1000}]`

// longThread has about 100 tokens in each of its steps.
func longThread(steps int) string {
	var items []string
	for i := range steps {
		items = append(items, testkit.User(fmt.Sprint(i, strings.Repeat(" data", 70))), testkit.Assistant("noted"))
	}
	return strings.Join(append(items, testkit.User("go")), ",")
}

func withWindow(bytes int) func(string) (string, *failure.Upstream) {
	return func(read string) (string, *failure.Upstream) {
		if len(read) > bytes {
			return "", failure.Newf(failure.Overflow, "too long")
		}
		return "fine", nil
	}
}

func (r *rig) run(t *testing.T, format string, args ...any) (rawjson.Value, error) {
	return r.Run(t.Context(), r.call(`{"model":"m",`+fmt.Sprintf(format, args...)+`}`))
}

func TestASummaryThatWasPaidForOutlastsAFailedAnswer(t *testing.T) {
	for name, window := range map[string]int{"whole": 1 << 20, "in pieces": 4000} {
		isLimited := true
		r, fake := newFakeRig(t, func(read string) (string, *failure.Upstream) {
			if isLimited && !asksForSummary(read) {
				return "", failure.Read(http.StatusTooManyRequests, []byte("slow down"))
			}
			return withWindow(window)(read)
		})
		ask := func() (calls int, err error) {
			before := fake.answered
			// Each try lists the tools of an MCP server afresh, under a new id.
			listing := fmt.Sprintf(`{"type":"mcp_list_tools","id":"mcpl_%d","server_label":"s","tools":[]}`, len(fake.reads))
			_, err = r.run(t, `"input":[%s,%s],%s`, listing, longThread(20), atThreshold)
			return fake.answered - before, err
		}
		paid, err := ask()
		if paid == 0 || err == nil {
			t.Fatalf("%s: %d calls, %v", name, paid, err)
		}
		isLimited = false
		if calls, err := ask(); calls != 1 || err != nil {
			t.Errorf("%s: the retry paid for %d of %d calls, %v", name, calls, len(fake.reads), err)
		}
		// Once it has been used, the same request is a new one.
		if calls, _ := ask(); calls != paid+1 {
			t.Errorf("%s: a later request paid for %d calls", name, calls)
		}
	}
}

func TestALargeMessageIsNotSummarizedAtEveryStep(t *testing.T) {
	r, fake := newFakeRig(t, withWindow(1<<20))
	history := []string{testkit.User(strings.Repeat("data ", 1200))}
	for i := range 10 {
		id := fmt.Sprint("call_", i)
		history = append(history, testkit.Call(id, "f", "{}"), testkit.Output(id, "ok"))
		_, err := r.run(t, `"input":[%s],%s`, strings.Join(history, ","), atThreshold)
		testkit.Must(t, err)
	}
	if n := fake.summaries(); n != 0 {
		t.Errorf("%d summaries freed next to nothing", n)
	}
}

func TestAFallbackIsCutWhereTheAskedModelWouldGetASummary(t *testing.T) {
	for isFallback, wantFirst := range map[bool]string{false: wire.Compaction, true: wire.Message} {
		r, fake := newFakeRig(t, withWindow(6000))
		fake.to.IsFallback = isFallback
		response, err := r.run(t, `"input":[%s],"truncation":"auto","context_management":[{"type":"compaction"}]`, longThread(20))
		if got := response.Get("output").First().Get("type").Str(); err != nil || got != wantFirst {
			t.Errorf("fallback %v: the output starts with %q, %v", isFallback, got, err)
		}
	}
}

func TestAModelThatFitsItsOwnContextIsLeftToIt(t *testing.T) {
	r, fake := newFakeRig(t, withWindow(6000))
	fake.to.LacksTruncation, fake.to.LacksCompaction = false, false
	_, err := r.run(t, `"input":[%s],"truncation":"auto",%s`, longThread(20), atThreshold)
	if err == nil || wire.AsError(err).Code != wire.CodeOverflow || len(fake.reads) != 1 {
		t.Errorf("got %v after %d calls", err, len(fake.reads))
	}
}

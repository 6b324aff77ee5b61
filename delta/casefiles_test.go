package delta_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/sse"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestEveryResponsesCaseFile(t *testing.T) {
	for _, c := range testkit.Cases(t) {
		if c.API != "responses" || c.Status != http.StatusOK {
			continue // Package upstream translates or refuses these before they come here.
		}
		t.Run(c.Name, func(t *testing.T) {
			turn, result := playCase(t, c)
			testkit.Must(t, turn.Check(c.Want.Diverges))
			checkAgainstCase(t, c.Want, turn, result)
			got := strings.Join(result.Repairs, " ")
			if want, listed := repairsOfCase[c.Name]; !listed || got != want {
				t.Errorf("repairsOfCase has %q, and the stream reported\n%q: %q,", want, c.Name, got)
			}
		})
	}
}

// playCase pushes the events of a case's body, and obeys the lines that start with "@".
func playCase(t *testing.T, c testkit.Case) (testkit.Turn, delta.Result) {
	var turn testkit.Turn
	s := delta.New(delta.Options{})
	var body strings.Builder
	pushBody := func() {
		for _, event := range eventsOf(t, body.String()) {
			turn.Add(s.Push(event)...)
		}
		body.Reset()
	}
	for line := range strings.Lines(c.Body) {
		switch word, awaited, _ := strings.Cut(strings.TrimSpace(line), " "); word {
		case "@dribble":
		case "@await":
			pushBody()
			if !slices.ContainsFunc(turn, func(e rawjson.Value) bool { return strings.Contains(e.Get("delta").Str(), awaited) }) {
				t.Errorf("the delta %q is held back", awaited)
			}
		case "@abort":
			pushBody()
			s.Fail("server_error", "The connection was dropped.")
		default:
			body.WriteString(line)
		}
	}
	pushBody()
	turn.Add(s.End()...)
	result := s.Result(time.Unix(1, 0))
	turn.Add(s.Terminal(time.Unix(1, 0))...)
	return turn, result
}

// eventsOf returns the data of each event in a body. A body that is no stream has none.
func eventsOf(t *testing.T, body string) testkit.Turn {
	var events testkit.Turn
	reader := sse.NewReader(strings.NewReader(body), 1<<20)
	for {
		next, err := reader.Next()
		events.Add(next...)
		if _, notStream := errors.AsType[*sse.NotStreamError](err); notStream || errors.Is(err, io.EOF) {
			return events
		}
		testkit.Must(t, err)
	}
}

func checkAgainstCase(t *testing.T, want testkit.Want, turn testkit.Turn, result delta.Result) {
	t.Helper()
	if result.Status != want.Status || turn.Status() != want.Status || !slices.Equal(turn.Content().Calls, want.Calls) {
		t.Fatalf("%s with the calls %q, want %s with %q", result.Status, turn.Content().Calls, want.Status, want.Calls)
	}
	if want.Absent != "" && strings.Contains(turn.String(), want.Absent) {
		t.Errorf("%s is in %s", want.Absent, turn)
	}
	if want.Status == wire.Failed {
		if result.Code == "" || want.Code != "" && result.Code != want.Code {
			t.Errorf("the code is %q, want %q", result.Code, want.Code)
		}
		return
	}
	response, usage := turn.Last().Get("response"), []int{}
	if u := response.Get("usage"); !u.Null() {
		usage = []int{u.Get("input_tokens").Count(), u.Get("output_tokens").Count()}
	}
	if !turn.Content().Equal(want.Content) {
		t.Errorf("got %q, want %q", turn.Content(), want.Content)
	}
	if reason := response.Get("incomplete_details", "reason").Str(); reason != want.Reason {
		t.Errorf("the reason is %q, want %q", reason, want.Reason)
	}
	if want.Usage != nil && !slices.Equal(usage, *want.Usage) {
		t.Errorf("the usage is %v, want %v", usage, *want.Usage)
	}
}

// repairsOfCase has exactly the repairs that each case must report. Operators
// read these names to learn what is wrong with an upstream, so one too many misleads.
var repairsOfCase = map[string]string{
	"deltas/added-without-arrays":            "thin_terminal malformed_item",
	"deltas/deltas-before-added":             "missing_added thin_terminal overlapping_items",
	"deltas/deltas-stop-early":               "missing_deltas thin_terminal",
	"deltas/live":                            "",
	"deltas/only-deltas":                     "missing_added missing_done thin_terminal",
	"deltas/prefilled-and-streamed":          "",
	"deltas/terminal-output-null":            "thin_terminal",
	"deltas/text-only-in-items":              "missing_deltas thin_terminal",
	"deltas/text-only-in-terminal":           "missing_deltas missing_added missing_done",
	"errors/error-body-with-200":             "missing_start",
	"errors/failed-response":                 "",
	"errors/flat-in-stream":                  "",
	"errors/overflow-in-stream":              "missing_start",
	"errors/typeless-in-stream":              "",
	"recorded/llamacpp-error":                "item_identity",
	"recorded/llamacpp-think":                "item_identity overlapping_items irregular_usage",
	"recorded/llamacpp-tool":                 "item_identity overlapping_items irregular_usage",
	"reported/call-renamed-in-done":          "changed_call",
	"reported/damaged-delta-then-other-done": "missing_added thin_terminal stray_event",
	"reported/doubled-arguments":             "final_text_differs joined_arguments",
	"reported/error-beside-response":         "",
	"reported/hosted-result-incomplete":      "missing_deltas missing_added thin_terminal",
	"reported/id-and-index-reused":           "thin_terminal item_identity",
	"reported/litellm-think":                 "missing_added malformed_item item_identity irregular_usage",
	"reported/reasoning-part-typed-as-text":  "missing_deltas missing_added thin_terminal renamed_event",
	"reported/second-message-extends-first":  "missing_deltas missing_added item_identity",
	"reported/terminal-renews-call":          "",
	"reported/think-in-responses":            "think_tags",
	"streams/arguments-as-object":            "missing_deltas missing_added thin_terminal malformed_item",
	"streams/arguments-erased":               "thin_terminal final_text_short",
	"streams/arguments-only-in-their-done":   "missing_deltas final_text_short",
	"streams/byte-by-byte":                   "thin_terminal",
	"streams/call-done-twice":                "repeated_event",
	"streams/call-id-shared":                 "missing_deltas thin_terminal call_id",
	"streams/call-inside-message":            "thin_terminal overlapping_items",
	"streams/calls-interleaved":              "",
	"streams/custom-input-only-in-done":      "missing_deltas missing_added",
	"streams/cut-after-reasoning":            "",
	"streams/cut-in-call-then-sentinel":      "missing_terminal",
	"streams/cut-in-call":                    "",
	"streams/cut-in-text":                    "",
	"streams/deltas-after-text-done":         "",
	"streams/dropped-after-items":            "",
	"streams/empty-body":                     "",
	"streams/ends-after-items":               "missing_terminal",
	"streams/ends-with-done-sentinel":        "missing_done missing_terminal",
	"streams/final-text-contradicts":         "final_text_differs",
	"streams/final-text-trimmed":             "final_text_short",
	"streams/framing":                        "missing_added missing_done missing_start thin_terminal",
	"streams/hosted-item":                    "",
	"streams/html-body":                      "",
	"streams/ids-rotate":                     "item_identity",
	"streams/index-reused":                   "item_identity",
	"streams/json-instead-of-stream":         "missing_deltas missing_added missing_done missing_start",
	"streams/odd-message":                    "missing_deltas missing_added thin_terminal malformed_item",
	"streams/phase-kept":                     "thin_terminal",
	"streams/reasoning-and-text-alternate":   "overlapping_items",
	"streams/reasoning-closed-late":          "thin_terminal overlapping_items",
	"streams/reasoning-other-name":           "thin_terminal renamed_event",
	"streams/same-call-twice-on-purpose":     "missing_deltas",
	"streams/stray-events":                   "missing_start stray_event",
	"streams/stream-called-json":             "thin_terminal",
	"streams/surrogate-split":                "thin_terminal split_character",
	"streams/terminal-named-done":            "renamed_event",
	"streams/token-limit-in-call":            "thin_terminal",
	"streams/token-limit-in-text":            "thin_terminal",
	"streams/two-summary-parts":              "missing_deltas thin_terminal",
	"streams/usage-absent":                   "thin_terminal",
	"streams/usage-chat-names":               "thin_terminal irregular_usage",
	"streams/usage-empty-details":            "thin_terminal irregular_usage",
}

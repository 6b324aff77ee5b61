package turn

import (
	"net/http"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// The files whose names start with "codex" have what is done for Codex alone.

func (t *turn) isCodex() bool { return codex.Is(t.call.Header) }

// isCodexStream reports whether Codex reads this turn's events as they are made.
func (t *turn) isCodexStream() bool {
	return t.isCodex() && t.streaming && (t.request == nil || !t.request.Background)
}

func (t *turn) isPrewarm() bool { return t.request != nil && !t.request.Generate }

func (t *turn) threadKey() codex.Key {
	var fields rawjson.Object
	if t.request != nil {
		fields = t.request.Fields
	}
	return codex.KeyOf(t.call.Tenant, codex.Thread(t.call.Header, fields))
}

// forgetTrouble starts the thread's count of failures afresh. A prewarm does not:
// Codex may send one between two retries, and goes on counting.
func (t *turn) forgetTrouble() {
	if t.isCodexStream() && !t.isPrewarm() {
		t.threads.Forget(t.threadKey())
	}
}

// parentNotFoundStatus is OpenAI's 400, except where Codex 0.144 would give up
// on that: on a 404 every version sends its history again.
func (t *turn) parentNotFoundStatus() int {
	if t.isCodex() && t.call.Socket != nil {
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// echoedFields leaves out the tools where Codex says that it has no use for
// them. They would go back to it three times a turn.
func (t *turn) echoedFields() rawjson.Object {
	if !t.request.Store && slices.Contains(strings.Split(t.call.Header.Get("X-Codex-Exclude"), ","), "tools") {
		return t.request.Fields.Without("tools")
	}
	return t.request.Fields
}

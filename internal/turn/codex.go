package turn

import (
	"net/http"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// This file has all that is done for Codex alone.

func (t *turn) isCodex() bool { return codex.Is(t.call.Header) }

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

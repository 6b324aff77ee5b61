package wire

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestRequiredInput(t *testing.T) {
	for item, want := range map[string]string{
		`{"type":"custom_tool_call","call_id":"c","name":"f"}`: `{"type":"custom_tool_call_output","call_id":"c"}`,
		`{"type":"tool_search_call","call_id":"c"}`:            `{"type":"tool_search_output","call_id":"c","execution":"client"}`,
		`{"type":"mcp_approval_request","id":"a"}`:             `{"type":"mcp_approval_response","approval_request_id":"a"}`,
	} {
		if got := RequiredInput(rawjson.Value(item)); string(got) != want {
			t.Errorf("%s needs %s, not %s", item, want, got)
		}
	}
}

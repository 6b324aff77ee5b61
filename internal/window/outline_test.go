package window

import (
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestAnMCPCallIsInTheStepOfItsApproval(t *testing.T) {
	o := Read([]wire.Item{
		{JSON: []byte(`{"role":"user","content":"go"}`)},
		{JSON: []byte(`{"type":"mcp_approval_request","id":"r"}`)},
		{JSON: []byte(`{"type":"mcp_approval_response","approval_request_id":"r"}`)},
		{JSON: []byte(`{"type":"mcp_call","approval_request_id":"r"}`)},
	})
	if !slices.Equal(o.Starts, []int{0, 1}) {
		t.Errorf("steps start at %v", o.Starts)
	}
}

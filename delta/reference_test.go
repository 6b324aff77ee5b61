package delta_test

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestAnApprovalRequestIsNamedByTheClientsID(t *testing.T) {
	const (
		request = `{"type":"mcp_approval_request","id":"up","name":"f","server_label":"s","arguments":"{}"}`
		search  = `{"type":"web_search_call","id":"up","status":"completed"}`
		call    = `{"type":"mcp_call","id":"call","name":"f","approval_request_id":"up"}`
	)
	finds := func(id string) func(string) string {
		return func(upstreamID string) string { return map[string]string{"up": id}[upstreamID] }
	}
	for name, c := range map[string]struct {
		before string
		find   func(string) string
		want   string
	}{
		"in this response":          {request, nil, "item_0"},
		"in this and an earlier":    {request, finds("earlier"), "item_0"},
		"in an earlier response":    {search, finds("earlier"), "earlier"},
		"not found":                 {search, finds(""), "up"},
		"with nowhere else to look": {search, nil, "up"},
	} {
		_, result := repair(delta.Options{FindApproval: c.find}, done(0, c.before), done(1, call), completed)
		if len(result.Output) != 2 || result.Output[1].JSON.Get(wire.ApprovalReference).Str() != c.want {
			t.Errorf("%s: got %s, want a reference to %s", name, result.Output, c.want)
		}
	}
}

package mcp

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A call is a tool and its arguments. With an approvalID, it is the one that the user was shown.
type call struct{ label, name, arguments, approvalID string }

func callOf(item rawjson.Value, approvalID string) call {
	return call{item.Get("server_label").Str(), item.Get("name").Str(), item.Get("arguments").Str(), approvalID}
}

// A history is what a context says of MCP servers.
type history struct {
	listings map[string]rawjson.Value // the tools of the last listing, by label
	due      []call                   // approved, and not yet made; one with no label answers no request
}

func readHistory(context []wire.Item) history {
	h := history{listings: map[string]rawjson.Value{}}
	var approved []string
	requests, settled := map[string]call{}, map[string]bool{}
	for _, item := range context {
		header := wire.HeaderOf(item.JSON)
		id := wire.ApprovalNamedBy(header, item.JSON)
		switch {
		case header.Type == wire.MCPListing:
			// A failed listing leaves an item with no tools and no error, so an empty one is not believed.
			if listed := item.JSON.Get("tools"); listed.First() != nil && item.JSON.Get("error").Blank() {
				h.listings[item.JSON.Get("server_label").Str()] = listed
			}
		case header.Type == wire.ApprovalRequest:
			if _, isKnown := requests[header.ID]; !isKnown {
				requests[header.ID] = callOf(item.JSON, header.ID)
			}
		case header.Type == wire.ApprovalResponse && string(item.JSON.Get("approve")) == "true":
			approved = append(approved, id)
		case header.Type == wire.ApprovalResponse, header.Type == wire.MCPCall && id != "":
			settled[id] = true
		case header.Type == wire.MCPCall, header.Role == "assistant":
			// The thread went on after these approvals. A client may have left their calls out, and they must not run again.
			approved = nil
		}
	}
	for _, id := range approved {
		if !settled[id] {
			c := requests[id]
			c.approvalID, settled[id] = id, true
			h.due = append(h.due, c)
		}
	}
	return h
}

// listed returns the tools that the context lists for a server, as far as the request still allows them.
func (h history) listed(s *server) (listed []listedTool, isKnown bool) {
	entries, isKnown := h.listings[s.label]
	seen := map[string]bool{"": true}
	for entry := range entries.Elements() {
		if t := readListedTool(entry); !seen[t.name] && s.allowed.has(t) {
			seen[t.name], listed = true, append(listed, t)
		}
	}
	return listed, isKnown
}

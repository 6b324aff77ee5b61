// Package mcp runs the mcp tool for models whose providers cannot. It lists the tools of
// remote MCP servers, offers them as functions, and calls them.
//
// A [Host] gives each turn a part (turn.go), which reads the request's servers (server.go) and
// what the context says of them (history.go). A connection (session.go, transport.go) lists
// (listing.go) and calls (call.go). once.go keeps an approved call from running twice.
package mcp

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

const maxServers = 64

// A Host is the [tools.Host] of the mcp tool.
type Host struct {
	client   *http.Client
	approved *approvedCalls
}

// NewHost returns a host that reaches servers through client, which decides what addresses are allowed.
func NewHost(client *http.Client) *Host {
	return &Host{client: client, approved: newApprovedCalls()}
}

// Runs implements [tools.Host].
func (*Host) Runs(toolType string) bool { return toolType == tools.MCP }

// Begin implements [tools.Host].
func (h *Host) Begin(request tools.HostRequest) (tools.Session, error) {
	if len(request.Tools) > maxServers {
		return nil, wire.BadParam("tools", "has more than the limit of %d MCP servers.", maxServers)
	}
	t := &turn{host: h, history: readHistory(request.Context)}
	for _, tool := range request.Tools {
		s, err := readServer(tool)
		if err != nil {
			return nil, err
		}
		if t.serverLabelled(s.label) != nil {
			return nil, wire.BadParam("tools", "has two MCP servers with the label %q.", s.label)
		}
		t.servers = append(t.servers, &connection{server: s, client: clientFor(s, h.client)})
	}
	if err := t.checkApprovals(); err != nil {
		return nil, err
	}
	return t, nil
}

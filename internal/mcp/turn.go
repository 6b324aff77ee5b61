package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

// A turn is the [tools.Session] of the mcp tool.
type turn struct {
	host    *Host
	history history
	servers []*connection
}

func (t *turn) serverLabelled(label string) *connection {
	if at := slices.IndexFunc(t.servers, func(c *connection) bool { return c.label == label }); at >= 0 {
		return t.servers[at]
	}
	return nil
}

// checkApprovals refuses an approval that cannot be acted on, so that the client can mend its request and send it again.
func (t *turn) checkApprovals() error {
	for _, c := range t.history.due {
		switch s := t.serverLabelled(c.label); {
		case c.label == "":
			return wire.BadParam("input", "approves %q, but no mcp_approval_request in the context has that id.", c.approvalID)
		case s == nil:
			return wire.BadParam("tools", "must have the MCP server %q, because the input approves a call to it.", c.label)
		case s.allowed.names != nil && !s.allowed.names[c.name]:
			return wire.BadParam("tools", "must allow the tool %q of the MCP server %q, because the input approves a call of it.", c.name, c.label)
		}
	}
	return nil
}

func (t *turn) Opening() []tools.Job {
	var jobs []tools.Job
	for _, s := range t.servers {
		var isKnown bool
		if s.listed, isKnown = t.history.listed(s.server); !isKnown {
			jobs = append(jobs, listingJob(s))
		}
	}
	for _, c := range t.history.due {
		jobs = append(jobs, callJob(c, func(ctx context.Context) outcome { return t.host.approved.run(ctx, t.serverLabelled(c.label), c) }))
	}
	return jobs
}

func (t *turn) Functions() []tools.Function {
	var functions []tools.Function
	for _, s := range t.servers {
		for i, tool := range s.listed {
			description := tool.description
			if i == 0 && s.description != "" { // What holds for all of a server's tools is said once, by the first.
				description = strings.TrimSpace(s.label + " tools: " + s.description + "\n\n" + description)
			}
			functions = append(functions, tools.Function{Name: tools.MCPFunction(s.label, tool.name), Description: description, Parameters: tool.schema})
		}
	}
	return functions
}

func (t *turn) Choose(entry rawjson.Value, _ bool) []string {
	s := t.serverLabelled(entry.Get("server_label").Str())
	if s == nil || entry.Get("type").Str() != tools.MCP {
		return nil
	}
	var names []string
	for _, tool := range s.listed {
		if name := entry.Get("name").Str(); name == "" || name == tool.name {
			names = append(names, tools.MCPFunction(s.label, tool.name))
		}
	}
	return names
}

func (t *turn) Call(function, arguments string) tools.Job {
	arguments = cmp.Or(strings.TrimSpace(arguments), "{}")
	s, tool := t.find(function)
	if s == nil {
		return callJob(call{name: function, arguments: arguments}, func(context.Context) outcome { return refusal("There is no such tool.") })
	}
	c := call{label: s.label, name: tool.name, arguments: arguments}
	if s.needsApproval(tool) && rawjson.IsObject([]byte(arguments)) { // Nobody is asked about a call that cannot be sent.
		return approvalJob(c)
	}
	return callJob(c, func(ctx context.Context) outcome {
		o, _ := s.call(ctx, c.name, c.arguments)
		return o
	})
}

func (t *turn) find(function string) (*connection, listedTool) {
	for _, s := range t.servers {
		if at := slices.IndexFunc(s.listed, func(tool listedTool) bool { return tools.MCPFunction(s.label, tool.name) == function }); at >= 0 {
			return s, s.listed[at]
		}
	}
	return nil, listedTool{}
}

func (t *turn) Close() {
	var closing sync.WaitGroup
	for _, s := range t.servers {
		for _, session := range s.opened {
			closing.Go(func() { _ = session.Close() }) // A server that misses this lets the session expire.
		}
	}
	closing.Wait()
}

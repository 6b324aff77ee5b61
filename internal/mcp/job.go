package mcp

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/web"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file gives the work the items and events that OpenAI sends for it.

var null = rawjson.Value("null")

func event(name string, fields ...rawjson.Member) tools.Event {
	return tools.Event{Type: "response." + name, Fields: fields}
}

func listingJob(s *connection) tools.Job {
	item := func() rawjson.Value {
		entries := make([]rawjson.Value, len(s.listed))
		for i, tool := range s.listed {
			entries[i] = tool.entry()
		}
		return rawjson.Object{rawjson.Text("type", wire.MCPListing), rawjson.Text("server_label", s.label), rawjson.Field("tools", rawjson.Array(entries...))}.Raw()
	}
	return tools.Job{Item: item(), Events: []tools.Event{event("mcp_list_tools.in_progress")}, Run: func(ctx context.Context) (tools.Result, error) {
		var f *failure
		switch s.listed, f = s.list(ctx); {
		case f == nil:
			return tools.Result{Events: []tools.Event{event("mcp_list_tools.completed")}, Item: item()}, nil
		case ctx.Err() != nil: // The turn has ended, which is not the server's fault.
			return tools.Result{}, context.Cause(ctx)
		}
		return tools.Result{Events: []tools.Event{event("mcp_list_tools.failed")}}, listingError(s.label, f)
	}}
}

func listingError(label string, f *failure) *wire.Error {
	e := wire.Errorf(http.StatusFailedDependency, httpError, "Error retrieving tool list from MCP server: '%s': %s.", label, strings.TrimSuffix(f.message, "."))
	if _, isRefused := errors.AsType[*web.RefusedError](f.cause); isRefused {
		e.Hint = wire.HintAllowPrivate
	}
	return e.On("tools").Because(errors.New("listing an MCP server's tools: " + f.message))
}

func (c call) item(itemType string) rawjson.Object {
	return rawjson.Object{rawjson.Text("type", itemType), rawjson.Text("server_label", c.label), rawjson.Text("name", c.name), rawjson.Text("arguments", c.arguments)}
}

func approvalJob(c call) tools.Job { return tools.Job{Item: c.item(wire.ApprovalRequest).Raw()} }

func callJob(c call, run func(context.Context) outcome) tools.Job {
	approval := null
	if c.approvalID != "" {
		approval = rawjson.Quote(c.approvalID)
	}
	item := func(status string, o outcome) rawjson.Object {
		return c.item(wire.MCPCall).With(rawjson.Text("status", status), rawjson.Field(wire.ApprovalReference, approval),
			rawjson.Field("output", o.output.Or(null)), rawjson.Field("error", o.err.Or(null)))
	}
	return tools.Job{
		Item: item("in_progress", outcome{}).With(rawjson.Text("arguments", "")).Raw(),
		Events: []tools.Event{
			event("mcp_call.in_progress"),
			event("mcp_call_arguments.delta", rawjson.Text("delta", c.arguments)),
			event("mcp_call_arguments.done", rawjson.Text("arguments", c.arguments)),
		},
		Run: func(ctx context.Context) (tools.Result, error) {
			o, status := run(ctx), wire.Completed
			if o.err != nil {
				status = wire.Failed
			}
			return tools.Result{Events: []tools.Event{event("mcp_call." + status)}, Item: item(status, o).Raw()}, nil
		},
	}
}

package tools

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// MCP is the type of the tool that stands for an MCP server.
const MCP = "mcp"

// IsSearch reports whether a type of tool is one of the spellings of web search.
func IsSearch(toolType string) bool { return strings.HasPrefix(toolType, "web_search") }

// Hosting is the tools of one turn that statefuld can run. Whether it runs one depends on the model
// that is asked, so a host's session is begun only when a model needs it. It is for one goroutine.
type Hosting struct {
	declared rawjson.Value // all of the request's tools
	hosted   []*hosted
	names    *Set // nil until a function has been named
	isFreed  bool // see [Hosting.FreeChoice]
}

// A hosted is one host's part of a request.
type hosted struct {
	host    Host
	tools   []rawjson.Value
	session Session // nil until it has begun

	isOpen    bool              // the two below are known
	functions []rawjson.Value   // as function tools
	sentNames map[string]string // by the session's names
}

// NewHosting returns nil if the hosts can run none of a request's tools.
func NewHosting(hosts []Host, declared rawjson.Value) *Hosting {
	if len(hosts) == 0 || hasNothingToHost(declared) {
		return nil
	}
	all := make([]*hosted, len(hosts))
	for tool := range declared.Elements() {
		toolType := tool.Get("type").Str()
		if i := slices.IndexFunc(hosts, func(h Host) bool { return h.Runs(toolType) }); i >= 0 && !needsOpenAI(tool) {
			all[i] = cmp.Or(all[i], &hosted{host: hosts[i]})
			all[i].tools = append(all[i].tools, tool)
		}
	}
	if all = slices.DeleteFunc(all, func(h *hosted) bool { return h == nil }); len(all) == 0 {
		return nil
	}
	return &Hosting{declared: declared, hosted: all}
}

var listsWithNothingToHost wire.ToolsMemo

// hasNothingToHost spares most turns a walk through a list that may have hundreds of tools.
func hasNothingToHost(list rawjson.Value) bool {
	return listsWithNothingToHost.Passes(list, func() bool {
		return !bytes.Contains(list, []byte(MCP+`"`)) && !bytes.Contains(list, []byte("web_search"))
	})
}

// Begin begins the sessions that an offer lacks, and returns their opening jobs. [Hosting.Open] follows those.
func (h *Hosting) Begin(o *Offer, r HostRequest) (opening []Job, err error) {
	for _, one := range o.unbegun {
		r.Tools = one.tools
		session, err := one.host.Begin(r)
		if err != nil {
			return nil, err
		}
		one.session, opening = session, append(opening, session.Opening()...)
	}
	return opening, nil
}

// Open names the functions of the sessions that have begun. No name is that of a tool of the request or its context.
func (h *Hosting) Open(context []wire.Item) {
	if h.names == nil {
		h.names = SetOf(append([]rawjson.Value{h.declared}, ListsIn(context)...)...)
	}
	for _, one := range h.hosted {
		if one.session == nil || one.isOpen {
			continue
		}
		one.isOpen, one.sentNames = true, map[string]string{}
		for _, f := range one.session.Functions() {
			name := h.names.NameOf(hostedKey(f.Name))
			one.sentNames[f.Name] = name.Str()
			one.functions = append(one.functions, rawjson.Object{
				rawjson.Text("type", "function"), rawjson.Field("name", name), rawjson.Text("description", f.Description),
				rawjson.Field("parameters", f.Parameters.Or(noParameters)), rawjson.Field("strict", rawjson.Value("false")),
			}.Raw())
		}
	}
}

func hostedKey(name string) Key { return Key{CallType: "hosted", Name: name} }

// ListsIn returns the lists of tools that the items of a context add to a request's.
func ListsIn(context []wire.Item) (lists []rawjson.Value) {
	for _, item := range context {
		if kind := item.JSON.Get("type").Str(); kind == wire.ToolSearchOutput || kind == wire.AdditionalTools {
			lists = append(lists, item.JSON.Get("tools"))
		}
	}
	return lists
}

// FreeChoice is for when a hosted tool has been called. A tool_choice that forced such a call has then been met.
func (h *Hosting) FreeChoice() { h.isFreed = true }

// Close closes the sessions. h may be nil.
func (h *Hosting) Close() {
	if h == nil {
		return
	}
	for _, one := range h.hosted {
		if one.session != nil {
			one.session.Close()
		}
	}
}

package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

var (
	plainCallID = regexp.MustCompile(`^[\w-]{1,64}$`)
	// Kimi's ids have a dot and a colon, and its models call tools badly unless they get those back.
	kimiCallID = regexp.MustCompile(`^functions\.[\w-]{1,64}:\d+$`)
)

// isLegalCallID reports whether the API takes an id as it is.
func (l *Lowerer) isLegalCallID(id string) bool {
	return plainCallID.MatchString(id) || !l.accepts.Demands.PlainCallIDs && kimiCallID.MatchString(id)
}

// countCalls notes how many calls of the prefix have the id of a call that follows it.
func (e *encoding) countCalls(prefix, rest []*piece) {
	e.earlierCalls = map[string]int{}
	for _, p := range rest {
		if p.role == call {
			e.earlierCalls[p.callID] = 0
		}
	}
	if len(e.earlierCalls) == 0 {
		return
	}
	for _, p := range prefix {
		if p.role != call {
			continue
		}
		if n, comesAgain := e.earlierCalls[p.callID]; comesAgain {
			e.earlierCalls[p.callID] = n + 1
		}
	}
}

// sentCallID returns the id under which the next call goes upstream. Some models
// number their calls afresh in each answer, and other gateways leave very long
// ids behind, but servers want ids that are short and unique in the whole context.
func (e *encoding) sentCallID(id string) rawjson.Value {
	repeat := e.earlierCalls[id]
	e.earlierCalls[id]++
	if repeat > 0 || !e.isLegalCallID(id) || e.rewriter.ShortensCallID(id) {
		id = adapt.HashedCallID(id, repeat)
	}
	return rawjson.Quote(wire.WithStandIns(id))
}

// withShortCallIDs replaces the call ids in a native item, if an adaptation asks for that.
// Besides its own, an item may have that of the program which made the call.
func (e *encoding) withShortCallIDs(h wire.Header, item rawjson.Value) rawjson.Value {
	if !e.rewriter.Applies(adapt.ShortCallIDs) {
		return item
	}
	paths := []string{"call_id", "caller.caller_id"}
	if h.NeedsID() {
		paths = append(paths, "id")
	}
	for _, path := range paths {
		o := item.Object()
		if id := o.GetPath(path).Str(); id != "" && e.rewriter.ShortensCallID(id) {
			item = o.WithPath(rawjson.Text(path, adapt.HashedCallID(id, 0))).Raw()
		}
	}
	return item
}

// isOutputWithoutCall reports whether an item is a tool's output that names no call.
// Codex's app sends one for a scheduled run, or for a message from another thread.
func isOutputWithoutCall(h wire.Header) bool {
	return h.CallID == "" && (h.Type == wire.FunctionCallOutput || h.Type == wire.CustomCallOutput)
}

// outputAsUserMessage turns a tool's output into a user message that names the
// tool. No upstream takes an output whose call it has not been shown.
func outputAsUserMessage(item rawjson.Value) rawjson.Value {
	textPart := func(text rawjson.Value) rawjson.Value {
		return rawjson.Object{rawjson.Text("type", "input_text"), rawjson.Field("text", text)}.Raw()
	}
	intro := "Output of a tool:"
	if name := strings.Trim(item.Get("namespace").Str()+"."+item.Get("name").Str(), "."); name != "" {
		intro = "Output of the tool " + name + ":"
	}
	parts := []rawjson.Value{textPart(rawjson.Quote(intro))}
	switch output := item.Get("output"); {
	case output.Blank():
	case output.Kind() == '[':
		parts = slices.AppendSeq(parts, output.Elements())
	case output.Kind() == '"':
		parts = append(parts, textPart(output))
	default:
		parts = append(parts, textPart(rawjson.Quote(output)))
	}
	return rawjson.Object{rawjson.Text("type", wire.Message), rawjson.Text("role", "user"), rawjson.Field("content", rawjson.Array(parts...))}.Raw()
}

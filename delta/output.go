package delta

import (
	"bytes"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// overhead is what an output or a text counts towards the output bound, so that
// empty ones are bounded too.
const overhead = 256

// An Output is one thing that a model puts out, such as a message, a thought or a call.
// The client sees it as one item, or as several if its text goes on after it had to give way.
type Output struct {
	step  *Step
	order int // its place among the step's outputs

	// What it holds. id is the upstream's.
	kind, id, callID, name string
	texts                  []*text
	byChannel              map[*channel][]*text
	fields                 rawjson.Object
	opaque                 []rawjson.Value // the parts of a message that hold no text
	revision               int             // rises with each change that can reach an item which is closed

	// How far it has been written.
	announced bool // the upstream has sent it as an item
	streamed  bool // some of its text has come apart from the item
	done      bool
	cut       bool // the upstream says that it is incomplete
	damaged   bool // a part may be missing, so it is not finished until that is known

	// What is being mended.
	awaitingArguments bool // it is a done call with no usable arguments, which may yet come
	argumentsMended   bool // its arguments were split, so the upstream's word on them no longer counts
	restatedAt        int  // where the latest fragment of its arguments starts that repeated all before it
	keptBlank         bool // it is a message of white space, and the only answer
	repeat            repeat
	thinking
	madeByUs  bool    // it was split off another output
	thoughtOf *Output // the message whose thought it is

	// What [StepOptions.Raise] makes of it.
	raised            *snapshot
	raisedToOtherType bool // it stands in for a function call

	// How far it has come towards the client.
	queued      bool
	ready       bool // it is queued, and has something to show
	shown       bool // it has had an item
	firstUnsent int  // the first text that may have something unsent
	opaqueSent  int  // how many of the opaque parts the client has had
}

func (out *Output) isText() bool { return isText(out.kind) }

func isText(kind string) bool { return kind == wire.Message || kind == wire.Reasoning }

// isTool reports whether it is a call whose input we stream.
func (out *Output) isTool() bool { return out.kind == wire.FunctionCall || out.kind == wire.CustomCall }

func (out *Output) isCall() bool { return isCall(out.kind) }

// isCall reports whether the client may run an item of this kind. To be safe, an
// unknown kind counts, unless its name says that it is a tool's result.
func isCall(kind string) bool {
	return !isText(kind) && hostedProgress[kind] == nil && !strings.HasSuffix(kind, "_output") && !strings.HasSuffix(kind, "_result")
}

// Text returns all of the output's texts, joined. The caller must not change them.
func (out *Output) Text() []byte {
	if len(out.texts) == 1 {
		return out.texts[0].value()
	}
	var all []byte
	for _, t := range out.texts {
		all = append(all, t.value()...)
	}
	return all
}

// hasUnsent reports whether it has content that the client has not had.
func (out *Output) hasUnsent() bool {
	return out.opaqueSent < len(out.finalOpaque()) ||
		slices.ContainsFunc(out.texts[out.firstUnsent:], func(t *text) bool { return t.sent < len(t.body) })
}

// finalOpaque returns the opaque parts once they can be sent. They have no deltas,
// and the upstream may fill them in until the message is done.
func (out *Output) finalOpaque() []rawjson.Value {
	if out.done || out.step.ending {
		return out.opaque
	}
	return nil
}

// isEmpty reports whether it is, so far, not worth an item: a message of white
// space, a call with neither name nor arguments, or reasoning with no words that
// the upstream has never sent as an item.
func (out *Output) isEmpty() bool {
	if out.isTool() {
		return out.name == "" && isPlaceholder(out.Text())
	}
	if !out.isText() || out.shown || out.keptBlank || len(out.finalOpaque()) > 0 {
		return false
	}
	if out.kind == wire.Reasoning && !out.madeByUs && (out.announced || out.done) {
		return false
	}
	return !slices.ContainsFunc(out.texts, (*text).showsWords)
}

// looksWhole reports whether its streamed content has come to an end, done event or not.
func (out *Output) looksWhole() bool {
	if len(out.texts) == 0 || !out.streamed {
		return false
	}
	return out.texts[len(out.texts)-1].closed || out.kind == wire.FunctionCall && rawjson.Valid(out.Text())
}

// isSettledCall reports whether it is a call whose input can no longer change.
func (out *Output) isSettledCall() bool {
	return out.argumentsMended || out.isCall() && out.shown && out.done && !out.awaitingArguments
}

// isRunnable reports whether a call is whole enough to be run.
func (out *Output) isRunnable(upstreamSaysComplete bool) bool {
	if out.cut || out.isTool() && out.name == "" {
		return false
	}
	if out.kind != wire.FunctionCall {
		return out.done || upstreamSaysComplete || out.looksWhole()
	}
	if isBlank(out.Text()) {
		return upstreamSaysComplete
	}
	// Arguments that are not JSON are the model's own mistake if the upstream
	// stands by both the call and the response. The client will tell it so.
	return rawjson.Valid(out.Text()) || out.done && upstreamSaysComplete
}

// takeFields lets later values win until the item is done. After that they only fill gaps.
func (out *Output) takeFields(id string, fields rawjson.Object) {
	if id != "" && (!out.done || out.id == "") {
		out.id = id
	}
	for _, m := range fields {
		old := out.fields.Get(m.Name)
		if old.Blank() && len(out.fields) < wire.MaxMembers || !out.done && !m.Value.Blank() && old != nil {
			if !bytes.Equal(old, m.Value) {
				out.revision++
			}
			out.fields = out.fields.With(m)
			out.step.size += int64(len(m.Value) - len(old))
			if old == nil {
				out.step.size += int64(len(m.Name))
			}
		}
	}
}

// hostedProgress lists the items that the upstream runs by itself, and the
// events that the SDKs know for each.
var hostedProgress = map[string][]string{
	"web_search_call":       {"in_progress", "searching", "completed"},
	"file_search_call":      {"in_progress", "searching", "completed"},
	"code_interpreter_call": {"in_progress", "interpreting", "completed"},
	"image_generation_call": {"in_progress", "generating", "partial_image", "completed"},
	"mcp_call":              {"in_progress", "completed", "failed"},
	"mcp_list_tools":        {"in_progress", "completed", "failed"},
}

package lower

import (
	"bytes"
	"regexp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Mender mends the calls of one answer where Codex would refuse them, and
// their meaning is plain. It is for one goroutine.
type Mender struct {
	request *Encoded
	tools   *Toolset // nil until a call needs it
}

// NewMender returns a Mender for the answer to a request.
func NewMender(request *Encoded) *Mender { return &Mender{request: request, tools: request.Tools} }

// Mend returns a whole function or custom call as Codex should see it.
func (m *Mender) Mend(call rawjson.Value) rawjson.Value {
	if call.Get("type").Str() == wire.FunctionCall {
		call = m.raise(withWholeNumbers(call))
	}
	if call.Get("type").Str() == wire.CustomCall && call.Get("name").Str() == patchTool {
		if patch := findPatch(call.Get("input")); patch != "" {
			return call.Object().With(rawjson.Text("input", tidyPatch(patch))).Raw()
		}
	}
	return call
}

// raise turns a function call into the call of the tool that it means.
func (m *Mender) raise(call rawjson.Value) rawjson.Value {
	if m.tools == nil {
		m.tools = nativeToolset(m.request.ToolLists)
	}
	key, ok := m.tools.meantBy(call.Get("namespace").Str(), call.Get("name").Str())
	if !ok {
		return call
	}
	raised := raiseTo(key, call)
	if key.callType == wire.CustomCall && key.name == patchTool {
		// The patch may be in another argument than the one that was taken for the input.
		if patch := findPatch(call.Get("arguments")); patch != "" {
			return raised.Object().With(rawjson.Text("input", patch)).Raw()
		}
	}
	return raised
}

// nativeToolset gathers the tools of a request that was not lowered.
func nativeToolset(lists []rawjson.Value) *Toolset {
	var tools []tool
	for _, list := range lists {
		// The upstream got every tool, so there is no drop to report.
		tools = append(tools, flattenTools(list, func(string) {})...)
	}
	return newToolset(tools, nil)
}

// meantBy returns the tool that a function call is for, unless the call names a
// function of a namespace rightly, or no one tool fits.
func (s *Toolset) meantBy(namespace, name string) (toolKey, bool) {
	if namespace == "" {
		return s.lookup(name)
	}
	if s.names[toolKey{wire.FunctionCall, namespace, name}] != nil {
		return toolKey{}, false
	}
	if custom := (toolKey{wire.CustomCall, namespace, name}); s.names[custom] != nil {
		return custom, true
	}
	// A call in another namespace is for another tool, whatever its name.
	key, ok := s.lookup(name)
	return key, ok && (key.namespace == namespace || namespace == defaultNamespace && key.namespace == "")
}

// stringOrNumber matches the strings of a JSON text too, so that no number is found inside one.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[0-9][0-9.eE+-]*`)

// withWholeNumbers writes 5000.0 in a call's arguments as 5000. Codex refuses
// the first where it expects an integer, and takes the second for any number.
func withWholeNumbers(call rawjson.Value) rawjson.Value {
	arguments := call.Get("arguments").Text()
	if !bytes.Contains(arguments, []byte(".0")) || !rawjson.Valid(arguments) {
		return call
	}
	return call.Object().With(rawjson.Field("arguments", rawjson.Quote(wholeNumbers(arguments)))).Raw()
}

// wholeNumbers leaves out each fraction of a JSON text that is only zeros.
func wholeNumbers(arguments []byte) []byte {
	return stringOrNumber.ReplaceAllFunc(arguments, func(token []byte) []byte {
		whole, fraction, _ := bytes.Cut(token, []byte("."))
		if token[0] == '"' || len(bytes.Trim(fraction, "0")) > 0 {
			return token
		}
		return whole
	})
}

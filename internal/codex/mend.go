package codex

import (
	"bytes"
	"sync"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Mender mends the calls of one answer where Codex would refuse them, and
// their meaning is plain. It is for one goroutine.
type Mender struct {
	offered func() *tools.Set
	note    func(repair.Set)
}

// NewMender returns a Mender for the answer to a request. Gathering the request's
// tools may be costly, so offered is called once at most, when a call needs them.
// note is told of each named repair.
func NewMender(offered func() *tools.Set, note func(repair.Set)) *Mender {
	return &Mender{offered: sync.OnceValue(offered), note: note}
}

// Mend returns a whole function or custom call as Codex should see it.
func (m *Mender) Mend(call rawjson.Value) rawjson.Value {
	if call.Get("type").Str() == wire.FunctionCall {
		call = m.raise(withWholeNumbers(m.withRightTypes(call)))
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
	key, ok := m.offered().MeantBy(call.Get("namespace").Str(), call.Get("name").Str())
	if !ok {
		return call
	}
	raised := key.Raise(call)
	if key.CallType == wire.CustomCall && key.Name == patchTool {
		// The patch may be in another argument than the one that was taken for the input.
		if patch := findPatch(call.Get("arguments")); patch != "" {
			return raised.Object().With(rawjson.Text("input", patch)).Raw()
		}
	}
	return raised
}

// withRightTypes writes "5000" in a call's arguments as 5000 where the tool takes a number, and so on.
func (m *Mender) withRightTypes(call rawjson.Value) rawjson.Value {
	arguments := call.Get("arguments").Text()
	mended := tools.MendTypes(arguments, m.offered().ParametersOf(call.Get("namespace").Str(), call.Get("name").Str()))
	if bytes.Equal(mended, arguments) {
		return call
	}
	m.note(repair.ArgumentTypes)
	return call.Object().With(rawjson.Field("arguments", rawjson.Quote(mended))).Raw()
}

// withWholeNumbers writes 5000.0 in a call's arguments as 5000. Codex refuses
// the first where it expects an integer, and takes the second for any number.
func withWholeNumbers(call rawjson.Value) rawjson.Value {
	arguments := call.Get("arguments").Text()
	if !bytes.Contains(arguments, []byte(".0")) || !rawjson.Valid(arguments) {
		return call
	}
	return call.Object().With(rawjson.Field("arguments", rawjson.Quote(tools.WholeNumbers(arguments)))).Raw()
}

package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// writtenArguments is the member of a raised call that keeps the model's own
// arguments. A call has it only if they cannot be read from the rest of it.
const writtenArguments = "statefuld_arguments"

// raise turns a function call item into a call of the builtin.
//
// A call with faulty arguments becomes one that does nothing. Left as a function
// call, it would name a function that the client never offered, and the Agents SDK
// would end its run. This way the client answers, and the model can try again.
func (b *builtin) raise(call rawjson.Value) rawjson.Value {
	written := call.Get("arguments")
	held := b.hold(written.Text())
	o := call.Object().Without("name", "namespace", "arguments").With(rawjson.Text("type", b.callType), rawjson.Field(b.holder, held)).With(b.fields...)
	if !sameButForSpace(b.argumentsIn(held), written.Text()) {
		o = o.With(rawjson.Field(writtenArguments, written))
	}
	return o.Raw()
}

// hold returns what a call item holds for the arguments that a model wrote.
func (b *builtin) hold(written []byte) rawjson.Value {
	arguments, err := b.readArguments(written)
	if err != nil {
		arguments = slices.Clone(b.idle)
	}
	for _, m := range b.defaults {
		if arguments.Get(m.Name) == nil {
			arguments = append(arguments, m)
		}
	}
	return arguments.Raw()
}

// argumentsIn is the reverse of hold: it leaves out what is there only for the SDKs.
func (b *builtin) argumentsIn(held rawjson.Value) rawjson.Value {
	return slices.DeleteFunc(held.Object(), func(m rawjson.Member) bool {
		return m.Value.Null() || sameButForSpace(m.Value, b.defaults.Get(m.Name))
	}).Raw()
}

// lower returns the arguments of a call item as the model wrote them, and what was
// wrong with them if that is why the call did nothing. If the client has changed the
// call, the model sees what was run.
func (b *builtin) lower(item rawjson.Value) (arguments rawjson.Value, fault error) {
	held, written := b.argumentsIn(item.Get(b.holder)), item.Get(writtenArguments)
	isIdle := sameMembers(held, b.idle.Raw())
	hasOriginal := isText(written) && sameMembers(b.argumentsIn(b.hold(written.Text())), held)
	switch {
	case hasOriginal && isIdle:
		_, fault = b.readArguments(written.Text())
		return written, fault
	case hasOriginal:
		return written, nil
	case isIdle:
		return held, errUnknownFault
	}
	return held, nil
}

// errUnknownFault is all that can be said once a client has replayed a call without its original arguments.
var errUnknownFault = errors.New("the arguments were empty, or did not fit the tool's schema and were emptied")

// sameMembers reports whether two objects are the same in all but order and white space.
func sameMembers(a, b rawjson.Value) bool {
	members := a.Object()
	return len(members) == len(b.Object()) &&
		!slices.ContainsFunc(members, func(m rawjson.Member) bool { return !sameButForSpace(m.Value, b.Get(m.Name)) })
}

func sameButForSpace(a, b []byte) bool {
	var compactA, compactB bytes.Buffer
	return json.Compact(&compactA, a) == nil && json.Compact(&compactB, b) == nil && bytes.Equal(compactA.Bytes(), compactB.Bytes())
}

// WithoutWrittenArguments takes our member off a call for an upstream that has the builtin itself.
func WithoutWrittenArguments(h wire.Header, item rawjson.Value) rawjson.Value {
	if builtinCalledBy(h.Type) == nil || item.Get(writtenArguments) == nil {
		return item
	}
	return item.Object().Without(writtenArguments).Raw()
}

package tools

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Raise turns a function call item into the call of the tool that the client
// offered. A nil Set, and a name that it does not know, change nothing.
func (s *Set) Raise(item rawjson.Value) rawjson.Value {
	if s == nil {
		return item
	}
	key, ok := s.lookup(item.Get("name").Str())
	if !ok {
		return item
	}
	return key.Raise(item)
}

// Raise turns a function call item into a call of this tool.
func (k Key) Raise(item rawjson.Value) rawjson.Value {
	if b := builtinCalledBy(k.CallType); b != nil {
		return b.raise(item)
	}
	arguments := item.Get("arguments")
	o := item.Object().With(rawjson.Text("type", k.CallType), rawjson.Text("name", k.Name))
	if k.Namespace != "" {
		o = o.With(rawjson.Text("namespace", k.Namespace))
	}
	switch k.CallType {
	case wire.CustomCall:
		o = o.Without("arguments").With(rawjson.Field("input", customInput(arguments)))
	case wire.ToolSearchCall:
		object := rawjson.Value(arguments.Text())
		if !rawjson.IsObject(object) {
			object = rawjson.Object{rawjson.Field("query", arguments)}.Raw()
		}
		o = o.Without("name").With(rawjson.Text("execution", "client"), rawjson.Field("arguments", object))
	}
	return o.Raw()
}

// MeantBy returns the tool that a function call is for, unless the call names a
// function of a namespace rightly, or no one tool fits.
func (s *Set) MeantBy(namespace, name string) (Key, bool) {
	if namespace == "" {
		return s.lookup(name)
	}
	if s.names[Key{wire.FunctionCall, namespace, name}] != nil {
		return Key{}, false
	}
	if custom := (Key{wire.CustomCall, namespace, name}); s.names[custom] != nil {
		return custom, true
	}
	// A call in another namespace is for another tool, whatever its name.
	key, ok := s.lookup(name)
	return key, ok && (key.Namespace == namespace || namespace == defaultNamespace && key.Namespace == "")
}

// lookup also knows a tool by the names that prompts give it, if only one has them.
func (s *Set) lookup(name string) (Key, bool) {
	if key, ok := s.keys[name]; ok {
		// A shell that is only in the history may have been the vendor's, and is not for the client to run.
		isOffered := func(t Tool) bool { return t.Key == key }
		return key, key.CallType == wire.FunctionCall || key.CallType == wire.CustomCall || key == searchKey || slices.ContainsFunc(s.all, isOffered)
	}
	var found []Key
	for _, t := range s.all {
		if name == t.Key.Name || name == cmp.Or(t.Key.Namespace, defaultNamespace)+"."+t.Key.Name {
			found = append(found, t.Key)
		}
	}
	if len(found) != 1 {
		return Key{}, false
	}
	return found[0], true
}

// customInput takes a custom tool's input out of a function's arguments. Models
// sometimes name the key otherwise, or leave out the JSON around it.
func customInput(arguments rawjson.Value) rawjson.Value {
	inner := rawjson.Value(arguments.Text())
	if !rawjson.Valid(inner) {
		return arguments
	}
	if members := inner.Object(); len(members) == 1 {
		inner = members[0].Value
	} else if input := members.Get(inputParameter); input != nil {
		inner = input
	}
	if inner.Kind() == '"' {
		return bytes.TrimSpace(inner)
	}
	return arguments
}

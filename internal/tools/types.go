package tools

import (
	"bytes"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// ParametersOf returns the schema of the arguments that a function call should have. It returns
// nil if no tool fits the name, or if the tool takes plain text.
func (s *Set) ParametersOf(namespace, name string) rawjson.Value {
	key, ok := s.MeantBy(namespace, name)
	if !ok {
		key = Key{wire.FunctionCall, namespace, name}
	}
	at := slices.IndexFunc(s.all, func(t Tool) bool { return t.Key == key })
	if at < 0 || key.CallType == wire.CustomCall {
		return nil
	}
	return s.all[at].Parameters
}

// MendTypes gives each value in a call's arguments the type that its schema asks for, where the
// value has another and its meaning is plain. A value that the schema allows never changes.
func MendTypes(arguments, schema rawjson.Value) rawjson.Value {
	if schema == nil || !rawjson.Valid(arguments) {
		return arguments
	}
	const deepest = 32
	return typeMender{root: schema}.mend(arguments, schema, deepest)
}

type typeMender struct{ root rawjson.Value }

// A form is one of the types that a schema allows, with the schema for values of that type.
type form struct {
	typeName string
	schema   rawjson.Value
}

func (m typeMender) mend(value, schema rawjson.Value, depth int) rawjson.Value {
	forms := m.formsOf(schema)
	if len(forms) == 0 || depth == 0 {
		return value
	}
	fitting := formsFor(value, forms)
	if len(fitting) == 0 {
		other := retyped(value)
		if fitting = formsFor(other, forms); len(fitting) == 0 {
			return value
		}
		value = other
	}
	switch {
	case len(fitting) > 1: // Nothing says which of them its members should follow.
	case value.Kind() == '{':
		return m.mendMembers(value, fitting[0].schema, depth-1)
	case value.Kind() == '[':
		return m.mendElements(value, fitting[0].schema, depth-1)
	}
	return value
}

func (m typeMender) mendMembers(object, schema rawjson.Value, depth int) rawjson.Value {
	var members rawjson.Object
	properties, others, changed := schema.Get("properties").Object(), schema.Get("additionalProperties"), false
	if schema.Get("patternProperties") != nil {
		others = nil // A pattern may give the member another type.
	}
	for name, value := range object.Members() {
		mended := m.mend(value, properties.Get(string(name)).Or(others), depth)
		members, changed = append(members, rawjson.Field(string(name), mended)), changed || !bytes.Equal(mended, value)
	}
	if !changed {
		return object
	}
	return members.Raw()
}

func (m typeMender) mendElements(array, schema rawjson.Value, depth int) rawjson.Value {
	if schema.Get("prefixItems") != nil {
		return array
	}
	var elements []rawjson.Value
	items, changed := schema.Get("items"), false
	for value := range array.Elements() {
		mended := m.mend(value, items, depth)
		elements, changed = append(elements, mended), changed || !bytes.Equal(mended, value)
	}
	if !changed {
		return array
	}
	return rawjson.Array(elements...)
}

// formsOf returns nil for a schema that allows any type, or that is too tangled to tell.
func (m typeMender) formsOf(schema rawjson.Value) (forms []form) {
	const mostSchemas = 64 // References may run in a circle.
	unread := []rawjson.Value{schema}
	for i := 0; i < len(unread); i++ {
		next := unread[i]
		types, branches := next.Get("type"), slices.Collect(next.Get("anyOf").Or(next.Get("oneOf")).Elements())
		path, isLocal := strings.CutPrefix(next.Get("$ref").Str(), "#/")
		switch {
		case len(unread) > mostSchemas:
			return nil
		case types.Kind() == '"':
			forms = append(forms, form{types.Str(), next})
		case types.Kind() == '[':
			for name := range types.Elements() {
				forms = append(forms, form{name.Str(), next})
			}
		case isLocal:
			unread = append(unread, m.root.Get(strings.Split(path, "/")...))
		case len(branches) > 0:
			unread = append(unread, branches...)
		default:
			return nil
		}
	}
	return forms
}

func formsFor(value rawjson.Value, forms []form) []form {
	return slices.DeleteFunc(slices.Clone(forms), func(f form) bool { return !hasType(value, f.typeName) })
}

func hasType(value rawjson.Value, typeName string) bool {
	switch value.Kind() {
	case 0:
		return false
	case '"':
		return typeName == "string"
	case '{':
		return typeName == "object"
	case '[':
		return typeName == "array"
	case 't', 'f':
		return typeName == "boolean"
	case 'n':
		return typeName == "null"
	}
	return typeName == "number" || typeName == "integer" && !bytes.ContainsAny(WholeNumbers(value), ".eE")
}

// retyped returns the other thing that a value may mean: the JSON inside a string,
// or the text of a number or a boolean. It returns nil if there is none.
func retyped(value rawjson.Value) rawjson.Value {
	switch value.Kind() {
	case '{', '[', 'n':
		return nil
	case '"':
		text := bytes.TrimSpace(value.Text())
		if string(text) == "True" || string(text) == "False" { // as Python spells them
			return bytes.ToLower(text)
		}
		if !rawjson.Valid(text) {
			return nil
		}
		return text
	}
	return rawjson.Quote(bytes.TrimSpace(value))
}

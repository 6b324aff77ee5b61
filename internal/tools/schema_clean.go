package tools

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Some servers refuse ways of writing a schema that have an equivalent which
// every server takes. Only OpenAI knows Codex's "encrypted" mark, and the other
// rules here are Kimi's. The functions that clean return nil for "no change", so
// that what needs none is neither copied nor respelled.

// cleanedKeywords are those at which a rule starts, with their closing quote.
var cleanedKeywords = [][]byte{[]byte(`encrypted"`), []byte(`$ref"`), []byte(`anyOf"`), []byte(`enum"`), []byte(`const"`)}

func mayNeedCleaning(schema rawjson.Value) bool {
	return slices.ContainsFunc(cleanedKeywords, func(keyword []byte) bool { return bytes.Contains(schema, keyword) })
}

func (r *schemaRewriter) cleanRoot(schema rawjson.Value) rawjson.Value {
	r.defNames = map[string]bool{}
	for name := range schema.Get("$defs").Members() {
		r.defNames[string(name)] = true
	}
	schema = r.clean(schema, 0).Or(schema)
	if len(r.newDefs) == 0 {
		return schema
	}
	root := schema.Object().Without("definitions")
	return root.With(rawjson.Field("$defs", append(root.Get("$defs").Object(), r.newDefs...).Raw())).Raw()
}

// clean cleans a schema, or a list of schemas.
func (r *schemaRewriter) clean(schema rawjson.Value, depth int) rawjson.Value {
	if depth > maxSchemaDepth || r.hasGivenUp() {
		return nil
	}
	if schema.Kind() == '[' {
		return changeElements(schema, func(element rawjson.Value) rawjson.Value { return r.clean(element, depth+1) })
	}
	hasRule := false
	cleaned := changeMembers(schema, func(keyword []byte, value rawjson.Value) rawjson.Value {
		switch string(keyword) {
		case "encrypted", "$ref", "anyOf", "enum", "const":
			hasRule = true
		}
		return changeInside(keyword, value, func(inner rawjson.Value) rawjson.Value { return r.clean(inner, depth+1) })
	})
	if !hasRule {
		return cleaned
	}
	before := cleaned.Or(schema).Object()
	after := r.withPlainRef(r.withTypeInBranches(withTypeOfValues(before.Without("encrypted"))), depth)
	if isSameObject(before, after) {
		return cleaned
	}
	return after.Raw()
}

// changeInside changes the schemas that a keyword holds. Any other keyword, such
// as default or enum, holds the user's data.
func changeInside(keyword []byte, value rawjson.Value, change func(rawjson.Value) rawjson.Value) rawjson.Value {
	switch string(keyword) {
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		return changeMembers(value, func(_ []byte, schema rawjson.Value) rawjson.Value { return change(schema) })
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "contentSchema", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
		return change(value)
	}
	return nil
}

// withTypeOfValues gives a type to a schema that only lists strings.
func withTypeOfValues(schema rawjson.Object) rawjson.Object {
	if schema.Get("type") != nil || schema.Get("$ref") != nil || schema.Get("anyOf") != nil {
		return schema
	}
	values := slices.Collect(schema.Get("enum").Elements())
	if only := schema.Get("const"); only != nil {
		values = append(values, only)
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(v rawjson.Value) bool { return v.Kind() != '"' }) {
		return schema
	}
	return schema.With(rawjson.Text("type", "string"))
}

// withTypeInBranches moves a type from beside anyOf into the branches that lack
// one. It stays beside properties and items, where other servers need it.
func (r *schemaRewriter) withTypeInBranches(schema rawjson.Object) rawjson.Object {
	const longestType = 128 // Nothing longer is a list of types, and each branch would get a copy.
	kind, branches := schema.Get("type"), schema.Get("anyOf")
	if kind == nil || branches.First() == nil || schema.Get("properties") != nil || schema.Get("items") != nil || len(kind) > longestType {
		return schema
	}
	typed := changeElements(branches, func(branch rawjson.Value) rawjson.Value {
		if branch.Kind() != '{' || branch.Get("type") != nil || branch.Get("$ref") != nil || branch.Get("anyOf") != nil || !r.mayCopy(len(kind)) {
			return nil
		}
		return branch.Object().With(rawjson.Field("type", kind)).Raw()
	})
	return schema.Without("type").With(rawjson.Field("anyOf", typed.Or(branches)))
}

// withPlainRef leaves a reference pointing into $defs, with no type beside it. If
// both it and its target have a description, a copy of the target takes its place.
func (r *schemaRewriter) withPlainRef(schema rawjson.Object, depth int) rawjson.Object {
	if schema.Get("$ref").Kind() != '"' {
		return schema
	}
	ref, description := schema.Get("$ref").Str(), schema.Get("description").Str()
	schema = schema.Without("type")
	if description != "" && !r.frugal && r.childrenOf(r.resolve(ref))["description"] != nil {
		r.follow(ref, func(target rawjson.Value) {
			target = r.clean(target, depth+1).Or(target)
			schema = withKeywordsOf(schema.Without("$ref"), target.Object()).
				With(rawjson.Text("description", joinDescriptions(description, target.Get("description").Str())))
		})
	}
	if schema.Get("$ref").Str() != ref {
		return schema
	}
	if name := r.moveToDefs(ref); name != "" {
		return schema.With(rawjson.Text("$ref", "#/$defs/"+name))
	}
	return schema
}

// moveToDefs copies a reference's target to $defs, and returns its name there.
// It returns "" if the reference is to stay as it is.
func (r *schemaRewriter) moveToDefs(ref string) string {
	if name, known := r.moved[ref]; known || !strings.HasPrefix(ref, "#/") || strings.HasPrefix(ref, "#/$defs/") {
		return name
	}
	target := r.resolve(ref)
	if target == nil || !r.mayCopy(len(target)) {
		return ""
	}
	base := sanitize(ref[strings.LastIndex(ref, "/")+1:])
	name := base
	for n := len(r.moved); (name == "" || r.defNames[name]) && r.mayCopy(len(base)+1); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	if r.moved == nil {
		r.moved = map[string]string{}
	}
	r.moved[ref], r.defNames[name] = name, true
	cleaned := r.clean(target, 1).Or(target) // This may add definitions of its own.
	r.newDefs = append(r.newDefs, rawjson.Field(name, cleaned))
	return name
}

// changeMembers returns an object with the values that change returns, where
// those are not nil. If they all are nil, so is the result.
func changeMembers(object rawjson.Value, change func(name []byte, value rawjson.Value) rawjson.Value) rawjson.Value {
	var changed rawjson.Object
	i := 0
	for name, value := range object.Members() {
		if value := change(name, value); value != nil {
			if changed == nil {
				changed = object.Object()
			}
			changed[i].Value = value
		}
		i++
	}
	if changed == nil {
		return nil
	}
	return changed.Raw()
}

// changeElements is [changeMembers] for an array.
func changeElements(array rawjson.Value, change func(rawjson.Value) rawjson.Value) rawjson.Value {
	elements, changed := slices.Collect(array.Elements()), false
	for i, element := range elements {
		if value := change(element); value != nil {
			elements[i], changed = value, true
		}
	}
	if !changed {
		return nil
	}
	return rawjson.Array(elements...)
}

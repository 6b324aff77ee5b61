package tools

import (
	"bytes"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Constraints are the keywords that narrow a schema's values without giving their shape.
// Servers that enforce a schema know few of them.
var Constraints = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern", "format",
	"contentEncoding", "contentMediaType", "minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains", "unevaluatedItems",
	"minProperties", "maxProperties", "propertyNames", "patternProperties", "unevaluatedProperties", "dependentRequired", "dependentSchemas",
	"not", "if", "then", "else",
}

// Loosen moves some keywords into the description of the schema that has them, at any
// depth, so that the model still reads them. It returns nil if there are none.
func Loosen(schema rawjson.Value, keywords []string) rawjson.Value {
	if slices.Contains(keywords, "$ref") || slices.Contains(keywords, "$defs") { // Neither is of use without the other.
		keywords = append(slices.Clip(keywords), "$ref", "$defs", "definitions")
	}
	return changeSchemas(schema, 0, func(schema rawjson.Object) rawjson.Object {
		var kept, moved rawjson.Object
		for _, m := range schema {
			switch {
			case !slices.Contains(keywords, m.Name):
				kept = append(kept, m)
			case m.Name == "oneOf" && schema.Get("anyOf") == nil && !slices.Contains(keywords, "anyOf"):
				kept = append(kept, rawjson.Field("anyOf", m.Value))
			default:
				moved = append(moved, m)
			}
		}
		if moved == nil {
			return kept
		}
		about := schema.Get("description").Str() + "\n\nIt must also follow this JSON schema: " + string(moved.Raw().OneLine())
		return kept.With(rawjson.Text("description", strings.TrimSpace(about)))
	})
}

// changeSchemas applies a change to a schema, and then to each schema inside the result.
// It returns nil if nothing has changed.
func changeSchemas(schema rawjson.Value, depth int, change func(rawjson.Object) rawjson.Object) rawjson.Value {
	inner := func(schema rawjson.Value) rawjson.Value { return changeSchemas(schema, depth+1, change) }
	switch {
	case depth > maxSchemaDepth:
		return nil
	case schema.Kind() == '[':
		return changeElements(schema, inner)
	case schema.Kind() != '{':
		return nil
	}
	var changed rawjson.Value
	if after := change(schema.Object()); !isSameObject(schema.Object(), after) {
		changed = after.Raw()
	}
	return changeMembers(changed.Or(schema), func(keyword []byte, value rawjson.Value) rawjson.Value {
		return changeInside(keyword, value, inner)
	}).Or(changed)
}

func isSameObject(a, b rawjson.Object) bool {
	return slices.EqualFunc(a, b, func(a, b rawjson.Member) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) })
}

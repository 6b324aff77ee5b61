package lower

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// objectSchema returns a schema whose root is an object, as strict servers need.
func objectSchema(schema rawjson.Value) rawjson.Value {
	if schema.Kind() != '{' {
		return noParameters
	}
	if schema.Get("type").Str() != "object" {
		root := schema.Object()
		schema = root.With(rawjson.Text("type", "object"), rawjson.Field("properties", root.Get("properties").Or(rawjson.Value("{}")))).Raw()
	}
	return withoutTypeBesideRef(schema, 0)
}

// withoutTypeBesideRef removes a type that only repeats what its $ref says. Kimi refuses it.
func withoutTypeBesideRef(value rawjson.Value, depth int) rawjson.Value {
	const deepest = 32
	if depth > deepest || value.Kind() != '{' && value.Kind() != '[' || !bytes.Contains(value, []byte(`"$ref"`)) {
		return value
	}
	if value.Kind() == '[' {
		var elements []rawjson.Value
		for element := range value.Elements() {
			elements = append(elements, withoutTypeBesideRef(element, depth+1))
		}
		return rawjson.Array(elements...)
	}
	o := value.Object()
	for i, m := range o {
		o[i].Value = withoutTypeBesideRef(m.Value, depth+1)
	}
	if depth > 0 && o.Get("$ref").Kind() == '"' {
		o = o.Without("type")
	}
	return o.Raw()
}

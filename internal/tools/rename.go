package tools

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

var (
	usualName      = regexp.MustCompile(`^[\w.-]{1,64}$`)
	identifierName = regexp.MustCompile(`^[a-zA-Z_]\w{0,63}$`)
)

// Renames holds the other name of each parameter that goes by two.
type Renames map[string]string

// RenameParameters gives a legal name to each property of a schema, at any depth, that
// has none. It returns the schema, and each new name by the old one.
func RenameParameters(schema rawjson.Value, asIdentifiers bool) (rawjson.Value, Renames) {
	legal, renames := usualName, Renames{}
	if asIdentifiers {
		legal = identifierName
	}
	rename := func(name string) string {
		if legal.MatchString(name) {
			return name
		}
		renames[name] = legalName(name)
		return renames[name]
	}
	renamed := changeSchemas(schema, 0, func(schema rawjson.Object) rawjson.Object {
		if properties := withNames(schema.Get("properties"), rename); properties != nil {
			schema = schema.With(rawjson.Field("properties", properties))
		}
		required := changeElements(schema.Get("required"), func(name rawjson.Value) rawjson.Value {
			if legal.MatchString(name.Str()) {
				return nil
			}
			return rawjson.Quote(rename(name.Str()))
		})
		if required != nil {
			schema = schema.With(rawjson.Field("required", required))
		}
		return schema
	})
	return renamed.Or(schema), renames
}

// legalName depends on nothing but the name, so it is the same on every turn. Its hash keeps
// it apart from all other names, so it can be changed back wherever in a call it stands.
func legalName(name string) string {
	const longest = 48
	readable := strings.TrimLeft(strings.ReplaceAll(sanitize(name), "-", "_"), "_0123456789")
	return fmt.Sprintf("%s_%.4x", readable[:min(len(readable), longest)], sha256.Sum256([]byte(name)))
}

// withNames returns an object with its members renamed, or nil if no name changes.
func withNames(object rawjson.Value, rename func(string) string) rawjson.Value {
	before := object.Object()
	after := slices.Clone(before)
	for i, m := range before {
		after[i].Name = rename(m.Name)
	}
	if isSameObject(before, after) {
		return nil
	}
	return after.Raw()
}

// Apply renames the members of a call's arguments, which are a JSON string, at any depth.
func (r Renames) Apply(arguments rawjson.Value) rawjson.Value {
	if len(r) == 0 || !rawjson.IsObject(arguments.Text()) {
		return arguments
	}
	if renamed := r.inValue(arguments.Text(), 0); renamed != nil {
		return rawjson.Quote(renamed)
	}
	return arguments
}

// inValue returns nil if no name changes.
func (r Renames) inValue(value rawjson.Value, depth int) rawjson.Value {
	switch {
	case depth > 2*maxSchemaDepth:
		return nil
	case value.Kind() == '[':
		return changeElements(value, func(element rawjson.Value) rawjson.Value { return r.inValue(element, depth+1) })
	}
	changed := changeMembers(value, func(_ []byte, member rawjson.Value) rawjson.Value { return r.inValue(member, depth+1) })
	return withNames(changed.Or(value), func(name string) string {
		if other, isRenamed := r[name]; isRenamed {
			return other
		}
		return name
	}).Or(changed)
}
